package gateway

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/maka-mcp/maka-mcp/internal/jsontree"
	"github.com/maka-mcp/maka-mcp/pkg/manager"
	"github.com/maka-mcp/maka-mcp/pkg/project"
)

// A listKind is a list that servers are asked for each time.
type listKind struct {
	list   func(*manager.Manager, context.Context, string) (*manager.List, error)
	change change
}

var (
	promptList   = &listKind{(*manager.Manager).Prompts, change{prompts: true}}
	resourceList = &listKind{(*manager.Manager).Resources, change{resources: true}}
	templateList = &listKind{(*manager.Manager).ResourceTemplates, change{resources: true}}
)

// A fetch is one server's list of one kind. It is guarded by the gateway's lock.
type fetch struct {
	// items is the newest answer, which stands in while the next is awaited.
	items []json.RawMessage
	done  chan struct{} // nil unless an answer is awaited
	// again is set if someone has asked since the request left, and late if someone has stopped waiting.
	again, late bool
}

// An item is one prompt, resource or template, with its projected name.
type item struct {
	server, name string
	*jsontree.Node
}

// connected returns the ids of the servers that are up.
func (g *Gateway) connected(ctx context.Context) []string {
	g.awaitReady(ctx)
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(g.upstreams)), func(id string) bool { return g.upstreams[id].snapshot == nil })
}

// gather asks every server for a list, side by side. A slow one's answer follows as a change.
func (g *Gateway) gather(ctx context.Context, kind *listKind) (items []item) {
	ids := g.connected(ctx)
	ctx, cancel := context.WithTimeout(ctx, holdBack)
	defer cancel()
	fetches, done := make([]*fetch, len(ids)), make([]<-chan struct{}, len(ids))
	for i, id := range ids {
		fetches[i], done[i] = g.startFetch(id, kind)
	}
	var refs []project.Tool
	for i, f := range fetches {
		select {
		case <-done[i]:
		case <-ctx.Done():
		}
		g.mu.Lock()
		found := f.items
		f.late = f.late || f.done == done[i]
		g.mu.Unlock()
		for _, raw := range found {
			if tree := parse(raw); len(tree.Members()) > 0 {
				items, refs = append(items, item{server: ids[i], Node: tree}), append(refs, project.Tool{Server: ids[i], Name: tree.Get("name").Text()})
			}
		}
	}
	for i, name := range project.Names(refs) {
		items[i].name = name
	}
	return items
}

func (g *Gateway) startFetch(id string, kind *listKind) (*fetch, <-chan struct{}) {
	g.mu.Lock()
	defer g.mu.Unlock()
	f := &fetch{}
	if u := g.upstreams[id]; u != nil && u.lists[kind] != nil {
		f = u.lists[kind]
	} else if u != nil {
		u.lists[kind] = f
	}
	if f.again = f.done != nil; !f.again {
		f.done = make(chan struct{})
		go func() {
			for g.fetchOnce(id, kind, f) {
			}
		}()
	}
	return f, f.done
}

// fetchOnce reports whether its answer may be too old for someone who is waiting.
func (g *Gateway) fetchOnce(id string, kind *listKind, f *fetch) (again bool) {
	found, err := kind.list(g.manager, g.life, id)
	if err != nil {
		if found = (&manager.List{}); g.life.Err() == nil {
			g.warn(err)
		}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	differs := !slices.EqualFunc(f.items, found.Items, jsontree.Same)
	if f.items = found.Items; f.late && differs {
		g.changed(kind.change)
	}
	if again, f.again = f.again, false; !again {
		close(f.done)
		f.done, f.late = nil, false
	}
	return again
}

// listing is the result that holds items, under their projected names.
func (g *Gateway) listing(key string, items []item) *jsontree.Node {
	nodes := make([]*jsontree.Node, len(items))
	for i, it := range items {
		it.Rewrite(g.manager.Scrub)
		it.Set("name", jsontree.NewString(it.name))
		nodes[i] = it.Node
	}
	result := jsontree.NewObject()
	result.Set(key, jsontree.NewArray(nodes...))
	return result
}

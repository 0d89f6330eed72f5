package gateway

import (
	"context"
	"slices"
	"sync"

	"github.com/maka-mcp/maka-mcp/internal/jsontree"
	"github.com/maka-mcp/maka-mcp/pkg/manager"
	"github.com/maka-mcp/maka-mcp/pkg/project"
)

// An item is one prompt, resource or template, with its projected name.
type item struct {
	server, name string
	*jsontree.Node
}

// connected returns the ids of the servers that are up.
func (g *Gateway) connected(ctx context.Context) (ids []string) {
	g.awaitReady(ctx)
	g.mu.Lock()
	defer g.mu.Unlock()
	for id, u := range g.upstreams {
		if u.snapshot != nil {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

// gather asks every server for a list, side by side. One that is slow or fails is left out, with a warning.
func (g *Gateway) gather(ctx context.Context, list func(context.Context, string) (*manager.List, error)) []item {
	ids := g.connected(ctx)
	limited, cancel := context.WithTimeout(ctx, holdBack)
	defer cancel()
	parts := make([][]item, len(ids))
	var all sync.WaitGroup
	for i, id := range ids {
		all.Go(func() {
			found, err := list(limited, id)
			if err != nil {
				if ctx.Err() == nil {
					g.warn(err)
				}
				return
			}
			for _, raw := range found.Items {
				if tree := parse(raw); len(tree.Members()) > 0 {
					parts[i] = append(parts[i], item{server: id, Node: tree})
				}
			}
		})
	}
	all.Wait()

	items := slices.Concat(parts...)
	refs := make([]project.Tool, len(items))
	for i, it := range items {
		refs[i] = project.Tool{Server: it.server, Name: it.Get("name").Text()}
	}
	for i, name := range project.Names(refs) {
		items[i].name = name
	}
	return items
}

// listing is the result that holds items, under their projected names.
func listing(key string, items []item) *jsontree.Node {
	nodes := make([]*jsontree.Node, len(items))
	for i, it := range items {
		it.Set("name", jsontree.NewString(it.name))
		nodes[i] = it.Node
	}
	result := jsontree.NewObject()
	result.Set(key, jsontree.NewArray(nodes...))
	return result
}

// scrubbed is a server's result without the secrets that we know.
func (g *Gateway) scrubbed(raw []byte) (*jsontree.Node, error) {
	tree, err := jsontree.Parse(raw)
	if err != nil {
		return nil, &manager.Error{Code: manager.CodeTooLarge, Message: "the server's result cannot be passed on: " + err.Error()}
	}
	tree.Rewrite(g.manager.Scrub)
	return tree, nil
}

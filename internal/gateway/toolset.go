package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/maka-mcp/maka-mcp/internal/jsontree"
	"github.com/maka-mcp/maka-mcp/pkg/manager"
	"github.com/maka-mcp/maka-mcp/pkg/project"
)

// pageBytes keeps a page of tools well under what clients accept as one message.
const pageBytes = 2 << 20

// A toolSet is the tools of all servers, sorted by their projected names.
type toolSet []namedTool

type namedTool struct {
	name string
	*manager.Tool
}

// search returns where a name is, or would be.
func (s toolSet) search(name string) (int, bool) {
	return slices.BinarySearchFunc(s, name, func(t namedTool, name string) int { return cmp.Compare(t.name, name) })
}

// currentTools includes those that the mode blocks, so that no name depends on the mode.
func (g *Gateway) currentTools() toolSet {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.tools != nil {
		return *g.tools
	}
	var set toolSet
	var refs []project.Tool
	for _, u := range g.upstreams {
		if u.snapshot == nil {
			continue
		}
		for _, t := range u.snapshot.Tools {
			set, refs = append(set, namedTool{Tool: t}), append(refs, project.Tool{Server: t.Server, Name: t.Name})
		}
	}
	for i, name := range project.Names(refs) {
		set[i].name = name
	}
	slices.SortFunc(set, func(a, b namedTool) int { return cmp.Compare(a.name, b.name) })
	g.tools = &set
	return set
}

// findTool waits for the servers that are still starting only if it has to.
func (g *Gateway) findTool(ctx context.Context, name string) (*manager.Tool, error) {
	for range 2 {
		set := g.currentTools()
		if i, found := set.search(name); found {
			return g.manager.Tool(ctx, set[i].Server, set[i].Name)
		}
		g.awaitReady(ctx)
	}
	return nil, invalidParams("no tool is named %q", name)
}

// listTools pages by name, so a change between pages neither repeats a tool nor skips one.
func (s *session) listTools(ctx context.Context, r *request) (*jsontree.Node, error) {
	s.awaitReady(ctx)
	s.opts.Gate.Loop.Reset()
	set := s.currentTools()
	start, _ := set.search(r.text("cursor"))
	result, size := jsontree.NewObject(), 0
	var page []*jsontree.Node
	for _, t := range set[start:] {
		if s.opts.Gate.Mode.Blocks(t.Category) {
			continue
		} else if size >= pageBytes {
			result.Set("nextCursor", jsontree.NewString(t.name))
			break
		}
		page, size = append(page, s.define(t, r.modern)), size+len(t.Definition)
	}
	result.Set("tools", jsontree.NewArray(page...))
	return result, nil
}

func (s *session) define(t namedTool, modern bool) *jsontree.Node {
	definition := parse(t.Definition)
	definition.Rewrite(s.manager.Scrub)
	definition.Set("name", jsontree.NewString(t.name))
	if t.InputSchema == nil {
		definition.Set("inputSchema", parse(json.RawMessage(`{"type":"object"}`)))
	} else if definition.Get("inputSchema", "type").Text() != "object" {
		s.opts.OnWarning(manager.Warning{Code: "odd_schema", Server: t.Server, Message: fmt.Sprintf(
			`the inputSchema of %q lacks "type": "object", for which some clients refuse the whole list; "tools.deny" hides the tool`, t.Name)})
	}
	if !modern && definition.Get("outputSchema", "type").Text() != "object" {
		definition.Delete("outputSchema") // The legacy era knows only objects.
	}
	return definition
}

// parse returns an empty object for what is none.
func parse(raw json.RawMessage) *jsontree.Node {
	if tree, _ := jsontree.Parse(raw); tree.Kind() == jsontree.Object {
		return tree
	}
	return jsontree.NewObject()
}

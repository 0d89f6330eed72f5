package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/maka-mcp/maka-mcp/internal/failure"
	"github.com/maka-mcp/maka-mcp/internal/jsontree"
	"github.com/maka-mcp/maka-mcp/pkg/manager"
	"github.com/maka-mcp/maka-mcp/pkg/project"
)

// maxMeta bounds a result's _meta, which is for the client and not for its model.
const maxMeta = 8 << 20

func (s *session) callTool(ctx context.Context, r *request) (*jsontree.Node, error) {
	tool, err := s.findTool(ctx, r.text("name"))
	if err != nil {
		return s.toolFailure(err)
	}
	arguments := jsontree.Member(r.params, "arguments")
	if !jsontree.IsPresent(arguments) {
		arguments = nil
	}
	return s.relay(ctx, r, tool.Server, func(ctx context.Context, opts manager.CallOptions) (*jsontree.Node, error) {
		result, err := s.opts.Gate.Call(ctx, s.manager, tool, arguments, opts)
		if e, ok := errors.AsType[*manager.Error](err); ok && e.Result != nil {
			result = e.Result // The client judges it as it would the server's own.
		} else if err != nil {
			return s.toolFailure(err)
		}
		s.links.note(tool, result)
		return s.project(tool, result, r.modern)
	})
}

// toolFailure puts a failure of ours in a result, where the model can read it. What belongs to the protocol stays an error.
func (s *session) toolFailure(err error) (*jsontree.Node, error) {
	if _, ours := errors.AsType[*jsonrpc.Error](err); ours {
		return nil, err
	}
	e := failure.From(err)
	if e.RPC != nil || e.Code == manager.CodeInputRequired && (e.InputRequests != nil || e.RequestState != nil) {
		return nil, e
	}
	return jsontree.From(project.Result{Content: []json.RawMessage{textBlock(explain(e))}, IsError: true})
}

func (s *session) project(tool *manager.Tool, result *manager.Result, modern bool) (*jsontree.Node, error) {
	bounded := project.Bound(result.Raw, s.manager.Scrub)
	switch data := bounded.StructuredContent; {
	case data == nil && result.StructuredContent != nil && tool.OutputSchema != nil:
		// It was too large. A client would throw away a success that lacks it, with the text that says why.
		bounded.IsError = true
	case data != nil && !modern && !jsontree.IsObject(data):
		if bounded.StructuredContent = nil; len(bounded.Content) == 0 && jsontree.IsPresent(data) {
			bounded.Content = append(bounded.Content, textBlock(string(data)))
		}
	}
	tree, err := jsontree.From(bounded)
	if meta := jsontree.Member(result.Raw, "_meta"); err == nil && meta != nil && len(meta) <= maxMeta {
		tree.Set("_meta", parse(meta)).Rewrite(s.manager.Scrub)
	}
	return tree, err
}

func textBlock(text string) json.RawMessage {
	return append(jsontree.AppendString([]byte(`{"type":"text","text":`), text), '}')
}

// explain is a failure as one text, with the last words of a server that died.
func explain(e *manager.Error) string {
	parts := []string{e.Message + " [" + string(e.Code) + "]"}
	if n := len(e.StderrTail); n > 0 {
		parts = append(parts, "it wrote: "+strings.Join(e.StderrTail[max(0, n-3):], " | "))
	}
	if e.Hint != "" {
		parts = append(parts, e.Hint)
	}
	return strings.Join(parts, "; ")
}

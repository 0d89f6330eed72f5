package gateway

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"strings"

	"github.com/maka-mcp/maka-mcp/internal/jsontree"
	"github.com/maka-mcp/maka-mcp/pkg/manager"
)

// A work is a request to a server that may report progress and ask for input.
type work func(context.Context, manager.CallOptions) (*jsontree.Node, error)

// relay does work for r, with progress and questions carried between the two sides' eras:
// a legacy client is asked while its request waits, and a modern one by a result.
func (s *session) relay(ctx context.Context, r *request, server string, do work) (*jsontree.Node, error) {
	opts := manager.CallOptions{Caller: "agent", OnWarning: s.opts.OnWarning, Meta: r.meta()}
	opts.OnProgress = func(p manager.Progress) { s.progress(r, p) }
	if !r.modern {
		opts.OnInput = func(ctx context.Context, q manager.InputRequest) (json.RawMessage, error) {
			if err := r.canAnswer(q); err != nil {
				return nil, err
			}
			params := parse(q.Params)
			params.Rewrite(s.manager.Scrub)
			if params.Get("mode").Text() == "url" && params.Get("elicitationId") == nil {
				params.Set("elicitationId", jsontree.NewString(rand.Text()))
			}
			return s.agent.ask(ctx, q.Method, params.JSON())
		}
		return do(ctx, opts)
	}
	if ticket := r.text("requestState"); strings.HasPrefix(ticket, ticketPrefix) {
		return s.resume(ctx, r, ticket)
	}
	if _, err := s.manager.Tools(ctx, server); err != nil { // Its era is known once it is connected.
		return nil, err
	}
	if status, _ := s.manager.Status(server); status.Negotiated != nil && status.Negotiated.Era == manager.EraLegacy {
		return s.follow(ctx, r, s.hold(opts, r, server, do))
	}
	opts.InputResponses, opts.RequestState = jsontree.Member(r.params, "inputResponses"), jsontree.Member(r.params, "requestState")
	result, err := do(ctx, opts)
	if e, ok := errors.AsType[*manager.Error](err); ok && e.Code == manager.CodeInputRequired && e.RPC == nil {
		return s.inputRequired(e.InputRequests, e.RequestState)
	}
	return result, err
}

func (s *session) inputRequired(requests, state json.RawMessage) (*jsontree.Node, error) {
	result, err := jsontree.From(struct {
		ResultType    string          `json:"resultType"`
		InputRequests json.RawMessage `json:"inputRequests,omitempty"`
		RequestState  json.RawMessage `json:"requestState,omitempty"`
	}{"input_required", requests, state})
	result.Get("inputRequests").Rewrite(s.manager.Scrub)
	return result, err
}

func (s *session) progress(r *request, p manager.Progress) {
	if r == nil {
		return
	}
	if token := jsontree.Member(jsontree.Member(r.params, "_meta"), "progressToken"); jsontree.IsPresent(token) {
		s.agent.notify("notifications/progress", struct {
			Token json.RawMessage `json:"progressToken"`
			manager.Progress
		}{token, p})
	}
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

package gateway

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/maka-mcp/maka-mcp/internal/jsontree"
	"github.com/maka-mcp/maka-mcp/pkg/manager"
)

const (
	// ticketPrefix marks a requestState as ours and not a server's.
	ticketPrefix = "maka-mcp:"
	// ticketLife is how long a legacy server is kept waiting for a modern client's answer.
	ticketLife  = 10 * time.Minute
	questionKey = "input"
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
		return s.follow(ctx, r, s.hold(opts, r, do))
	}
	opts.InputResponses, opts.RequestState = jsontree.Member(r.params, "inputResponses"), jsontree.Member(r.params, "requestState")
	result, err := do(ctx, opts)
	if e, ok := errors.AsType[*manager.Error](err); ok && e.Code == manager.CodeInputRequired && e.RPC == nil {
		return inputRequired(e.InputRequests, e.RequestState)
	}
	return result, err
}

func inputRequired(requests, state json.RawMessage) (*jsontree.Node, error) {
	return jsontree.From(struct {
		ResultType    string          `json:"resultType"`
		InputRequests json.RawMessage `json:"inputRequests,omitempty"`
		RequestState  json.RawMessage `json:"requestState,omitempty"`
	}{"input_required", requests, state})
}

// A held is work on a legacy server that outlives the modern requests that follow it.
type held struct {
	cancel    context.CancelFunc
	follower  atomic.Pointer[request]
	questions chan question
	done      chan struct{}
	result    *jsontree.Node
	err       error
}

type question struct {
	manager.InputRequest
	answer chan json.RawMessage
}

// A suspended is held work that waits for the answer to a question.
type suspended struct {
	*held
	question
	subject string
	expiry  *time.Timer
}

func (s *session) hold(opts manager.CallOptions, first *request, do work) *held {
	ctx, cancel := context.WithCancel(s.life)
	h := &held{cancel: cancel, questions: make(chan question), done: make(chan struct{})}
	h.follower.Store(first)
	opts.OnProgress = func(p manager.Progress) { s.progress(h.follower.Load(), p) }
	opts.OnInput = func(ctx context.Context, in manager.InputRequest) (json.RawMessage, error) {
		if err := first.canAnswer(in); err != nil {
			return nil, err
		}
		q := question{in, make(chan json.RawMessage, 1)}
		for questions := h.questions; ; questions = nil {
			select {
			case questions <- q:
			case answer := <-q.answer:
				return answer, nil
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		}
	}
	s.working.Go(func() {
		defer cancel()
		h.result, h.err = do(ctx, opts)
		close(h.done)
	})
	return h
}

// follow answers r with the work's outcome, or with its next question.
func (s *session) follow(ctx context.Context, r *request, h *held) (*jsontree.Node, error) {
	select {
	case <-h.done:
		return h.result, h.err
	case <-ctx.Done():
		h.cancel()
		return nil, ctx.Err()
	case q := <-h.questions:
		h.follower.Store(nil)
		ticket := ticketPrefix + rand.Text()
		s.suspended.Store(ticket, &suspended{h, q, r.subject(), time.AfterFunc(ticketLife, func() {
			s.suspended.Delete(ticket)
			h.cancel()
		})})
		requests := fmt.Appendf(nil, `{%q:{"method":%q,"params":%s}}`, questionKey, q.Method, q.Params)
		return inputRequired(requests, jsontree.AppendString(nil, ticket))
	}
}

func (s *session) resume(ctx context.Context, r *request, ticket string) (*jsontree.Node, error) {
	value, _ := s.suspended.Load(ticket)
	waiting, found := value.(*suspended)
	if !found || waiting.subject != r.subject() || !s.suspended.CompareAndDelete(ticket, value) {
		return nil, invalidParams("the requestState has expired, has been used, or is another request's")
	}
	waiting.expiry.Stop()
	waiting.follower.Store(r)
	waiting.answer <- jsontree.Member(jsontree.Member(r.params, "inputResponses"), questionKey) // None cancels the question.
	return s.follow(ctx, r, waiting.held)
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

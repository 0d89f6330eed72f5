package wire

import (
	"context"
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const methodElicit = "elicitation/create"

// A question is a legacy server's request for input, on its way through the SDK.
type question struct {
	params json.RawMessage
	owner  *exchange // nil if it cannot be told
}

// hold keeps a question's params from the SDK, which would refuse some forms and fill in defaults.
func (t *tap) hold(msg *jsonrpc.Request, from *exchange) *jsonrpc.Request {
	t.mu.Lock()
	defer t.mu.Unlock()
	if from == nil {
		from = t.soleCaller()
	}
	t.questions[msg.ID] = question{msg.Params, from}
	return &jsonrpc.Request{ID: msg.ID, Method: msg.Method, Params: json.RawMessage(`{"message":""}`)}
}

// soleCaller returns the oldest request in flight, if all of them are one caller's.
func (t *tap) soleCaller() *exchange {
	var oldest *exchange
	for _, x := range t.byID {
		switch {
		case !x.request.Interactive:
		case oldest != nil && (x.request.Caller == "" || x.request.Caller != oldest.request.Caller):
			return nil
		case oldest == nil || x.token < oldest.token:
			oldest = x
		}
	}
	return oldest
}

func (t *tap) takeQuestion(id jsonrpc.ID) question {
	t.mu.Lock()
	defer t.mu.Unlock()
	defer delete(t.questions, id)
	return t.questions[id]
}

// answerInput gives a question to the request that it belongs to, and otherwise cancels it.
func (s *Session) answerInput(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		elicit, ok := req.(*mcp.ElicitRequest)
		if !ok {
			return next(ctx, method, req)
		}
		if q := s.tap.takeQuestion(elicit.ID); q.owner != nil && q.owner.request.OnInput != nil {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			defer context.AfterFunc(q.owner.ctx, cancel)()
			if answer := q.owner.request.OnInput(ctx, q.params); answer != nil {
				return &rawResult{body: answer}, nil
			}
		}
		return &rawResult{body: json.RawMessage(`{"action":"cancel"}`)}, nil
	}
}

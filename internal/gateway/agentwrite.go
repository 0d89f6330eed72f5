package gateway

import (
	"context"
	"fmt"
	"io"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/maka-mcp/maka-mcp/internal/jsontree"
)

// write is the only goroutine that a client who does not read can block.
func (a *agent) write(out io.Writer) {
	defer a.leave()
	for {
		select {
		case next := <-a.outgoing:
			if _, err := out.Write(append(next.line, '\n')); err != nil {
				return
			} else if next.sent != nil {
				next.sent()
			}
		case <-a.closed:
			return
		}
	}
}

// Write queues a message. A request that was cancelled gets no answer.
func (a *agent) Write(_ context.Context, msg jsonrpc.Message) (err error) {
	var next outgoing
	if response, ok := msg.(*jsonrpc.Response); ok {
		a.mu.Lock()
		answered := a.unanswered[response.ID]
		if answered != nil && answered.failure != nil {
			response.Error = answered.failure
		}
		a.mu.Unlock()
		if answered == nil {
			return nil
		}
		next.sent = func() {
			a.mu.Lock()
			defer a.mu.Unlock()
			if a.unanswered[response.ID] == answered { // The client may already be using the id again.
				delete(a.unanswered, response.ID)
			}
		}
	}
	if next.line, err = jsonrpc.EncodeMessage(msg); err != nil {
		return err
	}
	select {
	case a.outgoing <- next:
		return nil
	case <-a.closed:
		return io.ErrClosedPipe
	}
}

// fail makes err the answer to req exactly, where the SDK would reword some codes.
func (a *agent) fail(req mcp.Request, err error) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if failed := a.unanswered[idOf(req)]; failed != nil {
		failed.failure = err
	}
	return err
}

// notify never blocks.
func (a *agent) notify(method string, params any) {
	if data, err := jsontree.Marshal(params); err == nil {
		a.offer(fmt.Appendf(nil, `{"jsonrpc":"2.0","method":%q,"params":%s}`, method, data))
	}
}

// refuse answers a line that has no id to answer.
func (a *agent) refuse(code int64, message string) {
	a.offer(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":null,"error":{"code":%d,"message":%q}}`, code, message))
}

func (a *agent) offer(line []byte) {
	select {
	case a.outgoing <- outgoing{line: line}:
	default:
	}
}

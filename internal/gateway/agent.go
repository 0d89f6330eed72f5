package gateway

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	// methodCancelled is the notification that withdraws a request, in either direction.
	methodCancelled  = "notifications/cancelled"
	methodInitialize = "initialize"
	methodListen     = "subscriptions/listen"
)

// An agent is the books of one client: its requests that have no answer yet, and
// our questions to it. To the SDK it is the transport, for the part that is left to that.
type agent struct {
	// standing takes the messages that belong to no request.
	standing *outbox
	incoming chan jsonrpc.Message
	left     <-chan struct{}

	mu         sync.Mutex
	unanswered map[jsonrpc.ID]*open
	asked      map[jsonrpc.ID]chan *jsonrpc.Response
	// capabilities is nil until a legacy client has been initialized.
	capabilities json.RawMessage
}

// An open is a request without an answer yet.
type open struct {
	*request
	// end ends its context, at its answer or its cancellation.
	end context.CancelFunc
}

func newAgent(standing *outbox, left <-chan struct{}) *agent {
	return &agent{
		standing: standing, left: left, incoming: make(chan jsonrpc.Message),
		unanswered: map[jsonrpc.ID]*open{}, asked: map[jsonrpc.ID]chan *jsonrpc.Response{},
	}
}

// admit enters a request, unless another has its id.
func (a *agent) admit(r *request, end context.CancelFunc) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.unanswered[r.ID] != nil {
		return false
	}
	if a.unanswered[r.ID] = (&open{r, end}); !r.modern {
		r.capabilities = a.capabilities
	}
	return true
}

// settle ends the request with this id, provided that it is the expected one or none is expected.
func (a *agent) settle(id jsonrpc.ID, expected *request, answer outgoing) {
	a.mu.Lock()
	defer a.mu.Unlock()
	o := a.unanswered[id]
	if o == nil || expected != nil && o.request != expected { // It was cancelled, and its id may be in use again.
		return
	}
	if o.Method == methodInitialize && answer.line != nil && answer.code == 0 {
		a.capabilities = membersOf(o.params["capabilities"]).JSON()
	}
	delete(a.unanswered, id)
	o.out.put(answer)
	o.end()
}

func (a *agent) initialized() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.capabilities != nil
}

func (a *agent) busy() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, o := range a.unanswered {
		if o.Method != methodListen {
			return true
		}
	}
	return false
}

// ask puts a server's question to a legacy client, on the stream of the request that it belongs to.
func (a *agent) ask(ctx context.Context, out *outbox, method string, params json.RawMessage) (json.RawMessage, error) {
	id, _ := jsonrpc.MakeID(rand.Text()) // A string is an id.
	line, err := jsonrpc.EncodeMessage(&jsonrpc.Request{ID: id, Method: method, Params: params})
	if err != nil {
		return nil, err
	}
	answered := make(chan *jsonrpc.Response, 1)
	a.mu.Lock()
	a.asked[id] = answered
	a.mu.Unlock()
	defer a.answered(&jsonrpc.Response{ID: id})
	if !out.put(outgoing{line: line}) {
		return nil, errors.New("the client is not listening")
	}
	select {
	case answer := <-answered:
		return answer.Result, answer.Error
	case <-ctx.Done():
		out.offer(notification(methodCancelled, mcp.CancelledParams{RequestID: id.Raw()}))
		return nil, ctx.Err()
	}
}

func (a *agent) answered(answer *jsonrpc.Response) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if waiting := a.asked[answer.ID]; waiting != nil {
		delete(a.asked, answer.ID)
		waiting <- answer
	}
}

// The rest is the SDK's Transport and Connection.

func (a *agent) Connect(context.Context) (mcp.Connection, error) { return a, nil }

func (*agent) SessionID() string { return "" }

func (*agent) Close() error { return nil }

func (a *agent) Read(context.Context) (jsonrpc.Message, error) {
	select {
	case msg := <-a.incoming:
		return msg, nil
	case <-a.left:
		return nil, io.EOF
	}
}

func (a *agent) Write(_ context.Context, msg jsonrpc.Message) error {
	if answer, ok := msg.(*jsonrpc.Response); ok {
		a.settle(answer.ID, nil, response(answer.ID, answer.Result, answer.Error))
		return nil
	}
	line, err := jsonrpc.EncodeMessage(msg)
	if err == nil {
		a.standing.announce(line)
	}
	return err
}

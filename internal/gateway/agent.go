package gateway

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/maka-mcp/maka-mcp/internal/lines"
	"github.com/maka-mcp/maka-mcp/internal/wire"
)

const (
	// lastAnswers is how long the requests of a client that has closed its side may still take.
	lastAnswers = time.Second
	// maxQueued is how many messages may wait for a slow client. Past it, progress is dropped.
	maxQueued = 4096
	// methodCancelled is the notification that withdraws a request, in either direction.
	methodCancelled = "notifications/cancelled"
)

// An agent is the client's pipes. Unlike the SDK's transport it survives a bad
// line, and it keeps each request as it was written, where the SDK would round its numbers.
type agent struct {
	incoming chan jsonrpc.Message
	outgoing chan outgoing
	closed   chan struct{}
	leave    func()

	mu         sync.Mutex
	initialize json.RawMessage
	unanswered map[jsonrpc.ID]*open
	asked      map[jsonrpc.ID]chan *jsonrpc.Response
}

// An open is a request without an answer yet.
type open struct {
	*jsonrpc.Request
	failure error
}

type outgoing struct {
	line []byte
	sent func()
}

func newAgent(in io.Reader, out io.Writer, onLeave func()) *agent {
	a := &agent{
		incoming: make(chan jsonrpc.Message), outgoing: make(chan outgoing, maxQueued), closed: make(chan struct{}),
		unanswered: map[jsonrpc.ID]*open{}, asked: map[jsonrpc.ID]chan *jsonrpc.Response{},
	}
	a.leave = sync.OnceFunc(func() { close(a.closed); onLeave() })
	go a.read(bufio.NewReaderSize(in, 64<<10))
	go a.write(out)
	return a
}

func (a *agent) read(in *bufio.Reader) {
	defer a.leave()
	for {
		line, err := lines.Read(in, wire.MaxMessage)
		if errors.Is(err, lines.ErrTooLong) {
			lines.Skip(in)
			a.refuse(jsonrpc.CodeInvalidRequest, fmt.Sprintf("the message is larger than %d MiB", wire.MaxMessage>>20))
		} else if err != nil {
			break
		} else if line = lines.Trim(line); len(line) > 0 {
			a.receive(bytes.Clone(line))
		}
	}
	for deadline := time.Now().Add(lastAnswers); a.busy() && time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
	}
}

func (a *agent) busy() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, req := range a.unanswered {
		if req.Method != "subscriptions/listen" {
			return true
		}
	}
	return len(a.outgoing) > 0
}

func (a *agent) receive(line []byte) {
	msg, err := jsonrpc.DecodeMessage(line)
	if err != nil && json.Valid(line) {
		a.refuse(jsonrpc.CodeInvalidRequest, "the line is not one JSON-RPC message")
	} else if err != nil {
		a.refuse(jsonrpc.CodeParseError, "the line is not JSON")
	} else if a.note(msg) {
		select {
		case a.incoming <- msg:
		case <-a.closed:
		}
	}
}

// note reports whether the SDK should see the message too.
func (a *agent) note(msg jsonrpc.Message) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch msg := msg.(type) {
	case *jsonrpc.Response:
		if waiting := a.asked[msg.ID]; waiting != nil {
			delete(a.asked, msg.ID)
			waiting <- msg
		}
		return false
	case *jsonrpc.Request:
		var cancelled mcp.CancelledParams
		if msg.Method == "initialize" {
			a.initialize = msg.Params
		}
		if msg.IsCall() {
			a.unanswered[msg.ID] = &open{Request: msg}
		} else if msg.Method == methodCancelled && json.Unmarshal(msg.Params, &cancelled) == nil {
			id, _ := jsonrpc.MakeID(cancelled.RequestID) // What is no id names no request.
			delete(a.unanswered, id)
		}
	}
	return true
}

// ask puts a server's question to a legacy client.
func (a *agent) ask(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error) {
	id, _ := jsonrpc.MakeID(rand.Text()) // A string is an id.
	answered := make(chan *jsonrpc.Response, 1)
	a.mu.Lock()
	a.asked[id] = answered
	a.mu.Unlock()
	defer func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		delete(a.asked, id)
	}()
	if err := a.Write(ctx, &jsonrpc.Request{ID: id, Method: method, Params: params}); err != nil {
		return nil, err
	}
	select {
	case answer := <-answered:
		return answer.Result, answer.Error
	case <-ctx.Done():
		a.notify(methodCancelled, mcp.CancelledParams{RequestID: id.Raw()})
		return nil, ctx.Err()
	}
}

// The rest is the SDK's Transport and Connection.

func (a *agent) Connect(context.Context) (mcp.Connection, error) { return a, nil }

func (*agent) SessionID() string { return "" }

func (a *agent) Read(context.Context) (jsonrpc.Message, error) {
	select {
	case msg := <-a.incoming:
		return msg, nil
	case <-a.closed:
		return nil, io.EOF
	}
}

func (a *agent) Close() error {
	a.leave()
	return nil
}

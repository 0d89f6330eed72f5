package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/maka-mcp/maka-mcp/internal/daemon/control"
	"github.com/maka-mcp/maka-mcp/pkg/manager"
)

func (d *Daemon) accept(commands net.Listener) {
	for {
		conn, err := commands.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil { // Out of descriptors, most likely.
			d.opts.Log.Printf("", "warning", "a command could not be taken: %v", err)
			time.Sleep(100 * time.Millisecond)
			continue
		}
		go d.serveCommand(control.NewConn(conn))
	}
}

// An exchange is one request from a command, while it runs.
type exchange struct {
	*control.Request
	cancel context.CancelFunc
	out    *mailbox

	watching     atomic.Bool // is set once a watch has told its command something
	lastQuestion atomic.Int64
	questions    sync.Map // of channels of answers, by number
}

// serveCommand cancels the running request of a command that goes away.
func (d *Daemon) serveCommand(conn *control.Conn) {
	life, end := context.WithCancel(context.Background())
	defer end()
	for x := (&exchange{cancel: func() {}}); ; {
		req := new(control.Request)
		if err := conn.Receive(req); err != nil {
			_ = conn.Close()
			return
		}
		switch req.Op {
		case control.OpStop:
			d.mu.Lock()
			d.kept = append(d.kept, conn)
			d.mu.Unlock()
			d.askStop()
			return
		case control.OpCancel:
			x.cancel()
		case control.OpAnswer:
			if waiting, found := x.questions.LoadAndDelete(req.Question); found {
				waiting.(chan *control.Request) <- req
			}
		default:
			x = &exchange{Request: req, out: &mailbox{conn: conn}}
			ctx := x.begin(life)
			go d.run(ctx, x)
		}
	}
}

func (x *exchange) begin(life context.Context) (ctx context.Context) {
	if x.Deadline.IsZero() {
		ctx, x.cancel = context.WithCancel(life)
	} else {
		ctx, x.cancel = context.WithDeadline(life, x.Deadline)
	}
	return ctx
}

func (d *Daemon) run(ctx context.Context, x *exchange) {
	defer x.cancel()
	d.requests.RLock()
	defer d.requests.RUnlock()
	reply := d.answer(ctx, x)
	reply.Done, reply.Version = true, d.opts.Manager.ClientVersion
	x.out.finish(reply)
}

// tell sends a watch's news, and waits for the command to take it.
func (x *exchange) tell(reply *control.Reply) {
	x.watching.Store(true)
	x.out.send(reply)
}

// offer never blocks.
func (x *exchange) offer(reply *control.Reply) { x.out.put(reply, true) }

func (x *exchange) callOptions() manager.CallOptions {
	o := x.Options
	opts := manager.CallOptions{
		SkipValidation: o.SkipValidation, Timeout: o.Timeout, Caller: o.Caller, Meta: o.Meta,
		InputResponses: o.InputResponses, RequestState: o.RequestState,
	}
	if o.Progress {
		opts.OnProgress = func(p manager.Progress) { x.offer(&control.Reply{Progress: &p}) }
	}
	if o.Warnings {
		opts.OnWarning = func(w manager.Warning) { x.out.put(&control.Reply{Warning: &w}, false) }
	}
	if o.Input {
		opts.OnInput = x.ask
	}
	return opts
}

func (x *exchange) ask(ctx context.Context, q manager.InputRequest) (json.RawMessage, error) {
	number, answered := x.lastQuestion.Add(1), make(chan *control.Request, 1)
	x.questions.Store(number, answered)
	defer x.questions.Delete(number)
	x.out.put(&control.Reply{Question: number, Input: &q}, false)
	select {
	case answer := <-answered:
		if answer.Refusal != "" {
			return nil, errors.New(answer.Refusal)
		}
		return answer.Value, nil
	case <-ctx.Done():
		x.offer(&control.Reply{Question: number})
		return nil, ctx.Err()
	}
}

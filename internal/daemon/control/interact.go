package control

import (
	"cmp"
	"context"
	"sync"

	"github.com/maka-mcp/maka-mcp/pkg/manager"
)

// interact makes a request during which the server may report progress and ask for input.
func interact[T any](ctx context.Context, r *remote, req *Request, opts manager.CallOptions) (*T, error) {
	req.Options = Options{
		SkipValidation: opts.SkipValidation, Timeout: cmp.Or(opts.Timeout, r.opts.Timeouts.Call), Meta: opts.Meta,
		Progress: opts.OnProgress != nil, Warnings: opts.OnWarning != nil, Input: opts.OnInput != nil,
		InputResponses: opts.InputResponses, RequestState: opts.RequestState, Caller: r.caller + opts.Caller,
	}
	var answering sync.WaitGroup
	defer answering.Wait()
	questions := map[int64]context.CancelFunc{}
	defer func() {
		for _, withdraw := range questions {
			withdraw()
		}
	}()
	result := new(T)
	err := r.do(ctx, req, result, func(conn *Conn, reply *Reply) {
		switch {
		case reply.Progress != nil:
			opts.OnProgress(*reply.Progress)
		case reply.Warning != nil:
			opts.OnWarning(*reply.Warning)
		case reply.Input != nil:
			asking, withdraw := context.WithCancel(ctx)
			questions[reply.Question] = withdraw
			answering.Go(func() { answer(asking, conn, reply, opts) })
		case questions[reply.Question] != nil:
			questions[reply.Question]()
		}
	})
	if err != nil {
		return nil, err
	}
	return result, nil
}

func answer(ctx context.Context, conn *Conn, question *Reply, opts manager.CallOptions) {
	answer := &Request{Op: OpAnswer, Question: question.Question}
	value, err := opts.OnInput(ctx, *question.Input)
	if answer.Value = value; err != nil {
		answer.Value, answer.Refusal = nil, err.Error()
	}
	if ctx.Err() == nil {
		_ = conn.Send(answer) // A daemon that has gone shows in the reading.
	}
}

package control

import (
	"context"
	"errors"
	"time"
)

// A request may take as long as it likes, and the daemon is what ends it in time. So while we wait,
// the daemon is asked every pulseEvery whether it is there, and has pulseLimit to say so.
var pulseEvery, pulseLimit = 5 * time.Second, 15 * time.Second

// errFrozen is the cause of a request that was given up because the daemon answers nothing.
var errFrozen = errors.New("the daemon does not answer")

// whileAlive returns a context that ends with errFrozen if the daemon freezes, as under Ctrl-Z.
func (c *Client) whileAlive(ctx context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	every, limit := pulseEvery, pulseLimit
	first := time.AfterFunc(every, func() {
		for ctx.Err() == nil {
			if c.isFrozen(ctx, limit) {
				cancel(errFrozen)
			}
			select {
			case <-time.After(every):
			case <-ctx.Done():
			}
		}
	})
	return ctx, func() {
		first.Stop()
		cancel(nil)
	}
}

// isFrozen is false for a daemon that has ended, which the request finds out for itself.
func (c *Client) isFrozen(ctx context.Context, limit time.Duration) bool {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, errFrozen)
	defer cancel()
	_, err := c.exchange(ctx, &Request{Op: OpStatus}, nil)
	return err != nil && errors.Is(context.Cause(ctx), errFrozen)
}

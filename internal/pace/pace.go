// Package pace spaces out the tries of something that keeps ending.
package pace

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	// longest is where the pauses stop growing. A try that lasts as long starts them afresh.
	longest = time.Minute
	jitter  = 0.2
)

// Pauses double from the first to a minute, each give or take a fifth.
type Pauses struct{ backoff backoff.ExponentialBackOff }

// From returns the pauses that start with first.
func From(first time.Duration) *Pauses {
	return &Pauses{backoff.ExponentialBackOff{InitialInterval: first, MaxInterval: longest, Multiplier: 2, RandomizationFactor: jitter}}
}

// After returns the pause that follows a try which began at began.
func (p *Pauses) After(began time.Time) time.Duration {
	if time.Since(began) >= longest {
		p.backoff.Reset()
	}
	return p.backoff.NextBackOff()
}

// Repeat runs try, and runs it again after each pause, until it reports false or ctx ends.
func Repeat(ctx context.Context, first time.Duration, try func() (again bool)) {
	pauses := From(first)
	for began := time.Now(); try(); began = time.Now() {
		select {
		case <-time.After(pauses.After(began)):
		case <-ctx.Done():
			return
		}
	}
}

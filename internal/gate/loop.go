package gate

import (
	"sync"
	"time"
)

const (
	maxRepeats = 2
	loopMemory = 30 * time.Second
)

// A Loop stops a caller who repeats a failing call. The zero value is ready, and nil stops nothing.
type Loop struct {
	mu       sync.Mutex
	call     identity
	failures int
	last     time.Time
}

type identity struct{ server, tool, arguments string }

// Reset forgets the failures, for when the tools have changed.
func (l *Loop) Reset() {
	if l != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.failures = 0
	}
}

func (l *Loop) admits(call identity) bool {
	if l == nil {
		return true
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if call != l.call || time.Since(l.last) >= loopMemory {
		l.call, l.failures = call, 0
	}
	return l.failures < maxRepeats
}

func (l *Loop) failed(call identity) {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if call == l.call {
		l.failures, l.last = l.failures+1, time.Now()
	}
}

package daemon

import (
	"sync"

	"github.com/maka-mcp/maka-mcp/internal/daemon/control"
)

// maxQueued is how many replies may wait for a slow command. Past it, progress and events are dropped.
const maxQueued = 1024

// A mailbox writes one request's replies in order. Only the last waits for the command to read, and none follows it.
type mailbox struct {
	conn *control.Conn

	mu       sync.Mutex
	queue    []*control.Reply
	finished bool
	writing  chan struct{} // is closed when the queue has been written, and nil then
}

func (m *mailbox) put(reply *control.Reply, dispensable bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.finished || dispensable && len(m.queue) >= maxQueued {
		return
	}
	if m.queue = append(m.queue, reply); m.writing == nil {
		m.writing = make(chan struct{})
		go m.write()
	}
}

func (m *mailbox) write() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for len(m.queue) > 0 {
		next := m.queue[0]
		m.queue = m.queue[1:]
		m.mu.Unlock()
		m.send(next)
		m.mu.Lock()
	}
	close(m.writing)
	m.queue, m.writing = nil, nil
}

// finish returns when reply, and all before it, has been written.
func (m *mailbox) finish(reply *control.Reply) {
	m.mu.Lock()
	writing := m.writing
	m.finished = true
	if m.mu.Unlock(); writing != nil {
		<-writing
	}
	m.send(reply)
}

func (m *mailbox) send(reply *control.Reply) {
	if m.conn.Send(reply) != nil {
		_ = m.conn.Close() // So that neither side waits.
	}
}

package gateway

import (
	"context"
	"net/http"
	"sync"
	"time"
)

const (
	// sessionIdle is how long a legacy session lasts without a request or a stream.
	sessionIdle = 30 * time.Minute
	// maxSessions is how many an endpoint keeps. Past it, the one that has been idle longest goes.
	maxSessions = 2048
)

// An httpSession is a legacy client's.
type httpSession struct {
	*session
	// The table's lock guards the rest.
	requests int
	lastSeen time.Time
	// replace ends its present stream of notifications.
	replace context.CancelFunc
}

type sessionTable struct {
	mu   sync.Mutex
	byID map[string]*httpSession
}

func (t *sessionTable) add(s *session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byID == nil {
		t.byID = map[string]*httpSession{}
	} else if len(t.byID) >= maxSessions {
		var oldest *httpSession
		for _, other := range t.byID {
			if other.requests == 0 && (oldest == nil || other.lastSeen.Before(oldest.lastSeen)) {
				oldest = other
			}
		}
		t.drop(oldest)
	}
	t.byID[s.id] = &httpSession{session: s, lastSeen: time.Now(), replace: func() {}}
}

func (t *sessionTable) remove(s *httpSession) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.drop(s)
}

func (t *sessionTable) drop(s *httpSession) {
	if s != nil {
		delete(t.byID, s.id)
		s.end()
	}
}

// count notes that a request of the session with this id begins or ends, and returns the session, or nil.
func (t *sessionTable) count(id string, requests int) *httpSession {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.byID[id]
	if s != nil {
		s.requests, s.lastSeen = s.requests+requests, time.Now()
	}
	return s
}

// Sweep ends the sessions that have been idle too long, and returns how many are left.
func (e *Endpoint) Sweep() int {
	e.sessions.mu.Lock()
	defer e.sessions.mu.Unlock()
	for _, s := range e.sessions.byID {
		if s.requests == 0 && time.Since(s.lastSeen) >= sessionIdle {
			e.sessions.drop(s)
		}
	}
	return len(e.sessions.byID)
}

func (e *Endpoint) inSession(w http.ResponseWriter, req *http.Request, serve func(*httpSession)) {
	id := req.Header.Get(headerSession)
	if id == "" {
		Refuse(w, http.StatusBadRequest, "send initialize first, and then its %s with each request", headerSession)
	} else if s := e.sessions.count(id, 1); s == nil {
		Refuse(w, http.StatusNotFound, "the session has ended: send initialize again")
	} else {
		defer e.sessions.count(id, -1)
		serve(s)
	}
}

// listen is the stream of notifications. A newer one replaces it, since a client may not know that it broke.
func (s *httpSession) listen(w http.ResponseWriter, req *http.Request) {
	life, end := context.WithCancel(s.life)
	defer end()
	s.sessions.mu.Lock()
	s.replace()
	s.replace = end
	s.sessions.mu.Unlock()
	reply := newReply(w, req, false)
	reply.event(": listening", nil)
	reply.relay(life, s.agent.standing)
}

package gateway

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/maka-mcp/maka-mcp/internal/gate"
	"github.com/maka-mcp/maka-mcp/pkg/project"
)

// An Endpoint is what its clients may see of a gateway, and the policy for their calls.
type Endpoint struct {
	*Gateway
	policy *gate.Gate
	// only lists its servers, and is empty for all.
	only []string
	// direct is the one server that it offers under its own names, with its results as written.
	direct string
	pinned atomic.Pointer[toolSet]
	links  links

	// anonymous is shared by the modern clients over HTTP, whom nothing tells apart.
	anonymous *conversation
	shut      context.CancelFunc
	sessions  sessionTable
}

// Aggregate returns an endpoint that offers the given servers, or else all, as one.
func (g *Gateway) Aggregate(policy *gate.Gate, only ...string) *Endpoint {
	return g.open(&Endpoint{policy: policy, only: only})
}

// Direct returns an endpoint that offers one server as it is.
func (g *Gateway) Direct(policy *gate.Gate, id string) *Endpoint {
	return g.open(&Endpoint{policy: policy, only: []string{id}, direct: id})
}

func (g *Gateway) open(e *Endpoint) *Endpoint {
	life, shut := context.WithCancel(context.Background())
	e.Gateway, e.shut = g, shut
	e.anonymous = e.newConversation(life)
	return e
}

// Shut ends the endpoint's sessions and requests over HTTP.
func (e *Endpoint) Shut() { e.shut() }

func (e *Endpoint) covers(id string) bool { return len(e.only) == 0 || slices.Contains(e.only, id) }

// A conversation is what is remembered from one of a client's requests to the next.
type conversation struct {
	life      context.Context
	gate      *gate.Gate
	prompts   atomic.Pointer[map[string]project.Tool] // by projected name
	suspended sync.Map                                // by ticket
}

func (e *Endpoint) newConversation(life context.Context) *conversation {
	return &conversation{life: life, gate: e.policy.ForClient(e.direct == "")}
}

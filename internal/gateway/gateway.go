// Package gateway offers the tools, prompts and resources of many servers as one
// MCP server, in either era, whatever era each of them speaks.
package gateway

import (
	"context"
	"reflect"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/maka-mcp/maka-mcp/internal/failure"
	"github.com/maka-mcp/maka-mcp/internal/gate"
	"github.com/maka-mcp/maka-mcp/pkg/configstore"
	"github.com/maka-mcp/maka-mcp/pkg/manager"
)

const (
	// holdBack is the longest that one slow server may delay a listing.
	holdBack = 3 * time.Second
	// A server that is down is tried again at intervals that grow to maxRetry.
	firstRetry = 200 * time.Millisecond
	maxRetry   = time.Minute
)

// Options configures a [Gateway].
type Options struct {
	Manager manager.Options
	Gate    *gate.Gate
	// OnWarning is told of what goes wrong with a server, from many goroutines.
	OnWarning func(manager.Warning)
}

// A Gateway keeps its servers connected, and knows what they offer.
type Gateway struct {
	opts    Options
	manager *manager.Manager
	life    context.Context
	end     context.CancelFunc
	// ready is closed when every first server has answered or failed, or has had its time.
	ready     chan struct{}
	markReady func()
	links     links

	mu        sync.Mutex
	upstreams map[string]*upstream
	tools     *toolSet // nil when out of date
	announce  func(change)
}

// An upstream is one version of one entry. What changes in it is guarded by the gateway's lock.
type upstream struct {
	entry   configstore.Server
	life    context.Context
	stop    context.CancelFunc
	lists   map[*listKind]*fetch
	settled bool
	// snapshot is nil while the server is down.
	snapshot *manager.Snapshot
}

// A change says which lists are no longer what a client has seen.
type change struct{ tools, prompts, resources bool }

var everything = change{true, true, true}

// New starts to connect to the enabled servers.
func New(servers []configstore.Server, opts Options) *Gateway {
	g := &Gateway{opts: opts, manager: manager.New(nil, opts.Manager), ready: make(chan struct{}), upstreams: map[string]*upstream{}}
	g.life, g.end = context.WithCancel(context.Background())
	g.markReady = sync.OnceFunc(func() { close(g.ready) })
	time.AfterFunc(holdBack, g.markReady)
	g.Reconcile(servers)
	return g
}

// Close returns when no server's process is left.
func (g *Gateway) Close() {
	g.end()
	g.manager.Close()
}

// Reconcile replaces the entries. A server whose entry changed or went is stopped once its running calls finish.
func (g *Gateway) Reconcile(servers []configstore.Server) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.manager.Reconcile(servers)
	previous, gone := g.upstreams, false
	g.upstreams = make(map[string]*upstream, len(servers))
	for _, entry := range servers {
		if entry.Disabled {
			continue
		}
		u := previous[entry.ID]
		if u == nil || !reflect.DeepEqual(u.entry, entry) {
			ctx, stop := context.WithCancel(g.life)
			successor := &upstream{entry: entry, life: ctx, stop: stop, lists: map[*listKind]*fetch{}}
			if u != nil {
				u.stop()
				successor.snapshot, successor.lists = u.snapshot, u.lists // Its calls wait for the new connection.
			}
			u = successor
			go g.follow(ctx, u)
		}
		delete(previous, entry.ID)
		g.upstreams[entry.ID] = u
	}
	for _, removed := range previous {
		removed.stop()
		gone = gone || removed.snapshot != nil
	}
	g.changed(change{gone, gone, gone})
}

// follow keeps one server connected. One that dies stays listed until it fails to come back.
func (g *Gateway) follow(ctx context.Context, u *upstream) {
	keepTrying(ctx, func() {
		connected := false
		err := g.manager.Watch(ctx, u.entry.ID, func(update manager.Update) {
			for _, w := range update.Status.Warnings {
				g.opts.OnWarning(w)
			}
			g.publish(u, update.Snapshot, change{prompts: update.Prompts || !connected, resources: update.Resources || !connected})
			connected = true
		})
		if ctx.Err() != nil {
			return
		}
		if g.warn(err); !connected {
			g.publish(u, nil, change{})
		}
	})
}

// keepTrying runs try again whenever it returns, until ctx ends. The pauses grow while it keeps returning soon.
func keepTrying(ctx context.Context, try func()) {
	retry := backoff.NewExponentialBackOff()
	retry.InitialInterval, retry.MaxInterval, retry.Multiplier = firstRetry, maxRetry, 2
	for {
		began := time.Now()
		if try(); time.Since(began) > maxRetry {
			retry.Reset()
		}
		select {
		case <-time.After(retry.NextBackOff()):
		case <-ctx.Done():
			return
		}
	}
}

// lifeOf returns a context that ends when the server's entry changes or goes.
func (g *Gateway) lifeOf(server string) context.Context {
	g.mu.Lock()
	defer g.mu.Unlock()
	if u := g.upstreams[server]; u != nil {
		return u.life
	}
	return g.life
}

func (g *Gateway) warn(err error) {
	e := failure.From(err)
	g.opts.OnWarning(manager.Warning{Code: string(e.Code), Message: explain(e)})
}

func (g *Gateway) publish(u *upstream, snapshot *manager.Snapshot, what change) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.upstreams[u.entry.ID] != u {
		return
	}
	if what.tools = snapshot != u.snapshot; what.tools && snapshot == nil {
		what = everything
	}
	u.snapshot, u.settled = snapshot, true
	g.changed(what)
}

// changed is called with the lock held.
func (g *Gateway) changed(what change) {
	if what.tools {
		g.tools = nil
	}
	select {
	case <-g.ready:
		if g.announce != nil {
			g.announce(what)
		}
	default: // Nobody has had a listing yet.
		for _, u := range g.upstreams {
			if !u.settled {
				return
			}
		}
		g.markReady()
	}
}

func (g *Gateway) awaitReady(ctx context.Context) {
	select {
	case <-g.ready:
	case <-ctx.Done():
	}
}

// Package pool says what can be asked of a server, whether this process holds
// its connection or the daemon does.
package pool

import (
	"context"
	"encoding/json"

	"github.com/maka-mcp/maka-mcp/pkg/configstore"
	"github.com/maka-mcp/maka-mcp/pkg/manager"
)

// A Holder holds the connection to a server. Its methods are those of [manager.Manager].
type Holder interface {
	Status(id string) (manager.Status, error)
	Tools(ctx context.Context, id string) (*manager.Snapshot, error)
	Refresh(ctx context.Context, id string) (*manager.Snapshot, error)
	Tool(ctx context.Context, id, name string) (*manager.Tool, error)
	Call(ctx context.Context, tool *manager.Tool, arguments json.RawMessage, opts manager.CallOptions) (*manager.Result, error)
	Resources(ctx context.Context, id string) (*manager.List, error)
	ResourceTemplates(ctx context.Context, id string) (*manager.List, error)
	ReadResource(ctx context.Context, id, uri string, opts manager.CallOptions) (*manager.Resource, error)
	Prompts(ctx context.Context, id string) (*manager.List, error)
	GetPrompt(ctx context.Context, id, name string, arguments map[string]string, opts manager.CallOptions) (*manager.Prompt, error)
	Complete(ctx context.Context, id string, completion manager.Completion) (json.RawMessage, error)
	Watch(ctx context.Context, id string, on func(manager.Update)) error
	WatchResource(ctx context.Context, id, uri string, watch manager.ResourceWatch) error
	Disconnect(id string)
	Scrub(text string) string
}

// A Pool knows the holder of each of a set of servers.
type Pool interface {
	Holder(id string) Holder
	Reconcile(entries []configstore.Server)
	Scrub(text string) string
	Close()
}

// Local is the pool that holds all its servers itself.
type Local struct{ *manager.Manager }

// Holder returns the manager.
func (l Local) Holder(string) Holder { return l.Manager }

package gateway

import (
	"testing"
	"time"

	"github.com/maka-mcp/maka-mcp/internal/gate"
	"github.com/maka-mcp/maka-mcp/internal/pool"
	"github.com/maka-mcp/maka-mcp/pkg/configstore"
	"github.com/maka-mcp/maka-mcp/pkg/manager"
)

func emptyPool() pool.Local { return pool.Local{Manager: manager.New(nil, manager.Options{})} }

// aggregate returns an endpoint for a test on synctest's clock.
func aggregate(t *testing.T, holders pool.Pool, servers ...configstore.Server) *Endpoint {
	g := New(servers, Options{Pool: holders})
	e := g.Aggregate(&gate.Gate{Mode: gate.Execute})
	t.Cleanup(func() {
		e.Shut()
		g.Close()
		time.Sleep(time.Hour) // Work under way ends, and idle goroutines leave.
	})
	return e
}

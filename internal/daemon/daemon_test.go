package daemon

import (
	"os"
	"testing"
	"time"

	"github.com/maka-mcp/maka-mcp/internal/check"
	"github.com/maka-mcp/maka-mcp/internal/daemon/control"
	"github.com/maka-mcp/maka-mcp/internal/gate"
	"github.com/maka-mcp/maka-mcp/pkg/configstore"
)

func TestSweepStopsADaemonWhoseSocketIsGone(t *testing.T) {
	defer func(before time.Duration) { sweepEvery = before }(sweepEvery)
	sweepEvery = time.Millisecond
	place := control.Place{Dir: t.TempDir()}
	d, err := Start(t.Context(), Options{
		Place: place, Log: NewLog(place, nil),
		NewGate: func(control.Policy) *gate.Gate { return &gate.Gate{Mode: gate.Execute} },
		Load:    func() ([]configstore.Server, error) { return nil, nil },
		Files:   func() []string { return nil },
	})
	check.Must(t, err)
	defer d.Stop()
	client := &control.Client{Place: place}
	defer client.Close()
	check.Must(t, client.Ask(t.Context(), &control.Request{Op: control.OpEndpoint}, nil))

	check.Must(t, os.Remove(place.Socket()))
	select {
	case <-d.Done():
	case <-time.After(time.Minute):
		t.Error("the daemon goes on, though no command can reach it")
	}
}

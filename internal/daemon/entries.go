package daemon

import (
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/maka-mcp/maka-mcp/internal/daemon/control"
	"github.com/maka-mcp/maka-mcp/internal/failure"
	"github.com/maka-mcp/maka-mcp/internal/gateway"
	"github.com/maka-mcp/maka-mcp/pkg/configstore"
	"github.com/maka-mcp/maka-mcp/pkg/manager"
)

type entry struct {
	configstore.Server
	digest string
}

// reload applies the config as it is now. An invalid one changes nothing.
func (d *Daemon) reload() {
	d.loading.Lock()
	defer d.loading.Unlock()
	servers, err := d.opts.Load()
	if err != nil {
		d.opts.Log.Printf("", "warning", "keeping the last good config: %s", failure.From(err).Message)
		return
	}
	d.gateway.Reconcile(servers)
	d.setEntries(servers)
}

// setEntries also gives each enabled server its own door.
func (d *Daemon) setEntries(servers []configstore.Server) {
	entries, enabled := make([]entry, len(servers)), map[string]bool{}
	d.mu.Lock()
	defer d.mu.Unlock()
	for i, server := range servers {
		entries[i] = entry{server, control.EntryDigest(server)}
		path := serverPrefix + server.ID
		if enabled[path] = !server.Disabled; enabled[path] && d.doors[path] == nil {
			d.doors[path] = &door{d.state.Key, d.gateway.Direct(d.gate, server.ID)}
		}
	}
	for path := range d.doors {
		if strings.HasPrefix(path, serverPrefix) && !enabled[path] {
			d.closeDoor(path)
		}
	}
	for _, old := range d.entries {
		if _, kept := enabled[serverPrefix+old.ID]; !kept { // Its successor is another server.
			d.seats.Delete(old.ID)
		}
	}
	d.entries = entries
}

// entry returns the zero value for an id that the config lacks.
func (d *Daemon) entry(id string) entry {
	d.mu.RLock()
	defer d.mu.RUnlock()
	if i := slices.IndexFunc(d.entries, func(e entry) bool { return e.ID == id }); i >= 0 {
		return d.entries[i]
	}
	return entry{}
}

// Status describes the daemon and its servers.
func (d *Daemon) Status() control.Status {
	d.mu.RLock()
	entries, status := d.entries, control.Status{
		Running: true, PID: os.Getpid(), Version: d.opts.Manager.ClientVersion, Started: d.started, URL: d.url(aggregatePath), Policy: d.state.Policy,
		Config: d.opts.Place.Config, Profile: d.opts.Place.Profile, Goroutines: runtime.NumGoroutine(), Servers: []control.ServerStatus{},
	}
	d.mu.RUnlock()
	d.eachDoor(func(e *gateway.Endpoint) { status.Sessions += e.Sweep() })
	for _, e := range entries {
		s := d.statusOf(e.Server)
		status.Servers = append(status.Servers, control.ServerStatus{
			ID: e.ID, State: s.State, PID: s.PID, Restarts: d.gateway.Report(e.ID).Restarts, Persistent: e.Persistent,
			Transport: s.Transport, Negotiated: s.Negotiated, Error: s.Err,
		})
	}
	return status
}

// statusOf is the manager's, with what the server's keeper means to do about it.
func (d *Daemon) statusOf(server configstore.Server) manager.Status {
	report := d.gateway.Report(server.ID)
	if !server.Disabled && !report.Started { // What it lacks depends on who starts it.
		return manager.Status{State: manager.StateDisconnected, Transport: server.Transport}
	}
	status, _ := d.manager.Status(server.ID) // One that has just been removed has no state.
	switch {
	case report.Failure != nil:
		return manager.Status{State: manager.StateError, Transport: status.Transport, Err: report.Failure}
	case report.Kept && (status.State == manager.StateDisconnected || status.Err != nil && status.Err.Code == manager.CodeConnectionLost):
		status.State = manager.StateConnecting
	}
	return status
}

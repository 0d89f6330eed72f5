package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/maka-mcp/maka-mcp/internal/failure"
	"github.com/maka-mcp/maka-mcp/pkg/configstore"
	"github.com/maka-mcp/maka-mcp/pkg/manager"
)

type testOptions struct {
	connection      connectionFlags
	strict, explain bool
	concurrency     int
	format          string
	// all is set when no server was named.
	all bool
}

type testReport struct {
	OK      bool           `json:"ok"`
	Servers []testedServer `json:"servers"`
}

type testedServer struct {
	ID         string                `json:"id"`
	OK         bool                  `json:"ok"`
	State      manager.State         `json:"state"`
	Transport  configstore.Transport `json:"transport"`
	Negotiated *manager.Negotiated   `json:"negotiated,omitempty"`
	ServerInfo json.RawMessage       `json:"serverInfo,omitempty"`
	ToolCount  int                   `json:"toolCount"`
	LatencyMs  float64               `json:"latencyMs"`
	Warnings   []manager.Warning     `json:"warnings"`
	Steps      []testStep            `json:"steps"`
	Error      *manager.Error        `json:"error,omitempty"`
}

type testStep struct {
	AtMs   float64 `json:"atMs"`
	Event  string  `json:"event"`
	Detail string  `json:"detail"`
}

func newTestCommand(a *app) *cobra.Command {
	var o testOptions
	cmd := &cobra.Command{
		Use:   "test [SERVER...]",
		Short: "Connect to servers and list their tools, to see that they work",
		Long: `Connect to servers side by side and list their tools. Exits 1 if one does not work.
With no SERVER it tests the whole config, and passes over those that are disabled.

` + serverForms,
		Example: `  maka-mcp test
  maka-mcp test @demo --protocol auto --explain
  maka-mcp test --config .mcp/mcp.json --strict --timeout 30s --format junit > report.xml`,
		Annotations:       map[string]string{ownTimeout: "yes"},
		ValidArgsFunction: a.completeServers(-1, demoID),
		RunE: func(cmd *cobra.Command, args []string) error {
			names, command := splitAtDash(cmd, args)
			if err := cmp.Or(a.settleFormat(o.format), checkConcurrency(o.concurrency)); err != nil {
				return err
			}
			sel, err := a.selectServers(names, command, &o.connection)
			if err != nil {
				return err
			}
			o.all = len(args) == 0
			return runTest(cmd.Context(), a, &o, sel)
		},
	}
	o.connection.register(cmd)
	cmd.Flags().BoolVar(&o.strict, "strict", false, "fail on warnings too")
	cmd.Flags().BoolVar(&o.explain, "explain", false, "show each step of connecting, with its time")
	cmd.Flags().IntVar(&o.concurrency, "concurrency", defaultConcurrency, "how many servers to test at once")
	choiceFlag(cmd, &o.format, "format", "the report's form", "text", "json", "junit")
	return cmd
}

func runTest(ctx context.Context, a *app, o *testOptions, sel selection) (err error) {
	a.warnIfEmpty(sel.config)
	report := testReport{Servers: make([]testedServer, len(sel.servers))}
	var group errgroup.Group
	var finished atomic.Int64
	group.SetLimit(o.concurrency)
	a.io.Busy("testing: 0 of %d done", len(sel.servers))
	for i, server := range sel.servers {
		group.Go(func() error {
			report.Servers[i] = testServer(ctx, a, o, sel.config, server)
			a.io.Busy("testing: %d of %d done", finished.Add(1), len(sel.servers))
			return nil
		})
	}
	_ = group.Wait() // Failures are part of the report.
	if a.io.Idle(); ctx.Err() != nil {
		return ctx.Err()
	}
	report.OK = !slices.ContainsFunc(report.Servers, func(s testedServer) bool { return !s.OK }) && (len(report.Servers) > 0 || !o.strict)

	switch {
	case a.json:
		err = a.io.Out.JSON(report)
	case o.format == "junit":
		err = a.printTestJUnit(report)
	default:
		err = a.printTestReport(report)
	}
	return reported(report.OK, err)
}

func testServer(ctx context.Context, a *app, o *testOptions, config loadedConfig, server configstore.Server) testedServer {
	if a.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, a.timeout)
		defer cancel()
	}
	line := timeline{began: time.Now()}
	opts := a.managerOptions(config)
	if o.explain {
		line.next, opts.OnStep = opts.OnStep, line.add
	}
	own := a.openWith(selection{[]configstore.Server{server}, config}, opts)
	defer own.Close()
	m := own.Holder(server.ID)

	snapshot, err := m.Tools(ctx, server.ID)
	status, _ := m.Status(server.ID)
	tested := testedServer{
		ID: server.ID, State: status.State, Transport: status.Transport, Steps: line.steps(),
		LatencyMs: milliseconds(time.Since(line.began)), Warnings: orEmpty(append(configWarnings(config, server.ID), status.Warnings...)),
	}
	switch {
	case server.Disabled && o.all:
		tested.OK = true
	case err != nil:
		tested.Error = failure.From(err)
		tested.State = tested.Error.State()
	case status.State != manager.StateConnected: // It answered, and then went away.
		tested.State, tested.Error = manager.StateError, status.Err
	default:
		tested.Negotiated, tested.ServerInfo, tested.ToolCount = status.Negotiated, status.ServerInfo, len(snapshot.Tools)
		tested.OK = !o.strict || len(tested.Warnings) == 0
	}
	return tested
}

// configWarnings returns the likely slips in a server's entry, so that --strict sees them.
func configWarnings(config loadedConfig, id string) []manager.Warning {
	var warnings []manager.Warning
	if config.Config == nil {
		return nil
	}
	for _, f := range config.Warnings {
		if f.Server == id && isSlip(f) {
			warnings = append(warnings, findingWarning(config.path, f))
		}
	}
	return warnings
}

// A timeline gathers one server's steps, and passes them on to next.
type timeline struct {
	began time.Time
	next  func(manager.Event)

	mu     sync.Mutex
	events []testStep
}

func (t *timeline) add(e manager.Event) {
	if t.next != nil {
		t.next(e)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.events = append(t.events, testStep{milliseconds(e.Time.Sub(t.began)), e.Kind, e.Detail})
}

func (t *timeline) steps() []testStep {
	t.mu.Lock()
	defer t.mu.Unlock()
	return orEmpty(slices.Clone(t.events))
}

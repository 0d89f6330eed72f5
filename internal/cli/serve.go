package cli

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/maka-mcp/maka-mcp/internal/approval"
	"github.com/maka-mcp/maka-mcp/internal/failure"
	"github.com/maka-mcp/maka-mcp/internal/gate"
	"github.com/maka-mcp/maka-mcp/internal/gateway"
	"github.com/maka-mcp/maka-mcp/internal/home"
	"github.com/maka-mcp/maka-mcp/internal/jsontree"
	"github.com/maka-mcp/maka-mcp/pkg/configstore"
)

func newServeCommand(a *app) *cobra.Command {
	var names []string
	var policy gateFlags
	cmd := &cobra.Command{
		Use:   "serve [--server ID...]",
		Short: "Be one MCP server, on stdio, that offers all of yours",
		Long: `Be one MCP server, on standard input and output, that offers the tools, prompts
and resources of every enabled server. An agent starts it; ` + "`export --gateway`" + ` writes
the entry. Edits of the config apply while it runs.`,
		Example: `  maka-mcp serve
  maka-mcp serve --server files wiki --mode ask --ledger calls.jsonl
  maka-mcp tools -- maka-mcp serve --server @demo`,
		Annotations: map[string]string{ownTimeout: "yes"},
		RunE: func(cmd *cobra.Command, more []string) error {
			if len(more) > 0 && len(names) == 0 {
				return failure.Usage("name servers with --server", "too many arguments")
			}
			return runServe(cmd.Context(), a, append(names, more...), policy.gate())
		},
	}
	cmd.Flags().StringArrayVar(&names, "server", nil, "offer only the server with this `id`, and any that follow")
	_ = cmd.RegisterFlagCompletionFunc("server", a.completeServers(-1, demoID))
	policy.register(cmd)
	return cmd
}

func runServe(ctx context.Context, a *app, names []string, policy *gate.Gate) error {
	a.stdinTaken, a.json = true, false // Both streams are the agent's.
	sel, err := a.selectServers(names, nil, &connectionFlags{cmd: &cobra.Command{}})
	if err != nil {
		return err
	}
	a.warnIfEmpty(sel.config)
	opts := gateway.Options{Manager: a.managerOptions(sel.config), Gate: policy, OnWarning: a.warn}
	if sel.config.Config != nil {
		if opts.Manager.Environment.Variables, err = gateway.Environment(sel.config.path); err != nil {
			return err
		}
	}
	policy.Loop = &gate.Loop{}
	if dir, err := home.Find(); err == nil { // Without a home, nobody could find a parked call.
		desk := &approval.Desk{Dir: dir.Sockets(), OnParked: func(p approval.Pending) {
			a.io.Notef("%s %s waits for approval: maka-mcp approvals allow %s", p.Server, p.Tool, p.ID)
		}}
		a.onClose(desk.Close)
		policy.Approve = desk.Approve
	}

	g := gateway.New(sel.servers, opts)
	a.onClose(g.Close)
	if sel.config.Config != nil {
		if err := a.followConfig(ctx, g, sel, names); err != nil {
			a.io.Warnf("edits of %s will not be noticed: %v", sel.config.path, err)
		}
	}
	if a.io.InIsTerminal() {
		a.io.Notef("waiting for an MCP client on standard input; `%s export --gateway --to CLIENT` connects one", a.self())
	}
	return g.Serve(ctx, a.io.In, a.io.Out)
}

// followConfig applies each valid edit of the config to the gateway.
func (a *app) followConfig(ctx context.Context, g *gateway.Gateway, first selection, names []string) error {
	if a.namedConfig() == "" {
		if err := errors.Join(prepareHome(), os.MkdirAll(first.config.dir(), 0o700)); err != nil {
			return err
		}
	}
	unconfigured := slices.DeleteFunc(slices.Clone(first.servers), func(s configstore.Server) bool { return first.config.Server(s.ID) != nil })
	hadServers := len(first.config.Servers) > 0
	return gateway.WatchFile(ctx, first.config.path, func() {
		if text, _ := os.ReadFile(first.config.path); jsontree.IsBlank(text) { // As in the middle of `generate > mcp.json`.
			if hadServers {
				a.io.Warnf("keeping the last good config: %s is empty or cannot be read", first.config.path)
			}
			return
		}
		config, err := a.loadConfig(names...)
		if err != nil {
			a.io.Warnf("keeping the last good config: %s", failure.From(err).Message)
			return
		}
		hadServers = len(config.Servers) > 0
		g.Reconcile(append(slices.DeleteFunc(config.Servers, func(s configstore.Server) bool {
			return len(names) > 0 && !slices.Contains(names, s.ID)
		}), unconfigured...))
	})
}

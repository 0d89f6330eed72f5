package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/maka-mcp/maka-mcp/pkg/configstore"
	"github.com/maka-mcp/maka-mcp/pkg/manager"
)

// newSwitchCommand returns enable or disable.
func newSwitchCommand(a *app, enable bool) *cobra.Command {
	verb, short := "disable", "Switch servers off, keeping their entries"
	if enable {
		verb, short = "enable", "Switch servers on"
	}
	return &cobra.Command{
		Use:               verb + " ID...",
		Short:             short,
		Example:           "  maka-mcp " + verb + " files wiki",
		Args:              words(1, -1),
		ValidArgsFunction: a.completeServers(-1),
		RunE:              func(cmd *cobra.Command, ids []string) error { return runSwitch(cmd.Context(), a, ids, verb, enable) },
	}
}

func runSwitch(ctx context.Context, a *app, ids []string, verb string, enable bool) error {
	report := struct {
		Enabled   bool     `json:"enabled"`
		Changed   []string `json:"changed"`
		Unchanged []string `json:"unchanged"`
	}{enable, []string{}, []string{}}
	err := a.changeServers(ctx, ids, func(_ *configstore.Config, server *configstore.Server) error {
		if enable && !server.Pending().IsZero() {
			return manager.CheckReady(*server)
		} else if server.Disabled == enable {
			server.Disabled, report.Changed = !enable, append(report.Changed, server.ID)
		} else {
			report.Unchanged = append(report.Unchanged, server.ID)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if a.json {
		return a.io.Out.JSON(report)
	}
	for _, id := range report.Changed {
		a.io.Notef("%sd %q", verb, id)
	}
	for _, id := range report.Unchanged {
		a.io.Notef("%q was already %sd", id, verb)
	}
	return nil
}

package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/maka-mcp/maka-mcp/pkg/configstore"
)

func newRemoveCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:               "remove ID...",
		Aliases:           []string{"rm"},
		Short:             "Remove servers from the config",
		Long:              "Remove servers from the config. If one of the ids is unknown, none is removed.",
		Example:           "  maka-mcp remove files wiki",
		Args:              words(1, -1),
		ValidArgsFunction: a.completeServers(-1),
		RunE:              func(cmd *cobra.Command, ids []string) error { return runRemove(cmd.Context(), a, unique(ids)) },
	}
}

func runRemove(ctx context.Context, a *app, ids []string) error {
	err := a.changeServers(ctx, ids, func(config *configstore.Config, server *configstore.Server) error {
		config.Remove(server.ID)
		return nil
	})
	if err != nil {
		return err
	}
	if a.json {
		return a.io.Out.JSON(struct {
			Removed []string `json:"removed"`
		}{ids})
	}
	for _, id := range ids {
		a.io.Notef("removed %q", id)
	}
	return nil
}

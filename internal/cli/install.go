package cli

import (
	"cmp"
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/maka-mcp/maka-mcp/internal/failure"
	"github.com/maka-mcp/maka-mcp/pkg/catalog"
	"github.com/maka-mcp/maka-mcp/pkg/configstore"
	"github.com/maka-mcp/maka-mcp/pkg/manager"
)

type installOptions struct {
	installerFlags
	as, via, protocol string
}

func newInstallCommand(a *app) *cobra.Command {
	var o installOptions
	cmd := &cobra.Command{
		Use:   "install {ID | server.json} [--set KEY=VALUE...]",
		Short: "Install a server from the catalog, or from a server.json",
		Long: `Write a server's entry from a template, and connect to it. If that fails or is interrupted,
the change is undone. A terminal is asked for what is missing; otherwise the entry is written
disabled, until setup or login completes it. Secrets go to the secret store.`,
		Example: `  maka-mcp install memory
  maka-mcp install filesystem --as notes --set directory=~/notes
  maka-mcp install slack --set SLACK_TEAM_ID=T0123 --set SLACK_BOT_TOKEN@=token.txt
  maka-mcp install ./server.json --via oci`,
		Args:              words(1, 1),
		ValidArgsFunction: a.completeEntries,
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("as") && o.as == "" {
				return failure.Usage("", "--as is empty")
			}
			return runInstall(cmd.Context(), a, &o, args[0])
		},
	}
	o.registerWithValues(cmd)
	cmd.Flags().StringVar(&o.as, "as", "", "the server's `id` in the config")
	choiceFlag(cmd, &o.via, "via", "which way of a server.json to use", "npm", "pypi", "oci", "remote")
	choiceFlag(cmd, &o.protocol, "protocol", "the era to speak, if not the template's", string(configstore.ProtocolLegacy), string(configstore.ProtocolAuto), string(configstore.Protocol20260728))
	return cmd
}

// entryToInstall takes a name for a file only if it cannot be an id, so that the current folder has no say.
func (a *app) entryToInstall(ctx context.Context, name, via string) (catalog.Entry, error) {
	entry, unknown := catalog.Find(a.catalogEntries(), name)
	if unknown == nil && via != "" {
		return entry, failure.Usage("", "--via is for a server.json")
	} else if _, err := os.Stat(name); unknown == nil || name != "-" && !strings.Contains(name, ".") && (err != nil || !strings.ContainsAny(name, `/\`)) {
		return entry, unknown
	}
	data, err := a.readConfigInput(ctx, name)
	if err != nil {
		return entry, err
	}
	if entry, err = catalog.ReadServerJSON(data, via); err != nil {
		return entry, failure.New(manager.CodeConfigInvalid, "`maka-mcp add` takes any command or URL, and `maka-mcp import` another client's config", "%s cannot be installed: %v", inputName(name), err)
	}
	return entry, nil
}

func runInstall(ctx context.Context, a *app, o *installOptions, name string) error {
	entry, err := a.entryToInstall(ctx, name, o.via)
	if err != nil {
		return err
	}
	opts, err := o.options(ctx, a, cmp.Or(o.as, entry.ID))
	if err != nil {
		return err
	} else if opts.Protocol = configstore.Protocol(o.protocol); isUnconfigured(opts.ID) {
		return failure.Usage("give it another with --as", "%q cannot be an id", opts.ID)
	}
	return a.installAndSignIn(ctx, &o.installerFlags, "install", opts, func(in *catalog.Installer) (*catalog.Result, error) { return in.Install(ctx, entry, opts) })
}

func newSetupCommand(a *app) *cobra.Command {
	var flags installerFlags
	cmd := &cobra.Command{
		Use:   "setup ID [--set KEY=VALUE...]",
		Short: "Give an installed server what it lacks, or other values",
		Long:  "Give an installed server what it lacks, or other values. Once it lacks nothing, it is enabled and connected.",
		Example: `  maka-mcp setup slack
  maka-mcp setup figma --set 'FIGMA_API_KEY=${env:FIGMA_API_KEY}'`,
		Args:              words(1, 1),
		ValidArgsFunction: a.completeServers(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			opts, err := flags.options(ctx, a, args[0])
			if err != nil {
				return err
			}
			return a.installAndSignIn(ctx, &flags, "setup", opts, func(in *catalog.Installer) (*catalog.Result, error) { return in.Setup(ctx, opts) })
		},
	}
	flags.registerWithValues(cmd)
	return cmd
}

// installAndSignIn follows a transaction with the sign-in that its entry waits for, if a person wants that now.
func (a *app) installAndSignIn(ctx context.Context, f *installerFlags, action string, opts catalog.Options, run func(*catalog.Installer) (*catalog.Result, error)) error {
	r, err := a.transact(ctx, f, action, opts.ID, run)
	if err != nil {
		return err
	}
	if r.State == manager.StateNeedsAuth && !f.noTest && a.canPrompt() && a.confirm(ctx, "It needs a sign-in. Open a browser now?") {
		sel, err := a.selectServers([]string{r.ID}, nil, noFlags())
		if err != nil {
			return err
		} else if _, r.ToolCount, err = a.signIn(ctx, sel); err != nil {
			return err
		}
		r.State, r.Changed = manager.StateConnected, true
		r.Next = a.nextAfter(r.Result)
	}
	if a.json {
		return a.io.Out.JSON(r)
	}
	a.noteInstalled(r)
	return nil
}

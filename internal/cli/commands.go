package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

type command struct {
	name, group string
	build       func(*app) *cobra.Command
}

func commands() []command {
	const (
		use     = "Use servers:"
		serve   = "Serve an agent:"
		signIn  = "Sign in:"
		install = "Find and install servers:"
		manage  = "Manage the config:"
		files   = "Work with config files:"
	)
	connects := func(build func(*app) *cobra.Command) func(*app) *cobra.Command {
		return func(a *app) *cobra.Command {
			cmd := build(a)
			a.auth.addFlags(cmd.PersistentFlags())
			return cmd
		}
	}
	turn := func(on bool) func(*app) *cobra.Command {
		return func(a *app) *cobra.Command { return newSwitchCommand(a, on) }
	}
	return []command{
		{"call", use, connects(newCallCommand)}, {"tools", use, connects(newToolsCommand)}, {"test", use, connects(newTestCommand)},
		{"lock", use, connects(newLockCommand)}, {"watch", use, connects(newWatchCommand)}, {"resources", use, connects(newResourcesCommand)},
		{"prompts", use, connects(newPromptsCommand)}, {"complete", use, connects(newCompleteCommand)},
		{"serve", serve, connects(newServeCommand)}, {"daemon", serve, newDaemonCommand}, {"view", serve, newViewCommand},
		{"approvals", serve, newApprovalsCommand}, {"history", serve, newHistoryCommand},
		{"login", signIn, newLoginCommand}, {"logout", signIn, newLogoutCommand}, {"secret", signIn, newSecretCommand},
		{"catalog", install, newCatalogCommand}, {"install", install, newInstallCommand}, {"setup", install, newSetupCommand},
		{"upgrade", install, newUpgradeCommand}, {"plugin", install, newPluginCommand},
		{"add", manage, newAddCommand}, {"edit", manage, newEditCommand}, {"get", manage, newGetCommand}, {"list", manage, newListCommand},
		{"remove", manage, newRemoveCommand}, {"enable", manage, turn(true)}, {"disable", manage, turn(false)},
		{"validate", files, newValidateCommand}, {"migrate", files, newMigrateCommand}, {"import", files, newImportCommand},
		{"export", files, newExportCommand}, {"schema", files, newSchemaCommand},
		{"version", "", newVersionCommand}, {demoCommand, "", func(*app) *cobra.Command { return newDemoCommand() }},
		{"", "", newCompletionCommand}, // It needs all the others.
	}
}

// addCommands adds only the named command if there is one, since building them all takes a millisecond.
func addCommands(a *app, root *cobra.Command, named string) {
	all := commands()
	if i := slices.IndexFunc(all, func(c command) bool { return c.name == named }); i >= 0 && named != "" {
		all = all[i : i+1]
	}
	for _, c := range all {
		if c.group != "" && !root.ContainsGroup(c.group) {
			root.AddGroup(&cobra.Group{ID: c.group, Title: c.group})
		}
		cmd := c.build(a)
		cmd.GroupID = c.group
		root.AddCommand(cmd)
	}
}

// commandNamed returns the first word after the global flags, or "".
func commandNamed(root *cobra.Command, args []string) string {
	if slices.Equal(args, []string{"--version"}) {
		return "version"
	}
	for i := 0; i < len(args); i++ {
		name, _, joined := strings.Cut(strings.TrimPrefix(args[i], "--"), "=")
		if flag := root.PersistentFlags().Lookup(name); flag == nil || !strings.HasPrefix(args[i], "--") {
			return args[i]
		} else if !joined && flag.NoOptDefVal == "" {
			i++
		}
	}
	return ""
}

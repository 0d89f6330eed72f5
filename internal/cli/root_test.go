package cli

import (
	"os"
	"testing"

	"github.com/spf13/cobra"

	"github.com/maka-mcp/maka-mcp/internal/ui"
)

func allCommands(cmd *cobra.Command) []*cobra.Command {
	commands := []*cobra.Command{cmd}
	for _, sub := range cmd.Commands() {
		if !sub.Hidden {
			commands = append(commands, allCommands(sub)...)
		}
	}
	return commands
}

func TestEveryCommandHasExamples(t *testing.T) {
	for _, cmd := range allCommands(newRootCommand(newApp(ui.New(os.Stdin, os.Stdout, os.Stderr)))) {
		if cmd.Example == "" || cmd.Short == "" {
			t.Errorf("%q lacks a summary or examples", cmd.CommandPath())
		}
	}
}

package cli

import (
	"github.com/spf13/cobra"

	"github.com/maka-mcp/maka-mcp/internal/failure"
)

// A serverFlag is --server, which also takes the words that follow it.
type serverFlag struct{ ids []string }

func (f *serverFlag) register(cmd *cobra.Command, complete cobra.CompletionFunc) {
	cmd.Flags().StringArrayVar(&f.ids, "server", nil, "offer only the server with this `id`, and any that follow")
	_ = cmd.RegisterFlagCompletionFunc("server", complete)
}

// with returns its ids and the command's remaining words.
func (f *serverFlag) with(more []string) ([]string, error) {
	if len(more) > 0 && len(f.ids) == 0 {
		return nil, failure.Usage("name servers with --server", "too many arguments")
	}
	return append(f.ids, more...), nil
}

package cli

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/maka-mcp/maka-mcp/internal/failure"
	"github.com/maka-mcp/maka-mcp/internal/pool"
	"github.com/maka-mcp/maka-mcp/pkg/manager"
)

func newResourcesCommand(a *app) *cobra.Command {
	row := func(uri string) func(json.RawMessage) []string {
		return func(item json.RawMessage) []string {
			return []string{textOf(item, uri), textOf(item, "name"), textOf(item, "mimeType")}
		}
	}
	return parentCommand("resources", "List, read and watch a server's resources",
		a.onOneServer(&cobra.Command{Use: "list SERVER", Short: "List a server's resources", Example: "  maka-mcp resources list @demo"}, 0, 0,
			a.listing(listKind{"resources", pool.Holder.Resources, []string{"URI", "NAME", "TYPE"}, row("uri")})),
		a.onOneServer(&cobra.Command{Use: "templates SERVER", Short: "List a server's resource templates", Example: "  maka-mcp resources templates @demo"}, 0, 0,
			a.listing(listKind{"resourceTemplates", pool.Holder.ResourceTemplates, []string{"TEMPLATE", "NAME", "TYPE"}, row("uriTemplate")})),
		newReadCommand(a),
		a.onOneServer(&cobra.Command{
			Use: "watch SERVER URI", Short: "Show each update of a resource, until interrupted", Example: "  maka-mcp resources watch logs file:///var/log/app.log",
		}, 1, 1, a.watchResource),
	)
}

func (a *app) watchResource(ctx context.Context, m pool.Holder, id string, words []string) error {
	ctx, emit := a.eventStream(ctx, id)
	err := m.WatchResource(ctx, id, words[0], manager.ResourceWatch{
		OnSubscribed: func() { emit(watchEvent{Event: "subscribed", URI: words[0]}) },
		OnUpdated:    func(uri string) { emit(watchEvent{Event: "updated", URI: uri}) },
	})
	return errors.Join(a.io.Out.Failure(), err)
}

type readOptions struct {
	input           inputFlags
	output, saveDir string
}

func newReadCommand(a *app) *cobra.Command {
	var o readOptions
	cmd := &cobra.Command{
		Use:   "read SERVER URI",
		Short: "Print a resource",
		Long:  "Print a resource. Binary content goes to a pipe or a file, and never to a terminal.",
		Example: `  maka-mcp resources read @demo demo://note
  maka-mcp resources read shots screen://main --output screen.png`,
	}
	o.input.register(cmd)
	cmd.Flags().StringVarP(&o.output, "output", "o", "", "write the content to this `file`")
	cmd.Flags().StringVar(&o.saveDir, "save-dir", "", "write each of its contents into this `folder`")
	cmd.MarkFlagsMutuallyExclusive("output", "save-dir")
	return a.onOneServer(cmd, 1, 1, func(ctx context.Context, m pool.Holder, id string, words []string) error {
		saver, err := newSaver(o.saveDir)
		if err != nil {
			return err
		}
		opts, answers, err := o.input.callOptions(ctx, a, true)
		if err != nil {
			return err
		}
		resource, err := m.ReadResource(ctx, id, words[0], opts)
		if a.io.Idle(); err != nil {
			return err
		}
		a.warnUnused(answers)
		return o.show(a, resource, saver)
	})
}

func (o *readOptions) show(a *app, resource *manager.Resource, saver *saver) error {
	contents := resource.Contents()
	paths, err := saver.save(contents)
	if o.output == "-" {
		o.output = ""
	} else if o.output != "" {
		paths, err = []string{o.output}, writeOnly(o.output, contents)
	}
	if err != nil {
		return err
	}
	switch a.noteSaved(paths); {
	case a.json:
		return a.io.Out.JSON(resource.Raw)
	case saver != nil || o.output != "":
		return nil
	}
	// Bytes can go to a pipe only where nothing else would run into them.
	if slices.ContainsFunc(contents, func(c manager.Content) bool { return c.Data != "" }) && !a.io.Out.IsTerminal() {
		data, err := onlyContent(contents)
		_, _ = a.io.Out.Write(data)
		return err
	}
	for i := range contents {
		if contents[i].Data == "" {
			contents[i].Type = "text"
		} else {
			a.warn(manager.Warning{Message: "binary content is not printed: save it with --output or --save-dir"})
		}
	}
	return a.printContent(contents, paths, nil)
}

func onlyContent(contents []manager.Content) ([]byte, error) {
	if len(contents) != 1 {
		e := failure.New(failure.CodeStorage, "use --save-dir or --json", "the resource has %d contents, which cannot go into one file or pipe", len(contents))
		e.Sent = true
		return nil, e
	}
	return bytesOf(contents[0])
}

func writeOnly(path string, contents []manager.Content) error {
	data, err := onlyContent(contents)
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}

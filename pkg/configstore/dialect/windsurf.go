package dialect

func windsurf() *client {
	return &client{
		name:      "windsurf",
		homeFiles: []string{".codeium/windsurf/mcp_config.json"},
		serversAt: [][]string{{"mcpServers"}},
		fields:    []string{"command", "args", "env", "serverUrl", "url", "headers", "disabled", "disabledTools"},
		variables: envColon,
		write: func(w *entryWriter) {
			w.field("url", "serverUrl")
			w.common()
			w.filter("deny", "disabledTools")
		},
	}
}

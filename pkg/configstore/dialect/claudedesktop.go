package dialect

// claudeDesktop starts commands only, and expands nothing.
func claudeDesktop() *client {
	return &client{
		name:        "claude-desktop",
		configFiles: []string{"Claude/claude_desktop_config.json"},
		serversAt:   [][]string{{"mcpServers"}},
		fields:      []string{"command", "args", "env"},
		write:       func(w *entryWriter) { w.common() },
	}
}

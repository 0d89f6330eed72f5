package dialect

func cursor() *client {
	return &client{
		name:         "cursor",
		projectFiles: []string{".cursor/mcp.json"},
		homeFiles:    []string{".cursor/mcp.json"},
		serversAt:    [][]string{{"mcpServers"}},
		fields:       []string{"type", "command", "args", "env", "envFile", "url", "headers", "auth"},
		variables:    envColon | workspace,
		oauthFields:  map[string]string{"clientId": "CLIENT_ID", "clientSecret": "CLIENT_SECRET", "scopes": "scopes"},
		write:        func(w *entryWriter) { w.common() },
	}
}

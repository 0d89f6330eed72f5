package gateway

import (
	"context"
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func (g *Gateway) info() *mcp.Implementation {
	return &mcp.Implementation{Name: "maka-mcp", Version: g.opts.Version}
}

// leaveToSDK passes on a handshake, a ping, a subscription, a notification, or a request that is to be refused.
func (s *session) leaveToSDK(r *request) {
	s.connect.Do(func() { s.connectSDK(r) })
	select {
	case s.agent.incoming <- r.Request:
	case <-s.life.Done():
	}
}

func (s *session) connectSDK(first *request) {
	opts := &mcp.ServerOptions{
		Capabilities: &mcp.ServerCapabilities{
			Tools: &mcp.ToolCapabilities{ListChanged: true}, Prompts: &mcp.PromptCapabilities{ListChanged: true},
			Resources: &mcp.ResourceCapabilities{ListChanged: true, Subscribe: true}, Completions: &mcp.CompletionCapabilities{},
		},
		SubscribeHandler: s.subscribe, UnsubscribeHandler: s.unsubscribe,
	}
	if s.direct != "" && first.IsCall() {
		ctx, cancel := context.WithTimeout(s.life, holdBack)
		defer cancel()
		status, _ := s.statusOf(ctx, s.direct) // If it is down, the next request says why.
		opts.Instructions = s.opts.Pool.Scrub(status.Instructions)
	}
	s.server = mcp.NewServer(s.info(), opts)
	connection, _ := s.server.Connect(s.life, s.agent, nil) // Only the transport could fail, and ours does not.
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listeners[s] = true
	context.AfterFunc(s.life, func() {
		_ = connection.Close() // However the client left, it has left.
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.listeners, s)
	})
}

// notifyChange replaces an entry that is never listed, which is the one way to have the SDK notify.
func (s *session) notifyChange(what change) {
	for client := range s.server.Sessions() {
		if client.InitializeParams() == nil { // Its era is not known yet.
			return
		}
	}
	if what.tools {
		s.server.AddTool(&mcp.Tool{Name: "unlisted", InputSchema: json.RawMessage(`{"type":"object"}`)}, nil)
	}
	if what.prompts {
		s.server.AddPrompt(&mcp.Prompt{Name: "unlisted"}, nil)
	}
	if what.resources {
		s.server.AddResource(&mcp.Resource{Name: "unlisted", URI: "unlisted:"}, nil)
	}
}

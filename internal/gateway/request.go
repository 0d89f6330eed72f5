package gateway

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/maka-mcp/maka-mcp/internal/jsontree"
	"github.com/maka-mcp/maka-mcp/internal/wire"
	"github.com/maka-mcp/maka-mcp/pkg/manager"
)

// A request is what a client asked, as it wrote it.
type request struct {
	method string
	params json.RawMessage
	modern bool
	// capabilities came with it, or in the legacy era with initialize.
	capabilities json.RawMessage
}

func newRequest(method string, params, initialize json.RawMessage) *request {
	meta := jsontree.Member(params, "_meta")
	if jsontree.StringOf(jsontree.Member(meta, mcp.MetaKeyProtocolVersion)) >= wire.Modern {
		return &request{method, params, true, jsontree.Member(meta, mcp.MetaKeyClientCapabilities)}
	}
	return &request{method, params, false, jsontree.Member(initialize, "capabilities")}
}

// request returns what the client wrote, or nil if it has withdrawn it.
func (a *agent) request(method string, req mcp.Request) *request {
	a.mu.Lock()
	written, initialize := a.unanswered[idOf(req)], a.initialize
	a.mu.Unlock()
	if written == nil {
		return nil
	}
	return newRequest(method, written.Params, initialize)
}

func idOf(req mcp.Request) (id jsonrpc.ID) {
	switch req := req.(type) {
	case *mcp.ListToolsRequest:
		id = req.ID
	case *mcp.CallToolRequest:
		id = req.ID
	case *mcp.ListPromptsRequest:
		id = req.ID
	case *mcp.GetPromptRequest:
		id = req.ID
	case *mcp.ListResourcesRequest:
		id = req.ID
	case *mcp.ListResourceTemplatesRequest:
		id = req.ID
	case *mcp.ReadResourceRequest:
		id = req.ID
	case *mcp.CompleteRequest:
		id = req.ID
	}
	return id
}

func (r *request) text(key string) string { return jsontree.StringOf(jsontree.Member(r.params, key)) }

// subject is the same for a request and its retries.
func (r *request) subject() string { return r.method + " " + cmp.Or(r.text("name"), r.text("uri")) }

// meta is the _meta to send on.
func (r *request) meta() json.RawMessage {
	meta := parse(jsontree.Member(r.params, "_meta"))
	meta.Set(mcp.MetaKeyClientCapabilities, parse(r.capabilities))
	return meta.JSON()
}

// canAnswer returns why a server's question may not be put to this client.
func (r *request) canAnswer(q manager.InputRequest) error {
	needed := map[string]string{"elicitation/create": "elicitation", "sampling/createMessage": "sampling", "roots/list": "roots"}[q.Method]
	declared := parse(r.capabilities).Get(needed)
	if declared != nil && needed == "elicitation" {
		mode := cmp.Or(jsontree.StringOf(jsontree.Member(q.Params, "mode")), "form")
		if mode != "form" || declared.Get("url") != nil { // Naming no mode means forms.
			declared = declared.Get(mode)
		}
	}
	if needed == "" || declared == nil {
		return fmt.Errorf("the client does not support this %s", q.Method)
	}
	return nil
}

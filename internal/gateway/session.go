package gateway

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/maka-mcp/maka-mcp/internal/failure"
	"github.com/maka-mcp/maka-mcp/internal/jsontree"
	"github.com/maka-mcp/maka-mcp/pkg/project"
)

// A session is one client's use of the gateway. The SDK sees to the handshakes,
// cancellation and subscriptions; what carries a server's JSON is answered here.
type session struct {
	*Gateway
	life   context.Context
	agent  *agent
	server *mcp.Server
	info   *mcp.Implementation

	prompts       atomic.Pointer[map[string]project.Tool] // by projected name
	suspended     sync.Map                                // by ticket
	strays        sync.Map                                // of channels of questions, by server
	subscriptions sync.Map                                // of cancel functions, by URI
	working       sync.WaitGroup
}

// Serve answers one client, a message a line, until it leaves or ctx ends.
func (g *Gateway) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	life, end := context.WithCancel(ctx)
	defer end()
	s := &session{Gateway: g, life: life, agent: newAgent(in, out, end), info: &mcp.Implementation{Name: "maka-mcp", Version: g.opts.Manager.ClientVersion}}
	s.server = mcp.NewServer(s.info, &mcp.ServerOptions{
		Capabilities: &mcp.ServerCapabilities{
			Tools: &mcp.ToolCapabilities{ListChanged: true}, Prompts: &mcp.PromptCapabilities{ListChanged: true},
			Resources: &mcp.ResourceCapabilities{ListChanged: true, Subscribe: true}, Completions: &mcp.CompletionCapabilities{},
		},
		SubscribeHandler: s.subscribe, UnsubscribeHandler: s.unsubscribe,
	})
	s.server.AddReceivingMiddleware(s.intercept)
	g.mu.Lock()
	g.announce = s.notifyChange
	g.mu.Unlock()

	defer context.AfterFunc(life, func() { _ = s.agent.Close() })()
	connection, err := s.server.Connect(ctx, s.agent, nil)
	if err != nil {
		return err
	}
	_ = connection.Wait() // However the client left, it has left.
	end()
	s.working.Wait()
	return ctx.Err()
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

type handler struct {
	answer func(context.Context, *request) (*jsontree.Node, error)
	// cacheable results must say, in the modern era, for how long.
	cacheable bool
}

func (s *session) intercept(next mcp.MethodHandler) mcp.MethodHandler {
	handlers := map[string]handler{
		"tools/list": {s.listTools, true}, "tools/call": {s.callTool, false},
		"prompts/list": {s.listPrompts, true}, "prompts/get": {s.getPrompt, false},
		"resources/list": {s.listResources, true}, "resources/templates/list": {s.listTemplates, true},
		"resources/read": {s.readResource, true}, "completion/complete": {s.complete, false},
	}
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		h, ours := handlers[method]
		if !ours {
			return next(ctx, method, req)
		}
		r := s.agent.request(method, req)
		if r == nil {
			return nil, context.Canceled
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(s.life, cancel)()
		result, err := h.answer(ctx, r)
		if err != nil {
			return nil, s.agent.fail(req, s.rpcError(err))
		}
		s.dress(result, r.modern, h.cacheable)
		return &rawResult{body: bytes.ToValidUTF8(result.JSON(), []byte("\uFFFD"))}, nil
	}
}

// dress gives a result the members that the client's era asks for, in place of a server's own.
func (s *session) dress(result *jsontree.Node, modern, cacheable bool) {
	meta := result.Get("_meta")
	if meta.Kind() == jsontree.Object {
		meta.Delete(mcp.MetaKeyServerInfo)
	}
	if !modern {
		for _, key := range []string{"resultType", "ttlMs", "cacheScope"} {
			result.Delete(key)
		}
		return
	}
	if meta.Kind() != jsontree.Object {
		meta = result.Set("_meta", jsontree.NewObject())
	}
	info, _ := jsontree.From(s.info) // Strings always encode.
	meta.Set(mcp.MetaKeyServerInfo, info)
	if result.Get("resultType").Text() == "input_required" {
		return
	}
	if result.Set("resultType", jsontree.NewString("complete")); cacheable {
		result.Set("ttlMs", jsontree.NewNumber("0"))
		result.Set("cacheScope", jsontree.NewString("private"))
	}
}

// rpcError keeps a server's own code and data.
func (s *session) rpcError(err error) error {
	if ours, ok := errors.AsType[*jsonrpc.Error](err); ok {
		return ours
	}
	e := failure.From(err)
	if e.RPC == nil {
		return &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: explain(e)}
	}
	passed := &jsonrpc.Error{Code: e.RPC.Code, Message: strings.ToValidUTF8(e.RPC.Message, "\uFFFD")}
	if data, err := jsontree.Parse(e.RPC.Data); err == nil {
		data.Rewrite(s.manager.Scrub)
		passed.Data = data.JSON()
	}
	return passed
}

func invalidParams(format string, args ...any) error {
	return &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: fmt.Sprintf(format, args...)}
}

type rawResult struct {
	mcp.ResultBase
	body json.RawMessage
}

func (r *rawResult) MarshalJSON() ([]byte, error) { return r.body, nil }

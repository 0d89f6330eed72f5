package gateway

import (
	"context"
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/maka-mcp/maka-mcp/internal/pool"
	"github.com/maka-mcp/maka-mcp/pkg/manager"
	"github.com/maka-mcp/maka-mcp/pkg/project"
)

func (s *session) listPrompts(ctx context.Context, _ *request) (json.RawMessage, error) {
	return s.list(ctx, promptList, func() []item { return s.gatherPrompts(ctx) })
}

func (s *session) gatherPrompts(ctx context.Context) []item {
	items, names := s.gather(ctx, promptList), map[string]project.Tool{}
	for _, it := range items {
		names[it.name] = project.Tool{Server: it.server, Name: it.Get("name").Text()}
	}
	s.prompts.Store(&names)
	return items
}

// findPrompt reads a name as the last listing meant it.
func (s *session) findPrompt(ctx context.Context, name string) (project.Tool, error) {
	if s.direct != "" {
		return project.Tool{Server: s.direct, Name: name}, nil
	} else if names := s.prompts.Load(); names == nil || (*names)[name].Server == "" {
		s.gatherPrompts(ctx)
	}
	if prompt, found := (*s.prompts.Load())[name]; found {
		return prompt, nil
	}
	return project.Tool{}, invalidParams("no prompt is named %q", name)
}

func (s *session) getPrompt(ctx context.Context, r *request) (json.RawMessage, error) {
	prompt, err := s.findPrompt(ctx, r.text("name"))
	if err != nil {
		return nil, err
	}
	var arguments map[string]string
	if given := r.params["arguments"]; given != nil && json.Unmarshal(given, &arguments) != nil {
		return nil, invalidParams("the arguments of a prompt are an object of strings")
	}
	return s.relay(ctx, r, prompt.Server, func(ctx context.Context, h pool.Holder, opts manager.CallOptions) (json.RawMessage, error) {
		result, err := h.GetPrompt(ctx, prompt.Server, prompt.Name, arguments, opts)
		if err != nil {
			return nil, err
		}
		return s.passOn(result.Raw, nil)
	})
}

func (s *session) complete(ctx context.Context, r *request) (json.RawMessage, error) {
	var params mcp.CompleteParams
	if err := json.Unmarshal(r.params.JSON(), &params); err != nil || params.Ref == nil {
		return nil, invalidParams("the request names nothing to complete")
	}
	completion := manager.Completion{Argument: params.Argument.Name, Prefix: params.Argument.Value}
	if params.Context != nil {
		completion.Context = params.Context.Arguments
	}
	var server string
	var err error
	if params.Ref.Name != "" {
		var prompt project.Tool
		prompt, err = s.findPrompt(ctx, params.Ref.Name)
		server, completion.Prompt = prompt.Server, prompt.Name
	} else {
		server, completion.Template, err = s.findResource(ctx, params.Ref.URI)
	}
	if err != nil {
		return nil, err
	}
	result, err := using(ctx, s.Gateway, server, func(h pool.Holder) (json.RawMessage, error) { return h.Complete(ctx, server, completion) })
	if err != nil {
		return nil, err
	}
	return s.passOn(result, nil)
}

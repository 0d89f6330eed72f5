package gateway

import (
	"context"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/maka-mcp/maka-mcp/internal/jsontree"
	"github.com/maka-mcp/maka-mcp/pkg/manager"
)

func (s *session) listResources(ctx context.Context, _ *request) (*jsontree.Node, error) {
	return s.listing("resources", qualifyAll(s.gather(ctx, resourceList), "uri")), nil
}

func (s *session) listTemplates(ctx context.Context, _ *request) (*jsontree.Node, error) {
	return s.listing("resourceTemplates", qualifyAll(s.gather(ctx, templateList), "uriTemplate")), nil
}

func qualifyAll(items []item, key string) []item {
	items = slices.DeleteFunc(items, func(it item) bool { return it.Get(key).Text() == "" })
	for _, it := range items {
		if uri := it.Get(key).Text(); !isApp(uri) {
			it.Set(key, jsontree.NewString(qualify(it.server, uri)))
		}
	}
	return items
}

func (s *session) readResource(ctx context.Context, r *request) (*jsontree.Node, error) {
	asked := r.text("uri")
	server, uri, err := s.findResource(ctx, asked)
	if err != nil {
		return nil, err
	}
	return s.relay(ctx, r, server, func(ctx context.Context, opts manager.CallOptions) (*jsontree.Node, error) {
		resource, err := s.manager.ReadResource(ctx, server, uri, opts)
		if err != nil {
			return nil, err
		}
		result, err := s.scrubbed(resource.Raw)
		for _, content := range result.Get("contents").Items() {
			if own := content.Get("uri"); own != nil && asked != uri {
				own.Become(jsontree.NewString(qualify(server, own.Text())))
			}
		}
		return result, err
	})
}

// subscribe returns once the server has agreed. The subscription is renewed on each later connection.
func (s *session) subscribe(ctx context.Context, req *mcp.SubscribeRequest) error {
	asked := req.Params.URI
	server, uri, err := s.findResource(ctx, asked)
	if err != nil {
		return err
	}
	life, stop := context.WithCancel(s.life)
	if previous, replaced := s.subscriptions.Swap(asked, stop); replaced {
		defer previous.(context.CancelFunc)()
	}
	updated := func(string) {
		_ = s.server.ResourceUpdated(life, &mcp.ResourceUpdatedNotificationParams{URI: asked}) // A client that has left needs no news.
	}
	outcome, agreed := make(chan error, 1), false
	go keepTrying(life, func() {
		err := s.manager.WatchResource(life, server, uri, manager.ResourceWatch{OnUpdated: updated, OnSubscribed: func() {
			if agreed {
				updated(uri) // It may have been, in between.
			} else {
				agreed = true
				outcome <- nil
			}
		}})
		if !agreed {
			stop()
			outcome <- err
		}
	})
	if err := <-outcome; err != nil {
		return s.rpcError(err)
	}
	return nil
}

func (s *session) unsubscribe(_ context.Context, req *mcp.UnsubscribeRequest) error {
	if stop, found := s.subscriptions.LoadAndDelete(req.Params.URI); found {
		stop.(context.CancelFunc)()
	}
	return nil
}

// Package router picks a destination by its URL, and owns the connections to all of them.
package router

import (
	"context"

	"latlng/internal/destination"
	"latlng/internal/destination/http"
)

// A Router is safe for concurrent use.
type Router struct {
	config   destination.Config
	webhooks *http.Client
}

// New returns a Router with no connection and no goroutine.
func New(c destination.Config) *Router {
	r := &Router{config: c}
	r.webhooks = http.New(&r.config, r.closeIdle)
	return r
}

// Send fills in one result for each message. It returns by the request's deadline, or when the
// context ends. The request must be within the endpoint's limits, and the endpoint not a stream.
func (r *Router) Send(ctx context.Context, e *Endpoint, request *destination.Request, results []destination.Result) {
	destination.Fill(results[:len(request.Messages)], r.webhooks.Send(ctx, e.webhook, request))
}

func (r *Router) closeIdle() { r.webhooks.CloseIdle() }

// Close closes the idle connections, and those in use as their requests end.
func (r *Router) Close() { r.webhooks.Close() }

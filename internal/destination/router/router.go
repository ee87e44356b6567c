// Package router picks a destination by its URL, and owns the connections to all of them.
//
// All hooks with the same broker URL share one connection, which opens at its first request and
// closes when it is idle. A scheme that is not in use has no connection and no goroutine.
package router

import (
	"context"
	"net"
	"net/url"
	"sync"
	"time"

	"latlng/internal/destination"
	"latlng/internal/destination/http"
	"latlng/internal/destination/local"
)

// idleTime is how long a broker's connection is kept after its last request.
const idleTime = 30 * time.Second

// A Router is safe for concurrent use.
type Router struct {
	config   destination.Config
	webhooks *http.Client
	running  sync.WaitGroup // a goroutine for each connection

	mu       sync.Mutex
	sessions map[sessionKey]*session // nil once the router is closed
}

type sessionKey struct {
	url        string
	restricted bool
}

// A session is a broker that is in use, or was lately. The router's mutex guards it.
type session struct {
	broker  destination.Broker
	current *connection
	users   int         // requests under way
	expiry  *time.Timer // pending when there are none
}

// New returns a Router with no connection and no goroutine.
func New(c destination.Config) *Router {
	r := &Router{config: c, sessions: map[sessionKey]*session{}}
	r.webhooks = http.New(&r.config, r.closeIdle)
	return r
}

// Send fills in one result for each message. It returns by the request's deadline, or when the
// context ends. The request must be within the endpoint's limits, and the endpoint not a stream.
func (r *Router) Send(ctx context.Context, e *Endpoint, request *destination.Request, results []destination.Result) {
	results = results[:len(request.Messages)]
	switch {
	case e.webhook != nil:
		destination.Fill(results, r.webhooks.Send(ctx, e.webhook, request))
	case ctx.Err() != nil:
		destination.Fill(results, destination.Failure(destination.Unreachable, ctx.Err()))
	case e.channel != "":
		destination.Fill(results, local.Send(&r.config, e.channel, request))
	default:
		s, c, err := r.acquire(sessionKey{e.broker, request.Restricted})
		if err != nil {
			destination.Fill(results, destination.Failure(destination.Unreachable, err))
			return
		}
		defer r.release(s)
		ctx, cancel := context.WithDeadline(ctx, request.Deadline)
		defer cancel()
		c.send(ctx, request, results)
	}
}

// acquire returns a URL's session and its connection, which may still be opening.
func (r *Router) acquire(key sessionKey) (*session, *connection, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.sessions == nil {
		return nil, nil, net.ErrClosed
	}
	s := r.sessions[key]
	if s == nil {
		u, _ := url.Parse(key.url) // Parse has checked it
		broker, err := parseBroker(u, key.restricted)
		if err != nil {
			return nil, nil, err
		}
		s = &session{broker: broker}
		s.expiry = time.AfterFunc(idleTime, func() { r.expire(key, s) })
		r.sessions[key] = s
	}
	if s.current == nil || s.current.broken() {
		c := newConnection(destination.Dialer{Config: &r.config, Restricted: key.restricted, CloseIdle: r.closeIdle}, s.broker)
		s.current = c
		r.running.Go(c.run)
	}
	s.users++
	return s, s.current, nil
}

func (r *Router) release(s *session) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if s.users--; s.users == 0 && r.sessions != nil {
		s.expiry.Reset(idleTime)
	}
}

func (r *Router) expire(key sessionKey, s *session) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if s.users == 0 && r.sessions[key] == s {
		delete(r.sessions, key)
		s.current.retire()
	}
}

// closeIdle frees the sockets that nothing is using, before it returns.
func (r *Router) closeIdle() {
	r.webhooks.CloseIdle()
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.sessions {
		if s.users == 0 && s.current.quiet() {
			s.current.link.Leave()
			s.current.link.Fail(nil)
		}
	}
}

// Close closes every broker's connection, and a webhook's once its request has ended.
func (r *Router) Close() {
	r.webhooks.Close()
	r.mu.Lock()
	for _, s := range r.sessions {
		s.expiry.Stop()
		if s.users > 0 {
			s.current.link.Fail(nil)
		}
		s.current.retire()
	}
	r.sessions = nil
	r.mu.Unlock()
	r.running.Wait()
}

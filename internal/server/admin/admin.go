// Package admin is the HTTP front end: health, metrics, definitions, the webhook queue, backups,
// objects as GeoJSON, positions from devices, and channels as event streams.
//
// A route turns its request into the typed command that RESP's parser would have built, and gives it
// to [command.Service.Do], which checks the user's rights and waits at the gate. Backups and streams
// wait there by themselves. Metrics, which are only totals, do not wait.
//
// Every route is a row of one table, in routes.go. openapi.json describes them, and the tests hold
// the table and every reply that they get to that description.
package admin

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"latlng/internal/access"
	"latlng/internal/budget"
	"latlng/internal/command"
	"latlng/internal/config"
	"latlng/internal/engine"
	"latlng/internal/server/positions"
)

// Config describes a Handler. Every field is required.
type Config struct {
	Engine    *engine.Engine
	Commands  *command.Service
	Channels  *command.Channels
	Settings  *config.Store
	Budget    *budget.Pool
	Throttle  *access.Throttle
	Metrics   http.Handler
	Positions *positions.Tally
	Logger    *slog.Logger
	RESPPort  uint16 // as it was bound, which the settings do not say if they ask for any
}

// A Handler serves the admin port. Its server should set ReadTimeout but not WriteTimeout: streams
// last long, so the Handler sets a deadline for each write.
type Handler struct {
	config Config
	mux    http.ServeMux

	open        context.Context // ends at Close
	close       context.CancelFunc
	slowStreams atomic.Int64

	mu        sync.Mutex
	exchanges map[*exchange]struct{} // those in progress
}

// New returns a Handler.
func New(c Config) *Handler {
	h := &Handler{config: c, exchanges: map[*exchange]struct{}{}}
	h.open, h.close = context.WithCancel(context.Background())
	h.register(&h.mux, routes(), "no such route: /openapi.json lists them")
	return h
}

// register adds routes to a mux, with the refusals of all other requests.
func (h *Handler) register(mux *http.ServeMux, routes []route, notFound string) {
	methods := map[string][]string{}
	for _, r := range routes {
		mux.Handle(r.method+" "+r.path, h.handle(r))
		methods[r.path] = append(methods[r.path], r.method)
	}
	// ServeMux would refuse these in plain text.
	for path, allowed := range methods {
		mux.Handle(path, h.handle(otherMethods(strings.Join(allowed, ", "))))
	}
	mux.Handle("/", h.handle(route{serve: func(*exchange) error {
		return &failure{status: http.StatusNotFound, text: notFound}
	}}))
}

// ServeHTTP implements http.Handler.
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) { h.mux.ServeHTTP(w, r) }

// Close ends the event streams, which http.Server.Shutdown would otherwise wait for.
func (h *Handler) Close() { h.close() }

// SlowStreams returns how many event streams were closed for falling behind.
func (h *Handler) SlowStreams() int64 { return h.slowStreams.Load() }

func (h *Handler) handle(route route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		x := &exchange{handler: h, settings: h.config.Settings.Current(), w: w, r: r}
		x.begin()
		defer x.end()
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		err := x.admit(route)
		if err == nil {
			err = route.serve(x)
		}
		if err != nil {
			x.fail(err)
		}
	}
}

// admit refuses what it can before the body is read. The command checks the user's rights again.
func (x *exchange) admit(route route) error {
	policy := x.settings.Access
	if err := x.checkSite(route.role); err != nil || route.role == access.Anyone {
		return err
	}
	if route.role == access.Report {
		return x.admitReport(policy)
	}
	user, err := signIn(x.r, policy, x.handler.config.Throttle)
	if err != nil {
		return err
	}
	if err := cmp.Or(x.actAs(user), user.Allow(route.role)); err != nil {
		return err
	}
	return x.readQuery(route.query)
}

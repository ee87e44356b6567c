package admin

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"latlng/internal/access"
	"latlng/internal/budget"
)

// A line is the means by which another goroutine ends an exchange, whatever that is waiting for.
type line struct {
	cancel context.CancelFunc // of the request

	mu      sync.Mutex
	control *http.ResponseController // nil once the exchange is cut off or over
	user    *access.User             // as the exchange's, for other goroutines
}

// begin gives the exchange its place in the budget, and among those that a reload may sign out.
// Call end when it is over.
func (x *exchange) begin() {
	h := x.handler
	ctx, cancel := context.WithCancel(x.r.Context())
	x.r, x.line.cancel, x.line.control = x.r.WithContext(ctx), cancel, http.NewResponseController(x.w)
	x.account = h.config.Budget.Open(func(held int64) { x.cutOff(budget.Reason, "bytes", held) })
	x.bodyMemory.Account, x.replyMemory.Account = x.account, x.account
	h.mu.Lock()
	defer h.mu.Unlock()
	h.exchanges[x] = struct{}{}
}

func (x *exchange) end() {
	x.line.mu.Lock()
	x.line.control = nil
	x.line.mu.Unlock()
	x.line.cancel()
	x.account.Close()
	x.handler.mu.Lock()
	defer x.handler.mu.Unlock()
	delete(x.handler.exchanges, x)
}

// cutOff closes the connection, unless the exchange is over, and logs who it was.
func (x *exchange) cutOff(reason string, details ...any) {
	l := &x.line
	l.mu.Lock()
	control, user := l.control, l.user
	if l.control = nil; control != nil {
		// A deadline cannot be set on a connection that is closed already.
		_, _ = control.SetWriteDeadline(time.Now()), control.SetReadDeadline(time.Now())
		l.cancel()
	}
	l.mu.Unlock()
	if control == nil {
		return
	}
	attrs := append([]any{"reason", reason, "addr", x.r.RemoteAddr, "route", x.r.Pattern}, details...)
	if user != nil {
		attrs = append(attrs, "user", user.Name)
	}
	x.handler.config.Logger.Warn("closed a connection", attrs...)
}

// setWriteDeadline does not undo that of cutOff.
func (l *line) setWriteDeadline(t time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.control != nil {
		_ = l.control.SetWriteDeadline(t) // it fails on a closed connection, which the write then reports
	}
}

// actAs makes a user the exchange's.
func (x *exchange) actAs(user *access.User) error {
	x.line.mu.Lock()
	x.user, x.line.user = user, user
	x.line.mu.Unlock()
	// A reload since the request arrived found no user here to sign out.
	if c := x.handler.config.Settings.Current(); c.Reloads != x.settings.Reloads && c.Access.Renew(access.HTTP, user) == nil {
		return access.ErrAuthRequired
	}
	return nil
}

// SignOut ends the streams, downloads and other requests of the users whom a policy does not renew.
func (h *Handler) SignOut(policy *access.Policy) {
	h.mu.Lock()
	open := slices.Collect(maps.Keys(h.exchanges))
	h.mu.Unlock()
	for _, x := range open {
		x.line.mu.Lock()
		user := x.line.user
		x.line.mu.Unlock()
		if user != nil && policy.Renew(access.HTTP, user) == nil {
			x.cutOff(access.SignedOut)
		}
	}
}

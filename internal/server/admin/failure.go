package admin

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"latlng/aof"
	"latlng/internal/access"
	"latlng/internal/command"
	"latlng/internal/engine"
	"latlng/internal/lang/query"
	"latlng/internal/spatial/geo"
	"latlng/internal/storage/cluster"
	"latlng/webhook"
)

// A failure is an error that knows its status.
type failure struct {
	status int
	member string // of the body or the query; empty if no one member is at fault
	text   string
}

func (f *failure) Error() string {
	if f.member == "" {
		return f.text
	}
	return f.member + ": " + f.text
}

func badMember(member string, err error) error { return badMemberf(member, "%v", geo.Explain(err)) }

func badMemberf(member, format string, a ...any) error {
	return &failure{http.StatusBadRequest, member, fmt.Sprintf(format, a...)}
}

func missing(member string) error { return badMemberf(member, "is missing") }

func oneOf(member, value string, choices []string) error {
	if slices.Contains(choices, value) {
		return nil
	}
	return badMemberf(member, "must be one of %s", strings.Join(choices, ", "))
}

// under places a fault inside the member parent.
func under(parent string, err error) error {
	if f, ok := errors.AsType[*failure](err); ok {
		return &failure{f.status, strings.TrimSuffix(parent+"."+f.member, "."), f.text}
	}
	return badMember(parent, err)
}

// statuses has the refusals of commands, the gate's first since it wraps others.
var statuses = []struct {
	status int
	errors []error
}{
	{http.StatusServiceUnavailable, []error{command.ErrOutcomeUnknown, engine.ErrQueueFull, engine.ErrDeleteStalled, webhook.ErrUnavailable, aof.ErrClosed}},
	{http.StatusServiceUnavailable, []error{cluster.ErrFollower, cluster.ErrNoLeader, cluster.ErrLoading, cluster.ErrLagging}},
	{http.StatusBadRequest, []error{command.ErrBadCursor, command.ErrReversedPeriod, query.ErrZoneBuffer}},
	{http.StatusUnauthorized, []error{access.ErrAuthRequired, access.ErrInvalidPassword}},
	{http.StatusTooManyRequests, []error{access.ErrThrottled}},
	{http.StatusForbidden, []error{access.ErrDenied}},
	{http.StatusNotFound, []error{webhook.ErrNoHook, webhook.ErrNoJob, command.ErrNoZone, engine.ErrKeyNotFound, engine.ErrIDNotFound}},
	{http.StatusConflict, []error{engine.ErrNameTaken, engine.ErrNoZones, engine.ErrNoHistory, engine.ErrBorrowedZones, command.ErrReplaced, webhook.ErrNotFailed, command.ErrReadOnly, aof.ErrNoHistory}},
	{http.StatusRequestEntityTooLarge, []error{engine.ErrTooLarge}},
	{http.StatusInsufficientStorage, []error{aof.ErrFull, command.ErrOutOfMemory}},
	{http.StatusInternalServerError, []error{command.ErrInternal}},
}

// classify gives an error its status, or the fallback if it is of no known kind.
func classify(err error, fallback int) *failure {
	if f, ok := errors.AsType[*failure](err); ok {
		return f
	}
	for _, class := range statuses {
		if slices.ContainsFunc(class.errors, func(kind error) bool { return errors.Is(err, kind) }) {
			return &failure{status: class.status, text: err.Error()}
		}
	}
	return &failure{status: fallback, text: err.Error()}
}

func (x *exchange) fail(err error) {
	f := classify(err, http.StatusInternalServerError)
	switch f.status {
	case http.StatusUnauthorized:
		// Not Basic, though it is accepted: a browser would cache it, and add it to other sites' requests.
		x.w.Header().Set("WWW-Authenticate", `Bearer realm="latlng"`)
	case http.StatusTooManyRequests:
		x.w.Header().Set("Retry-After", "1")
	case http.StatusInternalServerError:
		x.handler.config.Logger.Error("request failed", "route", x.r.Pattern, "error", err)
	}
	_ = x.reply(f.status, struct { // two strings always encode
		Error  string `json:"error"`
		Member string `json:"member,omitzero"`
	}{f.Error(), f.member})
}

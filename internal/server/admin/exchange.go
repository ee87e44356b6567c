package admin

import (
	"errors"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"latlng/internal/access"
	"latlng/internal/budget"
	"latlng/internal/command"
	"latlng/internal/config"
	"latlng/internal/validutf8"
)

// An exchange is one request and its response.
type exchange struct {
	handler  *Handler
	settings *config.Config
	w        http.ResponseWriter
	r        *http.Request
	user     *access.User // nil on a route that is open to anyone
	query    url.Values
	maxBody  int64 // 0 for http_max_body_size

	line                    line
	account                 *budget.Account
	bodyMemory, replyMemory budget.Meter
	unwritten               atomic.Int64 // of the current Write
}

// do runs commands as the request's user, and returns once their results may be sent.
func (x *exchange) do(commands ...command.Command) error {
	return x.handler.config.Commands.Do(x.user, commands...)
}

// readQuery is strict, since a misspelt or empty filter would otherwise purge everything.
func (x *exchange) readQuery(known []string) (err error) {
	if x.query, err = url.ParseQuery(x.r.URL.RawQuery); err != nil {
		return badMemberf("", "invalid query: %v", err)
	}
	for name, values := range x.query {
		switch {
		case !slices.Contains(known, name):
			return badMemberf(name, "unknown parameter")
		case len(values) > 1:
			return badMemberf(name, "is given twice")
		case values[0] == "":
			return badMemberf(name, "is empty")
		}
	}
	return nil
}

// intParameter reads a whole number from low to high. One that is absent is 0.
func (x *exchange) intParameter(name string, low, high int) (int, error) {
	if !x.query.Has(name) {
		return 0, nil
	}
	n, err := strconv.Atoi(x.query.Get(name))
	if err != nil || n < low || n > high {
		return 0, badMemberf(name, "must be a whole number from %d to %d", low, high)
	}
	return n, nil
}

// reply sends a document as JSON.
func (x *exchange) reply(status int, document any) error {
	text, err := command.MarshalDocument(document)
	if err != nil {
		return err
	}
	return x.send(status, "application/json", append(text, '\n'))
}

// send sends a body of JSON. Its result is always nil, for a route to return: a client that does not
// take its response cannot be told so.
func (x *exchange) send(status int, contentType string, body []byte) error {
	body = validutf8.From(body, 0)
	x.w.Header().Set("Content-Type", contentType)
	x.w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	x.w.WriteHeader(status)
	_, _ = x.Write(body)
	return nil
}

// fits counts a reply that is being built against the budget, and reports whether it may go on growing.
func (x *exchange) fits(reply []byte) bool {
	x.replyMemory.Set(cap(reply))
	return len(reply) <= x.settings.MaxReplyBuffer && !x.account.Evicted()
}

// errCutOff is never sent, since its client's connection is closing.
var errCutOff = &failure{status: http.StatusServiceUnavailable, text: budget.Reason}

// writeStep is how much of a response a client must take in http_body_timeout_ms.
const writeStep = 256 << 10

// Write sends part of the response at once. It fails if the client stops reading, so that one
// cannot hold a reply or a backup's snapshot in memory for ever.
func (x *exchange) Write(p []byte) (n int, err error) {
	x.replyMemory.Set(min(cap(p), 2*len(p))) // p may be a small part of another's buffer
	defer x.replyMemory.Set(0)
	defer x.unwritten.Store(0)
	if x.account.Evicted() {
		x.cutOff(budget.Reason) // now, or the response might pass for a whole one
		return 0, errCutOff
	}
	defer x.line.setWriteDeadline(time.Time{})
	for step := range slices.Chunk(p, writeStep) {
		x.line.setWriteDeadline(time.Now().Add(x.settings.HTTPBodyTimeout))
		written, err := x.w.Write(step)
		if n += written; err != nil {
			return n, x.noteStall(err)
		}
		x.account.Progress()
		x.unwritten.Store(int64(len(p) - n))
	}
	return n, x.noteStall(http.NewResponseController(x.w).Flush())
}

// noteStall logs a write that has timed out, and returns its error.
func (x *exchange) noteStall(err error) error {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		x.cutOff("it has stopped reading its response")
	}
	return err
}

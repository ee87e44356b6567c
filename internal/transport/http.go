package transport

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/redcon"

	"latlng/internal/access"
	"latlng/internal/site"
)

const (
	methods  = "POST, GET, OPTIONS"
	jsonType = "application/json; charset=utf-8"
)

// errBehind gives no reason: anyone may ask, and the reason could name another machine.
var errBehind = errors.New("not caught up")

// A refusal is an error that knows its status.
type refusal struct {
	status int
	error
}

func refusef(status int, format string, a ...any) *refusal {
	return &refusal{status, fmt.Errorf(format, a...)}
}

// An exchange is the one request of a connection, and its response.
type exchange struct {
	conn     Conn
	session  Session
	settings Settings

	source  io.LimitedReader // conn, as far as the headers may go
	in      *bufio.Reader    // of source
	request *http.Request    // nil if it is malformed
	header  http.Header      // of the response
}

// ServeHTTP serves a connection whose client has begun an HTTP request. It returns once the response is
// sent or a WebSocket has ended, and reports whether the request was admitted.
func ServeHTTP(conn Conn, session Session) (admitted bool) {
	x := &exchange{conn: conn, session: session, settings: session.Settings()}
	x.header = http.Header{"Cache-Control": {"no-store"}, "X-Content-Type-Options": {"nosniff"}}
	refused := x.serve()
	if refused != nil {
		_ = x.fail(refused.status, refused) // the connection closes either way
	}
	return refused == nil
}

func (x *exchange) serve() *refusal {
	if !x.settings.On {
		return &refusal{http.StatusForbidden, ErrOff}
	}
	began := time.Now()
	if refused := x.readHeaders(began.Add(x.settings.HeaderTime)); refused != nil {
		return refused
	}
	if refused := x.admit(); refused != nil {
		return refused
	}
	if x.request.Method == http.MethodOptions {
		site.AnswerPreflight(x.header, methods)
		_ = x.respond(http.StatusNoContent, "")
		return nil
	}
	denied := x.signIn()
	x.conn.SetReadDeadline(began.Add(x.settings.BodyTime))
	c, refused := x.readCommand()
	if refused != nil {
		if denied != nil && refused.status == http.StatusRequestEntityTooLarge {
			return &refusal{http.StatusUnauthorized, denied}
		}
		return refused
	}
	x.conn.SetReadDeadline(time.Time{})
	if denied != nil && !errors.Is(x.session.Check(c.words), access.ErrAuthRequired) {
		denied = nil // such as PING
	}
	switch {
	case strings.EqualFold(x.request.Header.Get("Upgrade"), "websocket"):
		return x.serveWebSocket(c.words, denied)
	case c.kind == kindTile:
		return x.serveTile(c.words, denied)
	case c.kind == kindHealth && x.session.Readable() != nil:
		denied = errBehind
	}
	return x.serveCommand(c, denied)
}

func (x *exchange) admit() *refusal {
	rules := site.Rules{Allowed: x.settings.AllowOrigins, Guarded: x.settings.Guarded, Writes: true, PrivateNames: true}
	if err := rules.Admit(x.request, x.header); err != nil {
		return &refusal{http.StatusForbidden, err}
	}
	switch x.request.Method {
	case http.MethodGet, http.MethodPost, http.MethodOptions:
		return nil
	}
	x.header.Set("Allow", methods)
	return refusef(http.StatusMethodNotAllowed, "this port takes %s", methods)
}

// signIn takes the bare password, as Tile38 does, and also the schemes of the admin port.
// A port that asks for no credential ignores any that is given.
func (x *exchange) signIn() error {
	if !x.settings.Guarded {
		return nil
	}
	if _, credential := offeredCredential(x.request); credential != "" {
		x.request.Header.Set("Authorization", credential)
	}
	credential := x.request.Header.Get("Authorization")
	if credential == "" {
		return access.ErrAuthRequired
	}
	if name, password, ok := x.request.BasicAuth(); ok {
		return x.session.SignIn(name, password)
	}
	if scheme, token, ok := strings.Cut(credential, " "); ok && strings.EqualFold(scheme, "Bearer") {
		credential = token
	}
	return x.session.SignIn("", credential)
}

// serveCommand answers with the command's reply, or with denied if that is not nil.
func (x *exchange) serveCommand(c command, denied error) *refusal {
	failed := http.StatusOK
	if x.settings.ErrorsAre500 || c.kind == kindHealth {
		failed = http.StatusInternalServerError
	}
	if denied != nil {
		_ = x.fail(failed, denied)
		return nil
	}
	return x.run(c.words, failed, func(reply []byte) error { return x.respondJSON(http.StatusOK, reply) })
}

// run runs a command. Its reply goes to succeed, unless it is an error, which is sent with the status failed.
func (x *exchange) run(words [][]byte, failed int, succeed func(reply []byte) error) *refusal {
	x.conn.Run(words)
	defer x.conn.Drain()
	if x.session.Streaming() {
		x.conn.Release(func([]byte) error { return nil })
		return refusef(http.StatusBadRequest, "a live fence, a subscription or MONITOR needs a WebSocket")
	}
	x.conn.Release(func(output []byte) error {
		_, reply := redcon.ReadNextRESP(output)
		switch {
		case reply.Type == redcon.Error: // the gate has failed
			return x.respondJSON(http.StatusServiceUnavailable, documentOf(reply))
		case bytes.HasPrefix(reply.Data, []byte(`{"ok":false`)):
			return x.respondJSON(failed, reply.Data)
		}
		return succeed(reply.Data)
	})
	return nil
}

func (x *exchange) fail(status int, err error) error {
	if status == http.StatusUnauthorized {
		// Not Basic, though it is accepted: a browser would cache it, and add it to other sites' requests.
		x.header.Set("WWW-Authenticate", `Bearer realm="latlng"`)
	}
	return x.respondJSON(status, errorDocument(err.Error()))
}

func (x *exchange) respondJSON(status int, document []byte) error {
	return x.respond(status, jsonType, document, []byte("\r\n"))
}

func (x *exchange) respond(status int, contentType string, body ...[]byte) error {
	response := http.Response{StatusCode: status, ProtoMajor: 1, ProtoMinor: 1, Header: x.header, Close: true, Request: x.request}
	for _, part := range body {
		response.ContentLength += int64(len(part))
	}
	if response.Body = io.NopCloser((*net.Buffers)(&body)); contentType != "" {
		x.header.Set("Content-Type", contentType)
	}
	w := gather(x.conn, int(response.ContentLength)+1<<10)
	if err := response.Write(w); err != nil {
		return err
	}
	return w.Flush()
}

package transport

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"
)

// maxHeaderBytes bounds the request line and the headers together.
const maxHeaderBytes = 64 << 10

// A command is what a request asks for.
type command struct {
	words [][]byte
	kind  kind
}

// A kind says how a command's outcome becomes a response.
type kind uint8

const (
	kindPlain kind = iota
	kindHealth
	kindTile
)

func (x *exchange) readHeaders(deadline time.Time) *refusal {
	x.conn.SetReadDeadline(deadline)
	x.source = io.LimitedReader{R: x.conn, N: maxHeaderBytes}
	x.in = bufio.NewReader(&x.source)
	request, err := http.ReadRequest(x.in)
	switch {
	case err != nil && x.source.N == 0:
		return refusef(http.StatusRequestHeaderFieldsTooLarge, "the URL and headers have more than the limit of %d bytes: POST a long command", maxHeaderBytes)
	case err != nil && time.Now().After(deadline):
		// The parser takes a line that was cut short for a whole one, and may blame its syntax.
		return unreadable(os.ErrDeadlineExceeded)
	case err != nil:
		return unreadable(err)
	}
	x.request, x.source.N = request, math.MaxInt64
	return nil
}

func unreadable(err error) *refusal {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return refusef(http.StatusRequestTimeout, "the request did not arrive in time")
	}
	return refusef(http.StatusBadRequest, "malformed request: %.200v", err)
}

// readCommand reads the body. The command is the URL, decoded, and then the body as it is.
func (x *exchange) readCommand() (command, *refusal) {
	target := x.request.RequestURI
	if !strings.HasPrefix(target, "/") { // as a client addresses a proxy
		target = x.request.URL.RequestURI()
	}
	text, query, err := decodeTarget(target)
	if err != nil {
		return command{}, unreadable(err)
	}
	maxBytes, maxWords := x.conn.Limits()
	line, refused := x.appendBody([]byte(text), maxBytes)
	if refused != nil {
		return command{}, refused
	}
	words := Split(nil, line, maxWords)
	switch {
	case isReport(words, query) && !isTile(text):
		return command{}, &refusal{http.StatusNotFound, errReport}
	case len(words) == 0:
		return command{}, refusef(http.StatusBadRequest, "there is no command: put one in the URL, as in /GET+fleet+truck1, or in the body")
	case len(words) > maxWords:
		return command{}, refusef(http.StatusRequestEntityTooLarge, "the command has more than the limit of %d arguments", maxWords)
	case len(words) > 1:
		return command{words, kindPlain}, nil
	case bytes.EqualFold(words[0], []byte("HEALTHZ")):
		return command{words, kindHealth}, nil
	case isTile(text):
		return tileCommand(text, query)
	}
	return command{words, kindPlain}, nil
}

var errReport = errors.New("nothing was stored: this port takes commands. Send positions to the admin port or the ingest port, " +
	"at /collections/{key}/osmand, /collections/{key}/owntracks or /collections/{key}/objects")

// isReport recognises a position that was sent to the wrong port: a query alone, a form, JSON, or a path of
// the HTTP API. As an unknown command it would get 200, and a phone would take it for stored.
func isReport(words [][]byte, query string) bool {
	if len(words) == 0 {
		return query != ""
	}
	return bytes.ContainsAny(words[0], "={[") || bytes.HasPrefix(words[0], []byte("collections/"))
}

// decodeTarget returns a URL's part of the command. Only a path of one word has a query: after a longer
// one, a question mark is part of the command, as it may be in a glob.
func decodeTarget(target string) (text, query string, err error) {
	target = strings.TrimPrefix(target, "/")
	path, query, _ := strings.Cut(target, "?")
	if text, err = url.QueryUnescape(path); err != nil || !strings.Contains(text, " ") {
		return text, query, err
	}
	text, err = url.QueryUnescape(target)
	return text, "", err
}

// appendBody's memory grows with what has arrived, never by what a header announces.
func (x *exchange) appendBody(line []byte, maxBytes int) ([]byte, *refusal) {
	r, start := x.request, len(line)
	room := min(int64(maxBytes-start), x.settings.BodyBytes)
	tooLarge := func() *refusal {
		return refusef(http.StatusRequestEntityTooLarge, "the command has more than the limit of %d bytes", min(int64(maxBytes), x.settings.BodyBytes))
	}
	if max(r.ContentLength, 0) > room {
		return nil, tooLarge()
	}
	if r.ContentLength == 0 {
		return line, nil
	}
	if strings.EqualFold(r.Header.Get("Expect"), "100-continue") && r.ProtoAtLeast(1, 1) {
		_, _ = io.WriteString(x.conn, "HTTP/1.1 100 Continue\r\n\r\n") // if it fails, so does the read
	}
	for {
		line = slices.Grow(line, bytes.MinRead)
		x.conn.Hold(cap(line))
		n, err := r.Body.Read(line[len(line):cap(line)])
		switch line = line[:len(line)+n]; {
		case int64(len(line)-start) > room:
			return nil, tooLarge()
		case errors.Is(err, io.EOF):
			// A command that comes from a file has an editor's marks around it.
			body := bytes.TrimRight(bytes.TrimPrefix(line[start:], []byte("\ufeff")), "\r\n")
			return append(line[:start], body...), nil
		case err != nil:
			return nil, unreadable(err)
		}
	}
}

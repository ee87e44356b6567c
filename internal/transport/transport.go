// Package transport translates Tile38's other ways in to the RESP port: HTTP, WebSocket and its native protocol.
//
// A client of these is an ordinary connection of package resp, with an ordinary session whose replies are
// JSON. So access checks, limits, the gate and slow readers are dealt with there, once. This package only
// turns a request into a command's words, and at the last moment, after the gate, turns the replies and
// pushes from RESP into the transport's own framing.
package transport

import (
	"bufio"
	"errors"
	"io"
	"iter"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/redcon"

	"latlng/internal/site"
)

// ErrOff refuses every transport while Settings.On is false.
var ErrOff = errors.New("HTTP, WebSocket and the native protocol are off on the RESP port: " +
	"they are on with --http-transport yes or, unless that is no, while a password is required")

// Settings are the server's, as they stood when a client arrived.
type Settings struct {
	On           bool
	Guarded      bool // the port asks for a password
	AllowOrigins site.Origins
	ErrorsAre500 bool // otherwise a command that fails has status 200

	BodyBytes            int64
	HeaderTime, BodyTime time.Duration
}

// A Host is a connection's handler that can serve these transports.
type Host interface {
	// SwitchTransport is called at most once, before any command.
	SwitchTransport() Session
}

// A Session is the state of one client's commands.
type Session interface {
	Settings() Settings
	SignIn(name, password string) error
	// Check returns why a command would be refused, without running it.
	Check(words [][]byte) error
	// Readable returns why the server cannot vouch for its data.
	Readable() error
	// Streaming reports whether a command has asked for pushes.
	Streaming() bool
}

// A Conn is a client's connection. Read and Write reach its socket, from the request's first byte.
type Conn interface {
	io.ReadWriter
	SetReadDeadline(time.Time)
	// Abort closes the connection at once. Any goroutine may call it.
	Abort()
	// Limits are those of one command. Signing in raises them.
	Limits() (bytes, arguments int)
	// Hold says how much memory the request takes.
	Hold(bytes int)
	// Run runs a command. Its reply and any pushes are held back until Release.
	Run(words [][]byte)
	// Release has all output given to an Encoder, as the gate lets it through.
	Release(Encoder)
	// Drain ends the session, and waits until its output has been encoded, or its client has been cut off.
	Drain()
}

// An Encoder sends some whole RESP values, in another framing. Its calls never overlap.
type Encoder func(output []byte) error

// documents yields each value of some output as JSON.
func documents(output []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for {
			size, value := redcon.ReadNextRESP(output)
			if size == 0 || !yield(documentOf(value)) {
				return
			}
			output = output[size:]
		}
	}
}

// documentOf returns a value as JSON. Nearly all are that already, in bulk strings. The exceptions are the
// lines of MONITOR, and the errors with which a connection ends.
func documentOf(value redcon.RESP) []byte {
	switch value.Type {
	case redcon.Error:
		return errorDocument(strings.TrimPrefix(value.String(), "ERR "))
	case redcon.String:
		return gjson.AppendJSONString(nil, value.String())
	}
	return value.Data
}

func errorDocument(message string) []byte {
	return append(gjson.AppendJSONString([]byte(`{"ok":false,"err":`), message), `,"elapsed":"0s"}`...)
}

// gather returns a writer that sends about size bytes in few system calls.
func gather(w io.Writer, size int) *bufio.Writer { return bufio.NewWriterSize(w, min(size, 64<<10)) }

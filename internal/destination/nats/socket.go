package nats

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"strconv"

	"github.com/nats-io/nats.go"

	"latlng/internal/destination"
)

// maxPayload is ample for the only messages that are expected, JetStream's acknowledgements.
const maxPayload = 64 << 10

var (
	crlf = []byte("\r\n")

	errLine    = fmt.Errorf("%w: a line is over 64 KiB, or is not NATS's", destination.ErrMalformed)
	errPayload = fmt.Errorf("%w: a message is over 64 KiB, or not of its stated size", destination.ErrMalformed)
)

// open returns a guarded socket. The guard must see plain text, so the TLS handshake, which follows
// the server's INFO, is done here and not by the client.
func (b *broker) open(link *destination.Link) (net.Conn, error) {
	config, err := link.TLSConfig(cmp.Or(b.tls, new(destination.TLS)), b.address)
	if err != nil {
		return nil, err
	}
	socket, err := link.Dial(link.Context(), "tcp", b.address)
	if err != nil {
		return nil, err
	}
	// A server says nothing more until it is spoken to, so this reader keeps nothing that matters.
	greeting, err := readFrame(nil, bufio.NewReaderSize(socket, destination.MaxLine))
	if err != nil {
		return nil, err
	}
	var info nats.ServerInfo
	switch text, ok := bytes.CutPrefix(greeting, []byte("INFO")); {
	case !ok || json.Unmarshal(text, &info) != nil:
		return nil, nats.ErrNoInfoReceived
	case info.TLSRequired || b.tls != nil && info.TLSAvailable:
		if socket, err = destination.Handshake(link.Context(), socket, config); err != nil {
			return nil, err
		}
	case b.tls != nil:
		return nil, nats.ErrSecureConnWanted
	}
	return link.Guard(socket, greeting, readFrame), nil
}

// A dialer gives the client a socket that is already open.
type dialer struct{ socket net.Conn }

func (d dialer) Dial(_, _ string) (net.Conn, error) { return d.socket, nil }
func (dialer) SkipTLSHandshake() bool               { return true }

// readFrame reads a line and its payload, for which the client would allocate any size that is claimed.
// It is strict about line ends, so that the client cannot divide the stream differently.
func readFrame(dst []byte, in *bufio.Reader) ([]byte, error) {
	line, err := in.ReadSlice('\n')
	if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
		return nil, err
	}
	text, ended := bytes.CutSuffix(line, crlf)
	if !ended || len(text) == 0 || bytes.IndexByte(text, '\r') >= 0 {
		return nil, errLine
	}
	dst = append(dst, line...)
	if !bytes.ContainsAny(text[:1], "MmHh") { // only MSG and HMSG begin so
		return dst, nil
	}
	text = bytes.TrimRight(text, " \t")
	size, err := strconv.ParseUint(string(text[bytes.LastIndexAny(text, " \t")+1:]), 10, 32)
	if err != nil || size > maxPayload {
		return nil, errPayload
	}
	if dst, err = destination.AppendFull(dst, in, int(size)+len(crlf)); err == nil && !bytes.HasSuffix(dst, crlf) {
		return nil, errPayload
	}
	return dst, err
}

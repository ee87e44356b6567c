package transport

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"latlng/internal/hangup"
)

// credentialPrefix starts a subprotocol that stands for an Authorization header, which a page
// cannot give a WebSocket. The rest is the header's value in base64url.
const credentialPrefix = "authorization."

func offeredCredential(r *http.Request) (subprotocol, credential string) {
	for offer := range strings.SplitSeq(strings.Join(r.Header.Values("Sec-WebSocket-Protocol"), ","), ",") {
		offer = strings.TrimSpace(offer)
		if encoded, ok := strings.CutPrefix(offer, credentialPrefix); ok {
			if decoded, err := base64.RawURLEncoding.DecodeString(encoded); err == nil {
				return offer, string(decoded)
			}
		}
	}
	return "", ""
}

// serveWebSocket sends the command's reply, or denied if that is not nil, and then any pushes.
func (x *exchange) serveWebSocket(words [][]byte, denied error) *refusal {
	wire := &wire{conn: x.conn}
	ws, refused := x.upgrade(wire)
	if refused != nil {
		return refused
	}
	status := websocket.StatusNormalClosure
	if denied != nil {
		_ = ws.Write(context.Background(), websocket.MessageText, errorDocument(denied.Error())) // it closes either way
	} else {
		x.conn.Run(words)
		x.conn.Release(wire.encoder(ws))
		if x.session.Streaming() {
			discardMessages(ws)
			status = websocket.StatusGoingAway
		}
		x.conn.Drain()
	}
	x.conn.SetReadDeadline(time.Now()) // so as not to wait for the client's close frame
	wire.closing.Store(true)
	defer time.AfterFunc(hangup.LingerTime, x.conn.Abort).Stop()
	_ = ws.Close(status, "")
	return nil
}

// discardMessages answers pings until the client leaves or the server stops. As in Tile38, what else
// a client sends means nothing, and applications send text to keep their proxies awake.
func discardMessages(ws *websocket.Conn) {
	for {
		_, message, err := ws.Reader(context.Background())
		if err == nil {
			_, err = io.Copy(io.Discard, message)
		}
		// A pong that timed out behind a long write is no reason to end: only the backlog decides who is too slow.
		if err != nil && !errors.Is(err, context.DeadlineExceeded) {
			return
		}
	}
}

func (x *exchange) upgrade(wire *wire) (*websocket.Conn, *refusal) {
	options := websocket.AcceptOptions{InsecureSkipVerify: true} // admit has judged the origin
	if subprotocol, _ := offeredCredential(x.request); subprotocol != "" {
		options.Subprotocols = []string{subprotocol}
	}
	h := &handshake{x: x, wire: wire}
	ws, err := websocket.Accept(h, x.request, &options)
	if err != nil {
		return nil, refusef(h.status, "%.200s", strings.TrimSpace(h.complaint.String()))
	}
	return ws, nil
}

// A handshake is the http.ResponseWriter that the WebSocket library expects.
type handshake struct {
	x         *exchange
	wire      *wire
	status    int
	complaint bytes.Buffer
}

func (h *handshake) Header() http.Header         { return h.x.header }
func (h *handshake) WriteHeader(status int)      { h.status = status }
func (h *handshake) Write(p []byte) (int, error) { return h.complaint.Write(p) }

// Hijack implements http.Hijacker.
func (h *handshake) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	w := bufio.NewWriter(h.wire)
	response := http.Response{StatusCode: h.status, ProtoMajor: 1, ProtoMinor: 1, Header: h.x.header}
	err := response.Write(w)
	return h.wire, bufio.NewReadWriter(h.x.in, w), cmp.Or(err, w.Flush())
}

// A wire is the socket as the WebSocket library sees it. The library flushes every message, so while
// several are being sent, the wire gathers them.
type wire struct {
	net.Conn // nil: the library only reads, writes and closes
	conn     Conn
	closing  atomic.Bool

	mu    sync.Mutex
	batch *bufio.Writer // nil between batches
}

func (w *wire) Read(p []byte) (int, error) { return w.conn.Read(p) }

func (w *wire) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.batch != nil {
		return w.batch.Write(p)
	}
	return w.conn.Write(p)
}

// Close must end the reads and writes in progress. At an orderly end there are none, and the
// connection's owner closes it gently.
func (w *wire) Close() error {
	if !w.closing.Load() {
		defer time.AfterFunc(hangup.LingerTime, w.conn.Abort).Stop()
		_ = w.gatherIn(nil) // the answer to the client's close frame
		w.conn.Abort()
	}
	return nil
}

// gatherIn sends what has been gathered, and directs later writes to batch, or if that is nil to the socket.
func (w *wire) gatherIn(batch *bufio.Writer) (err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.batch != nil {
		err = w.batch.Flush()
	}
	w.batch = batch
	return err
}

// liveReply is how Tile38 says that a fence is open. It has no elapsed time, and clients compare it whole.
const liveReply = `{"ok":true,"live":true}`

func (w *wire) encoder(ws *websocket.Conn) Encoder {
	first := true
	return func(output []byte) error {
		_ = w.gatherIn(gather(w.conn, len(output))) // nothing is waiting
		for document := range documents(output) {
			if first && bytes.HasPrefix(document, []byte(liveReply[:len(liveReply)-1])) {
				document = []byte(liveReply)
			}
			first = false
			if err := ws.Write(context.Background(), websocket.MessageText, document); err != nil {
				return cmp.Or(w.gatherIn(nil), err)
			}
		}
		return w.gatherIn(nil)
	}
}

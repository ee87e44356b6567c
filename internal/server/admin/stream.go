package admin

import (
	"bytes"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"latlng/internal/budget"
	"latlng/internal/validutf8"
)

// heartbeat is how often a quiet stream sends a comment, so that proxies keep it open.
const heartbeat = 15 * time.Second

// A sender takes a message, and the sequence that it must wait for at the gate.
type sender = func(body []byte, seq uint64)

func streamChannel(x *exchange) error {
	return x.stream(func(b *backlog) (stop func()) {
		return x.handler.config.Channels.Listen(x.user, x.r.PathValue("name"), b.add, b)
	})
}

// stream sends the messages of listen as server-sent events, until either side closes.
func (x *exchange) stream(listen func(*backlog) (stop func())) error {
	h := x.handler
	x.w.Header().Set("Content-Type", "text/event-stream")
	if x.r.Method == http.MethodHead {
		return nil
	}
	b := &backlog{limit: x.settings.MaxSubscriberBuffer, writing: &x.unwritten, ready: make(chan struct{}, 1)}
	b.memory.Account = x.account
	b.overflow = func() {
		h.slowStreams.Add(1)
		x.cutOff("it is a subscriber that has fallen too far behind", "bytes", b.limit)
	}
	defer listen(b)()
	ticker := time.NewTicker(heartbeat)
	defer ticker.Stop()

	for text := []byte(": listening\n\n"); ; {
		if _, err := x.Write(validutf8.From(text, 0)); err != nil {
			return nil // the client has gone, or has been cut off
		}
		select {
		case <-x.r.Context().Done():
			return nil
		case <-h.open.Done():
			return nil
		case <-ticker.C:
			text = []byte(":\n\n")
		case <-b.ready:
			var seq uint64
			if text, seq = b.take(); h.config.Engine.Wait(seq) != nil {
				panic(http.ErrAbortHandler)
			}
		}
	}
}

// A backlog is the events that a stream has yet to send.
type backlog struct {
	limit    int
	ready    chan struct{}
	writing  *atomic.Int64 // what is left of the text that was last taken
	overflow func()        // ends the stream

	mu     sync.Mutex
	text   []byte
	seq    uint64       // what text waits for at the gate
	memory budget.Meter // of text
	over   bool         // text passed the limit and was dropped, so the stream must end
}

// add is called by publishers, under the engine's lock.
func (b *backlog) add(body []byte, seq uint64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.over || b.memory.Account.Evicted():
		return
	case len(b.text)+len(body) > b.limit:
		b.text, b.over = nil, true
		go b.overflow() // it writes to the log, which may be slow
	default:
		b.text, b.seq = appendEvent(b.text, body), max(b.seq, seq)
	}
	b.memory.Set(cap(b.text))
	select {
	case b.ready <- struct{}{}:
	default:
	}
}

// comfortableBytes is the most unread text that never counts as being behind. It keeps a socket full.
const comfortableBytes = 2 << 20

// Behind implements engine.Subscriber.
func (b *backlog) Behind() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.over || b.memory.Account.Evicted() {
		return 0
	}
	return max(0, len(b.text)+int(b.writing.Load())-min(comfortableBytes, b.limit/4))
}

func (b *backlog) take() (text []byte, seq uint64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	text, b.text = b.text, nil
	b.memory.Set(0)
	b.writing.Store(int64(len(text)))
	return text, b.seq
}

// appendEvent frames a message. PUBLISH can send any text, and each of its lines must stay data.
func appendEvent(dst, body []byte) []byte {
	for {
		dst = append(dst, "data: "...)
		end := bytes.IndexAny(body, "\r\n")
		if end < 0 {
			return append(append(dst, body...), "\n\n"...)
		}
		dst = append(append(dst, body[:end]...), '\n')
		body = bytes.TrimPrefix(bytes.TrimPrefix(body[end:], []byte("\r")), []byte("\n"))
	}
}

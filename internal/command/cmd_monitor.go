package command

import (
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"latlng/internal/access"
	"latlng/resp"
)

func init() {
	register(spec{
		name: "MONITOR", arity: 1, role: access.Admin, mode: modeSession, flags: flagGlobal, group: groupServer,
		summary: "Stream the commands that RESP clients and their scripts run.",
		notes:   "A line is sent once its command is durable. Secrets are hidden, and so are commands that were refused before they ran. An argument is cut at 16 KiB. RESET ends the stream.",
		parse: plain(func(x *call) error {
			x.session.listenAs(x.user)
			x.session.conn.HoldPushes()
			x.service.monitors.add(x.session.conn)
			return nil
		}),
	})
}

// redacted is what MONITOR shows for a secret.
var redacted = []byte("(redacted)")

// redactFrom returns a redact function that hides every word after the first n.
func redactFrom(n int) func([][]byte) [][]byte {
	return func(words [][]byte) [][]byte {
		if len(words) <= n {
			return words
		}
		return append(words[:n:n], redacted)
	}
}

// monitors are the connections that have sent MONITOR.
type monitors struct {
	mu    sync.Mutex                   // orders changes
	conns atomic.Pointer[[]*resp.Conn] // nil if there is none; never modified
}

func (m *monitors) add(conn *resp.Conn) {
	m.mu.Lock()
	defer m.mu.Unlock()
	conns := append(m.without(conn), conn)
	m.conns.Store(&conns)
}

func (m *monitors) remove(conn *resp.Conn) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if conns := m.without(conn); len(conns) > 0 {
		m.conns.Store(&conns)
	} else {
		m.conns.Store(nil)
	}
}

func (m *monitors) without(conn *resp.Conn) []*resp.Conn {
	conns := m.conns.Load()
	if conns == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(*conns), func(c *resp.Conn) bool { return c == conn })
}

// maxMonitoredWord bounds the time that quoting a large shape takes under the lock.
const maxMonitoredWord = 16 << 10

// show reports a command that is about to run, once its call has finished.
func (m *monitors) show(x *call, st *step) {
	conns := m.conns.Load()
	if conns == nil || x.session == nil {
		return
	}
	now, words, source := time.Now(), st.words, "lua"
	if x.reply == x.session.conn.Writer() {
		source = x.session.conn.RemoteAddr().String()
	}
	if st.spec.redact != nil {
		words = st.spec.redact(words)
	}
	line := fmt.Appendf(nil, "%d.%06d [0 %s]", now.Unix(), now.Nanosecond()/1000, source)
	for _, word := range words {
		if more := len(word) - maxMonitoredWord; more > 0 {
			word = fmt.Appendf(word[:maxMonitoredWord:maxMonitoredWord], "... (%d more bytes)", more)
		}
		line = strconv.AppendQuote(append(line, ' '), string(word))
	}
	x.later(func(seq uint64) {
		for _, conn := range *conns {
			conn.PushStatus(string(line), seq)
		}
	})
}

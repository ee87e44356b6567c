package command

import (
	"bytes"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"latlng/collection"
	"latlng/internal/access"
	"latlng/internal/engine"
	"latlng/internal/lang/args"
	"latlng/internal/lang/query"
	"latlng/resp"
)

// A brake is a subscriber that holds a large delete back after its first step, by seeming to read slowly.
type brake struct {
	unread   atomic.Int64
	once     sync.Once
	holding  chan struct{}
	released atomic.Bool
}

func (b *brake) Behind() int {
	b.once.Do(func() { close(b.holding) })
	if b.released.Load() {
		return 0
	}
	return 1<<30 - int(b.unread.Add(1))
}

func (c *testClient) fill(n int) {
	c.t.Helper()
	script := fmt.Sprintf(`EVAL "for i = 1, %d do redis.call('SET', 'fleet', 'truck' .. i, 'POINT', 1, 1) end" 0`, n)
	if got := c.do(script); got != "nil" {
		c.t.Fatal(got)
	}
}

// startLargeDelete returns once PDEL fleet truck* is partly done. It stays so until finish is called.
func startLargeDelete(t *testing.T) (s *testServer, finish func()) {
	s = start(t)
	deleter, b := s.dial(), &brake{holding: make(chan struct{})}
	deleter.fill(2000)
	deleter.do("SET fleet van POINT 1 1")
	deleter.do("SETCHAN yard WITHIN fleet FENCE BOUNDS 0 0 2 2")
	q, err := query.Parse([][]byte{[]byte("NEARBY"), []byte("fleet"), []byte("POINT"), []byte("1"), []byte("1"), []byte("9")}, query.Options{Fence: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.engine.Watch(q, func([]byte, uint64) {}, b))
	t.Cleanup(func() { b.released.Store(true) })
	deleter.send("PDEL fleet truck*")
	<-b.holding
	return s, func() {
		b.released.Store(true)
		if got := deleter.read(); got != "2000" {
			t.Errorf("PDEL replied %s", got)
		}
	}
}

// awaitCalls returns once a command has been begun so many times.
func (s *testServer) awaitCalls(name string, n int64) {
	for s.counters[byName[name].index].calls.Load() < n {
		time.Sleep(time.Millisecond)
	}
}

func TestNoClientSeesALargeDeletePartlyDone(t *testing.T) {
	s, finish := startLargeDelete(t)
	waiters := []struct {
		name, lines string
		want        []string
		client      *testClient
	}{
		{name: "SCAN", lines: "SCAN fleet COUNT", want: []string{"1"}},
		{name: "EXISTS", lines: "EXISTS fleet truck999", want: []string{"0"}},
		{name: "GEOPOS", lines: "GEOPOS fleet van truck999", want: []string{"[['1.5' '1'] nil]"}},
		{name: "GEORADIUS", lines: "GEORADIUS fleet 1 1 99 km", want: []string{"['van']"}},
		{name: "ZREM", lines: "ZREM fleet nobody truck995", want: []string{"0"}},
		{name: "GEOADD", lines: "GEOADD fleet XX CH 1 1 nobody 2 2 truck994", want: []string{"0"}},
		{name: "STATS", lines: "OUTPUT json\r\nSTATS nothing fleet", want: []string{"ok", `{"ok":true,"stats":[null,{`}},
		{name: "OCCUPANTS", lines: "OCCUPANTS yard", want: []string{"'id' 'van'"}},
		{name: "VISITS", lines: "VISITS fleet truck995", want: []string{"[]"}},
		{name: "DEL", lines: "SET a a STRING a\r\nDEL fleet truck998", want: []string{"+OK", "0"}},
		{name: "EXEC", lines: "MULTI\r\nSET b b NX STRING b\r\nTTL fleet truck997\r\nEXEC", want: []string{"+OK", "+QUEUED", "+QUEUED", "[+OK -2]"}},
		{name: "EXEC", lines: "MULTI\r\nSET b1 b STRING b\r\nOCCUPANTS yard\r\nEXEC", want: []string{"+OK", "+QUEUED", "+QUEUED", "'id' 'van'"}},
		{name: "EXEC", lines: "MULTI\r\nSET b2 b STRING b\r\nPDELCHAN none*\r\nEXEC", want: []string{"+OK", "+QUEUED", "+QUEUED", "[+OK 0]"}},
		{name: "EVAL", lines: `EVAL "redis.call('SET', 'c1', 'c', 'STRING', 'c') return redis.call('scan', KEYS[1], 'COUNT')" 1 fleet`, want: []string{"1"}},
		{name: "EVALRO", lines: `EVALRO "return redis.pcall('WITHIN', 'fleet', 'COUNT', 'BOUNDS', 0, 0, 2, 2)" 0`, want: []string{"1"}},
		{name: "EVAL", lines: `EVAL "redis.call('SET', 'c', 'c', 'STRING', 'c') return redis.call('EXISTS', KEYS[1], ARGV[1])" 1 fleet truck996`, want: []string{"0"}},
	}
	for i := range waiters {
		w, before := &waiters[i], s.counters[byName[waiters[i].name].index].calls.Load()
		w.client = s.dial()
		w.client.send(w.lines)
		s.awaitCalls(w.name, before+1)
	}
	bystander := s.dial()
	for _, c := range [][2]string{
		{"SET fleet van POINT 1 1.5", "+OK"},
		{"EXISTS fleet van", "1"},
		{"TYPE fleet", "+hash"},
		{`EVAL "return redis.call('EXISTS', KEYS[1], ARGV[1])" 1 fleet van`, "1"},
		{"KEYS [bcf]*", "['fleet']"}, // the transaction and the script have not begun
		{"TIMEOUT 0.001 SCAN fleet", "-ERR timeout"},
	} {
		if got := bystander.do(c[0]); got != c[1] {
			t.Errorf("%s: got %s, want %s", c[0], got, c[1])
		}
	}
	finish()
	for _, w := range waiters {
		for _, want := range w.want {
			if got := w.client.read(); got != want && (len(want) < 2 || !strings.Contains(got, want)) || strings.Contains(got, "truck") {
				t.Errorf("%s: got %.200s, want %s", w.name, got, want)
			}
		}
	}
}

func TestAScriptThatHasWrittenFinishesALargeDeleteItself(t *testing.T) {
	s, finish := startLargeDelete(t)
	c := s.dial()
	script := `EVAL "redis.call('SET', 'a', 'a', 'STRING', 'a') redis.call('SET', 'fleet', 'truck999', 'POINT', 1, 1) return redis.call('SCAN', 'fleet', 'COUNT')" 0`
	if got := c.do(script); got != "2" {
		t.Errorf("the script counted %s", got)
	}
	finish()
	if got := c.do("EXISTS fleet truck999"); got != "1" {
		t.Error("the delete took what the script wrote after it")
	}
}

func TestATransactionIndexesZonesBeforeItWrites(t *testing.T) {
	for _, line := range []string{"SETCHAN d WITHIN vans ZONES FROM fleet", "RENAME fleet sites"} {
		s := start(t)
		c := s.dial()
		c.fill(5000)
		c.do("SETCHAN c WITHIN vans ZONES FROM sites")
		x := call{service: s.Service, user: s.settings.Current().Access.Anonymous(access.RESP)}
		p := parser{service: x.service, user: x.user}
		st := step{words: bytes.Fields([]byte(line))}
		st.spec, p.Scanner = byName[string(st.words[0])], args.Scan(st.words[1:])
		st.command = st.spec.parse(&p)
		x.lock(modeWrite)
		delays := 0
		for x.foresee([]step{st}) != nil {
			delays++
		}
		if x.finish(); delays < 5 {
			t.Errorf("%s was prepared in %d steps", line, delays)
		}
		c.send("MULTI\r\nSET a a STRING a\r\n" + line + "\r\nSET vans v POINT 1 1\r\nOCCUPANTS c LIMIT 1\r\nEXEC")
		for range 6 {
			if got := c.read(); strings.Contains(got, "ERR") {
				t.Errorf("%s: got %s", line, got)
			}
		}
	}
}

func TestAReadOnlyScriptSeesOneMomentAndHoldsUpNoWriter(t *testing.T) {
	s := start(t)
	inScript, goOn := make(chan struct{}), make(chan struct{})
	s.observe = func(name string, _ time.Duration) {
		if name == "TYPE" {
			close(inScript)
			<-goOn
		}
	}
	reader, writer := s.dial(), s.dial()
	writer.do("SET a x STRING old")
	writer.do("SET b x STRING old")
	reader.send(`EVALRO "redis.call('TYPE', 'a') return {redis.call('GET', 'a', 'x'), redis.call('GET', 'b', 'x'), redis.call('KEYS', '*')}" 0`)
	<-inScript
	for _, line := range []string{"SET a x STRING new", "DROP b", "SET c x STRING new"} {
		writer.do(line)
	}
	close(goOn)
	if got, want := reader.read(), "['old' 'old' ['a' 'b']]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	writer.do("SETCHAN yard WITHIN fleet FENCE BOUNDS 0 0 2 2")
	if got := reader.do(`EVALRO "return {redis.call('GET', 'a', 'x'), #redis.call('CHANS', '*')}" 0`); got != "['new' 1]" {
		t.Errorf("a script that lists fences got %s", got)
	}
}

func TestAnEditOfALargeDocumentIsMadeAgainIfTheObjectChanges(t *testing.T) {
	s := start(t)
	set := func(padding string) {
		text := `{"p":"` + strings.Repeat(padding, 2*largeDocument) + `"}`
		tx := s.engine.Begin("")
		defer tx.Commit()
		if err := tx.Set(&engine.Set{Key: []byte("k"), ID: []byte("a"), Value: engine.Value{IsText: true, Text: []byte(text)}}); err != nil {
			t.Error(err)
		}
	}
	set("a")
	var seen []string
	edit := &documentEdit{change: func(old string) (string, error) {
		if seen = append(seen, old[6:7]); len(seen) == 1 {
			set("b") // this takes the lock
		}
		return old[6:7], nil
	}}
	x, replace := call{service: s.Service, user: s.settings.Current().Access.Anonymous(access.RESP), reply: resp.NewWriter(resp.Format{}, 0)}, runFunc(func(x *call) error {
		return x.tx.Replace([]byte("k"), []byte("a"), func(o *collection.Object) (engine.Value, error) { return edit.apply(x.tx, o) })
	})
	x.lock(modeWrite)
	x.reply.Begin()
	err := x.outlast(replace(&x), modeWrite, replace)
	x.finish()
	if got := s.dial().do("GET k a"); err != nil || got != "'b'" || len(seen) != 2 {
		t.Errorf("got %.20s after edits of %q: %v", got, seen, err)
	}
}

package command

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/redcon"

	"latlng/internal/access"
	"latlng/internal/config"
	"latlng/internal/engine"
	"latlng/internal/spatial/geo"
	"latlng/internal/storage/record"
)

func onDisk(t *testing.T) func(*config.Config) {
	return func(c *config.Config) { c.Storage, c.Dir = config.StorageAOF, t.TempDir() }
}

// mover returns a function that sends a pipeline of n SETs, and reads their replies.
func mover(c *testClient, n int, options string) func() {
	var pipelines [2][]byte
	for round := range pipelines {
		for i := range n {
			words := strings.Fields(fmt.Sprintf("SET fleet van%d %s POINT 38.%d%d -9.%d", i, options, i, round, i))
			pipelines[round] = redcon.AppendArray(pipelines[round], len(words))
			for _, word := range words {
				pipelines[round] = redcon.AppendBulkString(pipelines[round], word)
			}
		}
	}
	want, got, round := strings.Repeat("+OK\r\n", n), make([]byte, 5*n), 0
	return func() {
		round++
		if _, err := c.Write(pipelines[round%2]); err != nil {
			c.t.Fatal(err)
		}
		if _, err := io.ReadFull(c.in, got); err != nil || string(got) != want {
			c.t.Fatalf("got %.100q, %v", got, err)
		}
	}
}

func TestSetOfAPointAllocatesNothing(t *testing.T) {
	if raceEnabled || runtime.GOOS == "windows" {
		t.Skip("the race detector empties pools, and Windows sends from a second goroutine")
	}
	c := start(t, onDisk(t)).dial()
	check := func(where string) {
		for _, options := range []string{"", "FIELD speed 12.5 FIELD driver Ana EX 600 AT 1700000000"} {
			for _, n := range []int{1, 100} {
				move := mover(c, n, options)
				move()
				// Enough runs that filling the pools, as after a GC, rounds to nothing.
				if allocations := testing.AllocsPerRun(300, move); allocations != 0 {
					t.Errorf("%s, a pipeline of %d with %q allocates %v times", where, n, options, allocations)
				}
			}
		}
	}
	check("with no fence")
	const polygon = `{"type":"Polygon","coordinates":[[[-11,37],[-8,37],[-8,40],[-11,40],[-11,37]]]}`
	if got := c.do("SETCHAN city INTERSECTS fleet FENCE DETECT enter,exit OBJECT '" + polygon + "'"); got != "1" {
		t.Fatal(got)
	}
	check("inside a polygon")
}

// A pipeline looks ahead at its SETs, the refused ones too, outside the guard against panics.
func TestAPipelineAtTheEdgesOfTheWorldRaisesWhatSingleWritesDo(t *testing.T) {
	areas := []string{"BOUNDS -90 -180 90 180", "BOUNDS 89 179 90 181", "BOUNDS -90 -180 -89.99999 -179.99999", "CIRCLE 90 0 10", "POINT 0 180"}
	values := []string{
		"POINT 90 180", "POINT -90 -180", "POINT 90.000001 -180.000001", "POINT 0 -180", "POINT nan nan", "POINT 0 1e300",
		"BOUNDS 89 170 90 360", "BOUNDS -90 -360 90 360", "BOUNDS 0 0 nan 1", "HASH zzzzzzzzzzzz", "HASH 0", "STRING text",
		`OBJECT '{"type":"Feature","geometry":null}'`, `OBJECT '{"type":"LineString","coordinates":[[359,0],[360,1]]}'`,
		`OBJECT '{"type":"Feature","geometry":{"type":"Point","coordinates":[180,90]},"properties":{"type":"Circle","radius":1e300}}'`,
	}
	var sets []string
	for round := range 3 {
		for i := range values {
			sets = append(sets, fmt.Sprintf("SET k o%d %s", i, values[(i+round)%len(values)]))
		}
	}
	play := func(depth int) (replies, events []string) {
		s := start(t)
		c, subscriber := s.dial(), s.dial()
		for i, area := range areas {
			if got := c.do(fmt.Sprintf("SETCHAN c%d INTERSECTS k FENCE DETECT enter,exit %s", i, area)); got != "1" {
				t.Fatalf("%s: %s", area, got)
			}
		}
		subscriber.do("PSUBSCRIBE *")
		for pipeline := range slices.Chunk(sets, depth) {
			c.send(strings.Join(pipeline, "\r\n"))
			for range pipeline {
				replies = append(replies, c.read())
			}
		}
		c.do("PUBLISH end end")
		for message := subscriber.read(); !strings.HasSuffix(message, "'end']"); message = subscriber.read() {
			_, body, _ := strings.Cut(message, "{")
			events = append(events, gjson.Get("{"+body, "[hook,detect,id]").Raw)
		}
		return replies, events
	}
	wantReplies, wantEvents := play(1)
	for i := range areas {
		if !slices.ContainsFunc(wantEvents, func(e string) bool { return strings.HasPrefix(e, fmt.Sprintf(`["c%d","enter"`, i)) }) {
			t.Errorf("nothing entered %s", areas[i])
		}
	}
	if replies, events := play(len(sets)); !slices.Equal(replies, wantReplies) || !slices.Equal(events, wantEvents) {
		t.Errorf("got %q and %q, want %q and %q", replies, events, wantReplies, wantEvents)
	}
}

func BenchmarkPipelinedSet(b *testing.B) {
	const depth = 100
	move := mover(start(b).dial(), depth, "")
	b.ReportAllocs()
	for b.Loop() {
		move()
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*depth), "ns/SET")
}

func TestWritesShareABatch(t *testing.T) {
	s := start(t, onDisk(t))
	c := s.dial()
	batches := func(lines string, want ...string) uint64 {
		before := s.engine.Last()
		c.send(lines)
		for _, reply := range want {
			if got := c.read(); got != reply {
				t.Fatalf("got %s, want %s", got, reply)
			}
		}
		return s.engine.Last() - before
	}
	if n := batches("SET k a POINT x 1\nSET k a POINT 1 1\nDEL k\nFSET k a n 1\nFGET k a n\nDEL k a",
		"-ERR invalid argument 'x'", "+OK", "-ERR wrong number of arguments for 'del' command", "1", "'1'", "1"); n != 2 {
		t.Errorf("two runs made %d batches", n)
	}
	if n := batches("MULTI\nSET k a POINT 1 1\nEXISTS k a\nDEL k a\nEXEC", "+OK", "+QUEUED", "+QUEUED", "+QUEUED", "[+OK 1 1]"); n != 1 {
		t.Errorf("a transaction made %d batches", n)
	}
	if n := batches(strings.Repeat("SET k a POINT 1 1\n", maxRun+1), slices.Repeat([]string{"+OK"}, maxRun+1)...); n < 2 {
		t.Errorf("a run was not bounded: %d batches", n)
	}
}

func TestLargeRepliesEndARun(t *testing.T) {
	c, text := start(t).dial(), strings.Repeat("x", 50_000)
	c.do("SET k a STRING " + text)
	const n = 3 * maxRunReplies / 50_000
	for i := range n {
		c.send(fmt.Sprintf("FSET k a n %d RETURN WITHFIELDS", i+1))
	}
	for i := range n {
		if got := c.read(); got != fmt.Sprintf("['%s' ['n' '%d']]", text, i+1) {
			t.Fatalf("reply %d ends in %s", i, got[max(0, len(got)-20):])
		}
	}
}

func TestLimits(t *testing.T) {
	s := start(t, func(c *config.Config) { c.MaxTransactionSize, c.MaxReplyBuffer, c.MaxRequestSize = 4000, 2000, 5000 })
	c, text := s.dial(), strings.Repeat("x", 3000)
	expect := func(line, want string) {
		t.Helper()
		if got := c.do(line); !strings.Contains(got, want) {
			t.Errorf("%.40s: got %.200s, want %s", line, got, want)
		}
	}
	expect("MULTI", "+OK")
	expect("JSET k a one "+text, "+QUEUED")
	expect("JSET k a two "+text, "limit of 4000 bytes")
	expect("EXEC", "-EXECABORT")
	expect("JSET k a one "+text, "+OK")
	expect("JSET k a two "+text, "limit of 5000 bytes")
	expect("GET k a", "limit of 2000 bytes")

	s.SetOverMemory(true)
	expect("SET k b POINT 1 1", "-OOM")
	expect("EXISTS k a", "1")
	expect("DEL k a", "1")
	s.SetOverMemory(false)
	expect("SET k b POINT 1 1", "+OK")
}

// asRow is a Command with the rights and the mode of a row.
type asRow struct {
	name string
	runFunc
}

func (c asRow) row() string { return c.name }

var rootUser = &access.User{Name: "root", Role: access.Admin}

func pointAt(id string) *Set {
	return &Set{Set: engine.Set{Key: []byte("k"), ID: []byte(id), Value: engine.Value{Geometry: geo.FromPoint(geo.Point{})}}}
}

func TestDo(t *testing.T) {
	s := start(t)
	if err := s.Do(nil, pointAt("a")); !errors.Is(err, access.ErrAuthRequired) {
		t.Errorf("a stranger got %v", err)
	}
	again := pointAt("a")
	again.Only = engine.IfMissing
	if err := s.Do(rootUser, pointAt("a"), again); err != nil || !errors.Is(again.Skipped, engine.ErrIDExists) {
		t.Errorf("got %v, and skipped for %v", err, again.Skipped)
	}
	s.dial().do("READONLY yes")
	if err := s.Do(rootUser, pointAt("b")); !errors.Is(err, ErrReadOnly) {
		t.Errorf("got %v", err)
	}
	if !slices.Contains(s.Counts(), Count{Command: "SET", Calls: 4, Errors: 2}) {
		t.Errorf("counted %v", s.Counts())
	}
}

func TestPanicInAReadIsAnErrorAndReleasesTheLock(t *testing.T) {
	s := start(t)
	if err := s.Do(rootUser, asRow{"GET", func(*call) error { panic("a bug") }}); !errors.Is(err, ErrInternal) {
		t.Errorf("got %v", err)
	}
	if err := s.Do(rootUser, pointAt("a")); err != nil {
		t.Error(err)
	}
}

func TestPanicInAWriteEndsTheProcess(t *testing.T) {
	if os.Getenv("LATLNG_TEST_CRASH") != "" {
		defer func() { _ = recover() }() // as net/http would
		_ = start(t).Do(rootUser, asRow{"SET", func(*call) error { panic("a bug") }})
		return
	}
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "LATLNG_TEST_CRASH=1")
	if output, err := child.CombinedOutput(); err == nil || !strings.Contains(string(output), "panic: internal error in SET") {
		t.Errorf("got %v:\n%s", err, output)
	}
}

func TestDetachedReadLetsWritersIn(t *testing.T) {
	s := start(t)
	c := s.dial()
	c.do("SET k a POINT 1 1")
	err := s.Do(rootUser, asRow{"GET", func(x *call) error {
		view, err := x.existing([]byte("k"))
		snapshot := x.detach(view)
		if got := c.do("SET k b POINT 1 1"); got != "+OK" || snapshot.Len() != 1 {
			t.Errorf("the writer got %s, and the snapshot has %d objects", got, snapshot.Len())
		}
		return err
	}})
	if err != nil {
		t.Error(err)
	}
}

func TestLatencyIsSampled(t *testing.T) {
	s, samples := start(t), 0
	s.observe = func(name string, _ time.Duration) {
		if name == "SET" {
			samples++
		}
	}
	for range 2*sampleEvery + 1 {
		if err := s.Do(rootUser, pointAt("a")); err != nil {
			t.Fatal(err)
		}
	}
	if samples != 3 {
		t.Errorf("took %d samples", samples)
	}
}

func TestFenceEventsReachOnlyThoseWhoMaySeeTheFence(t *testing.T) {
	s := start(t, withUsers)
	c := s.dial()
	c.do("AUTH vans pw")
	c.do("PSUBSCRIBE *")
	var heard []string
	stop := s.channels.Listen(&access.User{Role: access.Read, Account: "acme"}, "yard", func(body []byte, _ uint64) {
		heard = append(heard, string(body))
	})
	s.channels.Publish(&record.Hook{Kind: record.Channel, Name: "yard", Account: "acme", Key: "ships"}, []byte("a ship"), 0)
	s.channels.Publish(&record.Hook{Kind: record.Channel, Name: "yard", Account: "zenith", Key: "vans"}, []byte("a van"), 0)
	stop()
	s.channels.Publish(&record.Hook{Kind: record.Channel, Name: "yard", Account: "acme", Key: "ships"}, []byte("too late"), 0)
	if got := c.read(); got != "['pmessage' '*' 'yard' 'a van']" || !slices.Equal(heard, []string{"a ship"}) {
		t.Errorf("the subscriber got %s, and the listener %q", got, heard)
	}
}

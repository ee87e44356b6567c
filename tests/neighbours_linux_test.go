package tests

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"latlng/tests/harness"
)

var neighbourSeed = flag.Uint64("neighbour-seed", 1, "decides the order and the sizes of what TestNoOnePaysForANeighbour does")

// A neighbour is a heavy user of the server, in a goroutine of its own.
type neighbour struct {
	*harness.Client
	*rand.Rand
	t *testing.T
}

// run sends a pipeline, and reports whether every command succeeded.
func (n neighbour) run(count int, command func(i int) []any) bool {
	const depth = 1000
	for from := 0; from < count; from += depth {
		for i := from; i < min(count, from+depth); i++ {
			n.Send(command(i)...)
		}
		for i := from; i < min(count, from+depth); i++ {
			if _, err := n.TryReceive(); err != nil {
				n.t.Errorf("a neighbour's %v: %v", command(i)[:1], err)
				return false
			}
		}
	}
	return true
}

func (n neighbour) do(words ...any) bool { return n.run(1, func(int) []any { return words }) }

// fill makes a collection of tens of thousands of points, all in a fence of the same name.
func (n neighbour) fill(key string) bool {
	return n.do("SETCHAN", key, "WITHIN", key, "FENCE", "MARGIN", 1, "DETECT", "enter,exit", "BOUNDS", 0, 0, 1, 1) &&
		n.run(30_000+n.IntN(20_000), func(i int) []any { return []any{"SET", key, i, "POINT", n.Float64(), n.Float64()} })
}

var heavyWork = []func(n neighbour) bool{
	func(n neighbour) bool { return n.fill("pdel") && n.do("PDEL", "pdel", "*") },
	func(n neighbour) bool { return n.fill("drop") && n.do("DROP", "drop") },
	func(n neighbour) bool {
		return n.fill("redraw") && n.do("SETCHAN", "redraw", "WITHIN", "redraw", "FENCE", "MARGIN", 1, "DETECT", "enter,exit", "BOUNDS", 5, 5, 6, 6) &&
			n.do("DELCHAN", "redraw")
	},
	func(n neighbour) bool {
		scans := 10_000 + n.IntN(10_000)
		if harness.Race() { // which makes each ten times slower
			scans /= 10
		}
		return n.do("EVALRO", "for i = 1, tonumber(ARGV[1]) do tile38.call('SCAN', 'big', 'MATCH', '*x', 'COUNT') end return 1", 0, scans)
	},
	func(n neighbour) bool {
		// Each of these points is near all the others, so their events would take over a gigabyte.
		report := func(i int) []any { return []any{"SET", "roam", i, "POINT", n.Float64() / 1000, n.Float64() / 1000} }
		return n.run(2000, report) && n.do("SETCHAN", "roam", "NEARBY", "roam", "FENCE", "ROAM", "roam", "*", 500) &&
			n.do("MULTI") && n.run(2000, report) && n.do("EXEC")
	},
	func(n neighbour) bool {
		return n.run(2+n.IntN(3), func(i int) []any { return []any{"SET", "hooked", i, "POINT", 0.5, 0.5} })
	},
}

// A bystander moves one van in and out of a fence, and watches it by webhook, channel and search.
type bystander struct {
	writer, subscriber *harness.Client
	receiver           *harness.Receiver
	moves              int
}

func newBystander(t *testing.T, server *harness.Server) *bystander {
	b := &bystander{writer: server.Dial(), subscriber: server.Dial(), receiver: harness.NewReceiver(t)}
	b.writer.Do("SETHOOK", "yard", b.receiver.URL, "WITHIN", "fleet", "FENCE", "DETECT", "enter,exit", "BOUNDS", 0, 0, 1, 1)
	b.writer.Do("SETCHAN", "calm", "WITHIN", "fleet", "FENCE", "DETECT", "enter,exit", "BOUNDS", 0, 0, 1, 1)
	b.subscriber.Do("SUBSCRIBE", "calm")
	return b
}

func (b *bystander) move(t *testing.T) {
	b.moves++
	b.writer.Want("OK", "SET", "fleet", "van", "FIELD", "move", b.moves, "POINT", 0.5, 2.5-float64(b.moves%2*2))
	b.writer.Want(b.moves%2, "WITHIN", "fleet", "COUNT", "BOUNDS", 0, 0, 1, 1)
	_, event := b.subscriber.Message()
	expect(t, fmt.Sprint(b.moves))(event.Get("fields.move").Int(), nil)
}

func TestNoOnePaysForANeighbour(t *testing.T) {
	t.Parallel()
	const maxMemory = 192 << 20
	t.Logf("-neighbour-seed %d", *neighbourSeed)
	random := rand.New(rand.NewPCG(*neighbourSeed, 0))
	server := harness.New(t, "--maxmemory", fmt.Sprint(maxMemory), "--script-timeout-ms", "600000", "--http-header-timeout-ms", "600000")
	server.OpenFiles = 256
	server.Start()
	b, c := newBystander(t, server), server.Dial()

	note := strings.Repeat("x", 32<<10)
	sendMany(c, 256, func(i int) []any { return []any{"SET", "big", i, "FIELD", "note", note, "POINT", 1, 2} })
	hanging := harness.NewReceiver(t)
	hanging.Answer(harness.Hang)
	var healthy []*harness.Receiver
	for i := range 400 {
		url := fmt.Sprint(hanging.URL, "/", i)
		if i%4 > 0 {
			healthy = append(healthy, harness.NewReceiver(t))
			url = healthy[len(healthy)-1].URL
		}
		c.Send("SETHOOK", fmt.Sprint("hook", i), url, "WITHIN", "hooked", "FENCE", "DETECT", "enter", "BOUNDS", 0, 0, 1, 1)
	}
	for range 400 {
		c.Receive()
	}

	// Each of these starts one neighbour. Those with a place on a port get it before idle clients take the rest.
	var starts []func()
	var working sync.WaitGroup
	for i, work := range heavyWork {
		n := neighbour{server.Dial(), rand.New(rand.NewPCG(*neighbourSeed, uint64(i+1))), t}
		starts = append(starts, func() { working.Go(func() { work(n) }) })
	}
	deafen(server.Dial()).Do("SUBSCRIBE", "roam")
	for range 12 {
		scanner, subscriber, web := deafen(server.Dial()), deafen(server.Dial()), deafen(harness.Dial(t, server.AdminAddr, nil))
		subscriber.Do("SUBSCRIBE", "pdel", "drop", "redraw")
		path := []string{"/collections/big/objects?limit=1000", "/channels/pdel/events"}[random.IntN(2)]
		starts = append(starts,
			func() { fmt.Fprint(scanner, "SCAN big LIMIT 1000\r\n") },
			func() { fmt.Fprintf(web, "GET %s HTTP/1.1\r\nHost: localhost\r\n\r\n", path) })
	}
	starts = append(starts, func() { fillPort(t, server) }, func() {
		for range 100 {
			harness.Dial(t, server.AdminAddr, nil)
		}
	})
	random.Shuffle(len(starts), func(i, j int) { starts[i], starts[j] = starts[j], starts[i] })

	// If the bystander fails, the neighbours must end before the test does.
	defer working.Wait()
	for _, start := range starts {
		start()
		b.move(t)
	}
	finished := make(chan struct{})
	go func() {
		working.Wait()
		close(finished)
	}()
	for running := true; running; b.move(t) {
		select {
		case <-finished:
			running = false
		default:
		}
	}
	c.Do("AOFSHRINK")

	// Delivery is at least once, so an attempt that timed out on a busy machine may come twice.
	next := int64(1)
	for next <= int64(b.moves) {
		if move := b.receiver.Next().Get("fields.move").Int(); move > next {
			t.Fatalf("the webhook of move %d came before that of move %d", move, next)
		} else if move == next {
			next++
		}
	}
	for _, r := range healthy {
		r.Next()
	}
	wantText(t, fmt.Sprint(c.Do("QUEUE", "yard")), "dead_letter 0")
	wantText(t, server.Log(), "max_client_buffers")
	wantNoShortage(t, server)
	peak := peakResident(t, server)
	t.Logf("%d moves; the process peaked at %.0f MB", b.moves, peak)
	// Beyond maxmemory come the buffers' budget, garbage, and the program. The race detector multiplies them all.
	if peak*1e6 > 3*maxMemory && !harness.Race() {
		t.Error("that is too much")
	}
}

package cluster

import (
	"math/rand/v2"
	"time"

	"github.com/gomodule/redigo/redis"

	"latlng/tests/harness"
)

// stockSize is enough objects for a PDEL of several steps.
const stockSize = 1000

// stock fills two collections with objects of new names, for a fault to strike while they are deleted.
func (l *load) stock() {
	l.t.Helper()
	const fill = `for i = tonumber(ARGV[1]), tonumber(ARGV[2]) do redis.call('SET', KEYS[1], 'n' .. i, 'POINT', 0.5, 0.5) end`
	for _, key := range []string{"pallets", "crates"} {
		l.insist("EVAL", fill, 1, key, l.crates+1, l.crates+stockSize)
	}
	l.crates += stockSize
}

// beginDeletes returns at a random point before, during or after the deletes of the stock.
func beginDeletes(conn redis.Conn) {
	_, _, _ = conn.Send("DROP", "pallets"), conn.Send("PDEL", "crates", "*"), conn.Flush() // finishDeletes allows for a failure
	time.Sleep(rand.N(15 * time.Millisecond))
}

// finishDeletes requires of a node that has caught up since the fault that each delete took all or
// nothing, and all if it was acknowledged. It then deletes what is left.
func (l *load) finishDeletes(conn redis.Conn, n *node) {
	l.t.Helper()
	for _, key := range []string{"pallets", "crates"} {
		_, unanswered := conn.Receive()
		var left int
		harness.Eventually(l.t, "a count of "+key, func() bool {
			var err error
			left, err = redis.Int(try(n.Addr, "SCAN", key, "COUNT"))
			return err == nil
		})
		if left != 0 && (left != stockSize || unanswered == nil) {
			l.t.Errorf("%d %s are left by a delete whose error is %v", left, key, unanswered)
		}
		l.insist("PDEL", key, "*")
	}
}

// checkDeletes requires one event for each crate.
func (l *load) checkDeletes() {
	l.t.Helper()
	eventIDs, read := map[string]string{}, 0
	l.deletes.Until(func(requests []harness.Request) bool {
		for ; read < len(requests); read++ {
			for _, event := range requests[read].Events() {
				crate, id := event.Get("id").Str, event.Get("event_id").Str
				if first, repeated := eventIDs[crate]; repeated && first != id {
					l.t.Errorf("crate %s was deleted twice", crate)
				}
				eventIDs[crate] = id
			}
		}
		return len(eventIDs) == l.crates
	})
}

package migrate

import (
	"strconv"
	"sync/atomic"
	"testing"

	"latlng/tests/harness"
)

// beforeFirst has a leader call f before it first answers a command.
func beforeFirst(from *leader, command string, f func()) {
	var done atomic.Bool
	from.change(func() {
		from.before = func(words []string) {
			if words[0] == command && !done.Swap(true) {
				f()
			}
		}
	})
}

func TestARepeatedComparisonRemovesAnExpiryThatHasGone(t *testing.T) {
	t.Parallel()
	from, to := startLeader(t, "", nil), harness.Start(t)
	run(from, "SET fleet a EX 5000 POINT 1 1")
	beforeFirst(from, "HOOKS", func() { // after the expiries
		from.dial().Do("PERSIST", "fleet", "a") // as Tile38's JDEL does, unlogged
		run(from, "SET fleet late POINT 1 1")
	})
	to.Tool("migrate", "tile38", from.addr(), "--once").Succeeds("copied 2 objects")
	to.Dial().Want(-1, "TTL", "fleet", "a")
}

func TestALatlngThatTakesNoExpiriesFailsTheCopy(t *testing.T) {
	t.Parallel()
	from, to := startLeader(t, "", nil), harness.Start(t)
	run(from, "SET fleet a EX 5000 POINT 1 1")
	beforeFirst(from, "TTL", func() { to.Dial().Do("READONLY", "yes") })
	to.Tool("migrate", "tile38", from.addr(), "--once").Fails("latlng refused a write", "The copy is incomplete")
}

// Corrections and expiries share a connection, and there are enough of both for several batches.
func TestExpiriesAndCorrectionsTakeTurns(t *testing.T) {
	t.Parallel()
	const objects = 1100
	from, to := startLeader(t, "", nil), harness.Start(t)
	unlogged, c := from.dial(), to.Dial()
	for i := range objects {
		from.write("SET", "fleet", strconv.Itoa(i), "EX", "5000", "POINT", "1", "1")
		unlogged.Do("FSET", "fleet", i, "speed", 1)
	}
	to.Tool("migrate", "tile38", from.addr(), "--once").Succeeds("copied 1100 objects")
	wantSameObjects(t, from, c)
	for i := range objects {
		if ttl := c.Do("TTL", "fleet", i).(int); ttl < 4800 {
			t.Fatalf("object %d has a TTL of %d", i, ttl)
		}
	}
}

package cluster

import (
	"testing"
	"time"
)

func TestWhenALeaseIsVacant(t *testing.T) {
	const s = time.Second
	var seen leaseObserver
	check := func(why string, want bool, member string, now instant) {
		t.Helper()
		if seen.vacant(member, now) != want {
			t.Errorf("%s: vacant is not %v", why, want)
		}
	}
	check("before any look", false, "b", 100*s)
	seen.note(claim{}, 0, 1*s, 2*s)
	check("never held", true, "b", 2*s)

	held := claim{Holder: "a", Millis: 3000}
	seen.note(held, 5, 3*s, 4*s)
	check("counted from the end of the look", false, "b", 7*s-1)
	check("one's own", true, "a", 4*s)
	seen.note(held, 5, 5*s, 6*s)
	seen.note(claim{}, 4, 6*s, 6*s) // from a replica that is behind
	check("a stale release", false, "b", 6*s)
	check("stood still for a lease", true, "b", 7*s)

	seen.note(claim{}, 6, 8*s, 9*s)
	check("released", true, "b", 9*s)
}

func TestFreshnessComesOnlyFromNewClaims(t *testing.T) {
	var seen leaseObserver
	for i, step := range []struct {
		revision uint64
		want     instant
	}{{5, 0}, {5, 0}, {6, 20}, {6, 0}, {5, 0}, {9, 50}} {
		began := instant(10 * (i + 1))
		if got := seen.note(claim{}, step.revision, began, began+5); got != step.want {
			t.Errorf("look %d: written after %d, want %d", i, got, step.want)
		}
	}
	ahead := targets{{3, 10}, {3, 20}, {8, 30}}
	for _, step := range []target{{2, 0}, {7, 20}, {7, 0}, {9, 30}} {
		if got := ahead.reach(step.position); got != step.at {
			t.Errorf("at position %d: fresh at %d, want %d", step.position, got, step.at)
		}
	}
}

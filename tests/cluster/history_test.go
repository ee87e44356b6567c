//go:build unix

package cluster

import (
	"fmt"
	"testing"

	"latlng/tests/harness"
)

func TestAFollowerHasTheLeadersHistory(t *testing.T) {
	t.Parallel()
	r := newSmallRig(t, 2, steady...)
	leader, followers := r.acquainted()
	l, f := leader.Dial(), followers[0].Dial()
	l.Want("OK", "HISTORY", "fleet", "36500d")
	l.Want("OK", "HISTORY", "brief", "1s")
	l.Do("SET", "brief", "van", "POINT", 1, 1)
	for _, at := range []int{100, 300, 200} {
		l.Do("SET", "fleet", "van", "AT", at, "POINT", at/100, 1)
		l.Do("SET", "fleet", "gone", "AT", at, "POINT", 2, 1)
	}
	l.Want(1, "FORGET", "fleet", "gone")

	for _, read := range [][]any{{"TRACK", "fleet", "van"}, {"REPLAY", "NEARBY", "fleet", "POINT", 2, 1, 100}} {
		want := fmt.Sprint(l.Do(read...))
		harness.Eventually(t, want, func() bool { return fmt.Sprint(f.Do(read...)) == want })
	}
	// A follower has no timers, so it is the leader's cut that frees the brief track.
	harness.Eventually(t, "the cut", func() bool { return fmt.Sprint(f.Do("HISTORY", "brief")) == "[retention_s 1 tracks 0 fixes 0 bytes 0]" })
	f.WantError("READONLY", "HISTORY", "fleet", "OFF")
	f.WantError("READONLY", "FORGET", "fleet", "van")
}

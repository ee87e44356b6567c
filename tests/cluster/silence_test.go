//go:build unix

package cluster

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"latlng/tests/harness"
)

func TestANewLeaderKnowsWhoIsSilentInWhichZone(t *testing.T) {
	t.Parallel()
	r, receiver := newSmallRig(t, 2, steady...), harness.NewReceiver(t)
	// events waits for n events. A delivery may be repeated across a failover, but then with the same id.
	events := func(n int) (all []string) {
		receiver.Until(func(requests []harness.Request) bool {
			byID := map[string]string{}
			for _, request := range requests {
				byID[request.Get("event_id").Str] = request.Get("[id,detect,zone.id,zone.properties.list]").Raw
			}
			all = slices.Sorted(maps.Values(byID))
			return len(all) >= n
		})
		return all
	}
	leader, followers := r.whole()
	c, follower := leader.Dial(), followers[0].Dial()
	c.Do("SETHOOK", "lost", receiver.URL, "INTERSECTS", "fleet", "DETECT", "exit,silent,back", "SILENT", 0.05, "BUFFER", 100, "ZONES", "FROM", "sites")
	c.Do("SET", "sites", "kept", "FIELD", "list", 1, "POINT", 1, 1)
	c.Do("SET", "sites", "closed", "FIELD", "list", 1, "POINT", 2, 2)
	c.Do("SET", "fleet", "a", "POINT", 1, 1)
	c.Do("SET", "fleet", "b", "POINT", 2, 2)
	events(2)
	c.Do("SET", "draft", "kept", "FIELD", "list", 2, "POINT", 1, 1)
	c.Do("SET", "draft", "opened", "FIELD", "list", 2, "POINT", 3, 3)
	c.Do("RENAME", "draft", "sites")

	occupants := fmt.Sprint(c.Do("OCCUPANTS", "lost"))
	if !strings.Contains(occupants, "silent_since") || strings.Contains(occupants, "closed") {
		t.Fatalf("the leader has %s", occupants)
	}
	harness.Eventually(t, occupants, func() bool { return fmt.Sprint(follower.Do("OCCUPANTS", "lost")) == occupants })
	follower.Want(c.Do("VISITS", "fleet", "a"), "VISITS", "fleet", "a")

	leader.stop()
	c = r.leader().Dial()
	c.Do("SET", "fleet", "b", "POINT", 3, 3)
	events(3) // by now a would have fallen silent again
	c.Do("SET", "fleet", "a", "POINT", 9, 9)
	want := []string{
		`["a","back","kept",2]`, `["a","exit","kept",2]`, `["a","silent","kept",1]`,
		`["b","silent","closed",1]`, `["b","silent","opened",2]`,
	}
	if got := events(5); !slices.Equal(got, want) {
		t.Errorf("got %s, want %s", got, want)
	}
}

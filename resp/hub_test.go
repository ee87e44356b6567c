package resp

import (
	"math/rand/v2"
	"strings"
	"testing"

	"latlng/internal/lang/glob"
)

func TestPatternIndexAgreesWithMatchingEach(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(parts ...string) string {
		var w strings.Builder
		for range random.IntN(4) {
			w.WriteString(parts[random.IntN(len(parts))])
		}
		return w.String()
	}
	long := strings.Repeat("a", maxPrefix)
	var hub Hub
	conn, patterns := new(Conn), map[string]bool{}
	for range 3000 {
		if pattern := word("a", "b", long, "*", "?", "[ab]", `\*`); patterns[pattern] {
			hub.remove(ByPattern, pattern, conn)
			delete(patterns, pattern)
		} else {
			hub.add(ByPattern, pattern, conn)
			patterns[pattern] = true
		}
		channel, want := word("a", "b", long, "*"), 0
		for pattern := range patterns {
			if glob.Match(pattern, channel) {
				want++
			}
		}
		if got := hub.Count(channel, func(*Conn) bool { return true }); got != want {
			t.Fatalf("%q matches %d patterns, not %d", channel, want, got)
		}
	}
	for pattern := range patterns {
		hub.remove(ByPattern, pattern, conn)
	}
	if len(hub.patterns) != 0 || hub.starts != [maxPrefix + 1]int{} {
		t.Errorf("left behind: %v, %v", hub.patterns, hub.starts)
	}
}

//go:build unix

package cluster

import (
	"io"
	"strings"
	"testing"

	"latlng/tests/harness"
)

func TestANewLeaderFinishesALargeDelete(t *testing.T) {
	t.Parallel()
	const trucks = 5000
	r := newSmallRig(t, 2)
	old, followers := r.whole()
	c, idle, witness, receiver := old.Dial(), old.Dial(), followers[0].Dial(), harness.NewReceiver(t)
	c.Do("EVAL", "for i = 1, tonumber(ARGV[1]) do redis.call('SET', 'fleet', 'truck' .. i, 'POINT', 1, 1) end", 0, trucks)
	c.Do("SET", "fleet", "van", "POINT", 1, 1)
	c.Do("SETHOOK", "post", receiver.URL, "BATCH", 500, "WITHIN", "fleet", "BOUNDS", 0, 0, 2, 2)
	c.Do("SETCHAN", "small", "WITHIN", "fleet", "MATCH", "truck1", "BOUNDS", 0, 0, 2, 2)
	// A subscriber that takes none of these 20 MB holds the delete back for a second, which is when the leader dies.
	c.Do("SETCHAN", "large", "META", "padding", strings.Repeat("x", 4000), "WITHIN", "fleet", "BOUNDS", 0, 0, 2, 2)
	idle.Do("SUBSCRIBE", "large")
	witness.Do("SUBSCRIBE", "small")
	_, err := io.WriteString(c, "PDEL fleet truck*\r\n")
	must(t, err)
	witness.Message()
	old.kill()

	followers[0].Dial().Want(1, "SCAN", "fleet", "COUNT")
	ids, read := map[string]bool{}, 0
	receiver.Until(func(requests []harness.Request) bool {
		for ; read < len(requests); read++ {
			for _, event := range requests[read].Events() {
				ids[event.Get("id").Str] = true
			}
		}
		return len(ids) == trucks
	})
}

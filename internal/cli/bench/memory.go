package bench

import (
	"cmp"
	"strconv"

	"github.com/gomodule/redigo/redis"
)

// memory is the growth that a fleet in motion causes. Garbage is collected before the first
// reading, or the fleet would move into it unseen, and not before the second, so that it counts.
func memory(detailed bool) func(*trial) (outcome, error) {
	return func(t *trial) (outcome, error) {
		if _, err := t.conn.Do("GC"); err != nil {
			return outcome{}, err
		}
		before, err := t.heldBytes()
		if err != nil {
			return outcome{}, err
		}
		n := t.size(1_000_000)
		c := newCity(t.collection("fleet"), t.Seed, n)
		c.detailed = detailed
		if err := t.stream(n, c.report); err != nil {
			return outcome{}, err
		}
		if err := t.stream(n, func(s *script, _ int) { c.moveOne(s) }); err != nil {
			return outcome{}, err
		}
		after, err := t.heldBytes()
		return single((after - before) / float64(n)), err
	}
}

// heldBytes is what the server's runtime has taken from the system and not given back. Tile38
// refreshes these figures only now and then, so it waits for a reading that is new.
func (t *trial) heldBytes() (float64, error) {
	stale, err := redis.StringMap(t.conn.Do("SERVER", "EXT"))
	if err != nil {
		return 0, err
	}
	var stats map[string]string
	err = t.poll(func() (_ bool, err error) {
		stats, err = redis.StringMap(t.conn.Do("SERVER", "EXT"))
		total, given := stats["alloc_bytes_total"]
		return !given || total != stale["alloc_bytes_total"], err
	})
	taken, takenErr := strconv.ParseFloat(stats["sys_bytes"], 64)
	released, releasedErr := strconv.ParseFloat(stats["heap_released_bytes"], 64)
	return taken - released, cmp.Or(err, takenErr, releasedErr)
}

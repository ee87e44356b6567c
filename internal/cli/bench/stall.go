package bench

import (
	"strconv"
	"time"

	"github.com/gomodule/redigo/redis"
)

// A disturbance makes its preparations, and returns the work during which writes are timed.
type disturbance func(*trial, *city) (work func() error, err error)

// probes is the number of objects that the timed writes move. They are not the city's
// vehicles, because a write would save one from expiry.
const probes = 100

// stall is the longest wait of one client that writes to a large collection without pause.
func stall(prepare disturbance) func(*trial) (outcome, error) {
	return func(t *trial) (outcome, error) {
		c, err := t.populate(5_000_000)
		if err != nil {
			return outcome{}, err
		}
		work, err := prepare(t, c)
		if err != nil {
			return outcome{}, err
		}
		conn, err := t.server.dial(t.ctx)
		if err != nil {
			return outcome{}, err
		}
		defer conn.Close()
		writer := commander(conn)
		var worst time.Duration
		err = repeatDuring(func() error {
			p, start := c.somewhere(), time.Now()
			_, err := writer.Do("SET", c.key, "probe"+strconv.Itoa(c.random.IntN(probes)), "POINT", degrees(p.lat), degrees(p.lon))
			worst = max(worst, time.Since(start))
			return err
		}, work)
		return single(milliseconds(worst)), err
	}
}

// idleness shows what the machine and its disk cost by themselves.
func idleness(t *trial, _ *city) (func() error, error) {
	return func() error { return t.sleep(time.Duration(t.repeats(5000)) * time.Millisecond) }, nil
}

func compaction(t *trial, _ *city) (func() error, error) {
	return func() error {
		if _, err := t.conn.Do("AOFSHRINK"); err != nil || t.server.Product == productLatlng {
			return err
		}
		return t.poll(func() (bool, error) { // Tile38 replies before it has finished
			stats, err := redis.StringMap(t.conn.Do("SERVER", "EXT"))
			return stats["tile38_aof_rewrite_in_progress"] != "true", err
		})
	}, nil
}

// massExpiry gives every vehicle nearly the same deadline. A first pass, with a distant one,
// shows how far ahead that must be for the second pass to end before it.
func massExpiry(t *trial, c *city) (func() error, error) {
	expireAt := func(deadline time.Time) error {
		return t.stream(len(c.vehicles), func(s *script, i int) {
			s.add(i, "EXPIRE", c.key, vehicleID(i), strconv.FormatFloat(max(0, time.Until(deadline).Seconds()), 'f', 3, 64))
		})
	}
	start := time.Now()
	if err := expireAt(start.Add(24 * time.Hour)); err != nil {
		return nil, err
	}
	err := expireAt(time.Now().Add(2 * time.Since(start)))
	return func() error {
		return t.poll(func() (bool, error) {
			left, err := storedObjects(t.conn, c.key)
			return left <= probes, err
		})
	}, err
}

func storedObjects(conn redis.Conn, key string) (int, error) {
	all, err := redis.Values(conn.Do("STATS", key))
	if err != nil || len(all) == 0 || all[0] == nil {
		return 0, err
	}
	stats, err := redis.IntMap(all[0], nil)
	return stats["num_objects"], err
}

// fullScan looks at every object twice: for a count that no index can give, and for a reply with every id.
func fullScan(t *trial, c *city) (func() error, error) {
	scans := newScript(1, 1)
	scans.add(0, "SCAN", c.key, "WHERE", "speed", "1", "+inf", "COUNT")
	scans.add(0, "SCAN", c.key, "LIMIT", strconv.Itoa(len(c.vehicles)+probes), "IDS")
	return func() error {
		_, err := t.play(scans)
		return err
	}, nil
}

func backlog(t *trial, _ *city) (func() error, error) {
	r, err := t.route(t.collection("yard"), hookLane, 0)
	if err != nil {
		return nil, err
	}
	jobs := t.size(1_000_000)
	err = t.queueBacklog(r.key, r.sender, jobs)
	return func() error {
		if _, err := t.conn.Do("RESUMEHOOK", r.sender); err != nil {
			return err
		}
		return t.await(r.receiver, jobs, 0)
	}, err
}

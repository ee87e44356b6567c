package bench

import (
	"cmp"
	"strconv"

	"github.com/gomodule/redigo/redis"
)

func move(conns, depth, moves int) func(*trial) (outcome, error) {
	return func(t *trial) (outcome, error) {
		c, err := t.populate(200_000)
		if err != nil {
			return outcome{}, err
		}
		found, err := t.rate(c.drive(newScript(conns, depth), t.repeats(moves)))
		if err != nil {
			return found, err
		}
		found.answer, err = t.census(c)
		return found, err
	}
}

// census counts the vehicles in some areas, which shows that the writes reached the index.
func (t *trial) census(c *city) (answer int, err error) {
	s := newScript(1, 16)
	for range 200 {
		s.add(0, c.countInZone()...)
	}
	return t.play(s)
}

func fenced(t *trial) (outcome, error) {
	c, err := t.populate(200_000)
	if err != nil {
		return outcome{}, err
	}
	err = t.stream(t.size(10_000), func(s *script, i int) {
		s.add(0, "SETCHAN", t.prefix+"zone"+strconv.Itoa(i), "INTERSECTS", c.key, "FENCE", "DETECT", "enter,exit", "OBJECT", c.zone())
	})
	if err != nil {
		return outcome{}, err
	}
	moves := c.drive(newScript(16, 64), t.repeats(300_000))
	var found outcome
	events, err := t.countEvents(func() (err error) {
		found, err = t.rate(moves)
		return err
	})
	found.answer = events
	return found, err
}

// countEvents counts the messages that work causes on the trial's channels.
func (t *trial) countEvents(work func() error) (int, error) {
	conn, err := t.server.dial(t.ctx)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	subscriber, last := redis.PubSubConn{Conn: commander(conn)}, t.prefix+"end"
	if _, err := subscriber.Conn.Do("PSUBSCRIBE", t.prefix+"*"); err != nil {
		return 0, err
	}
	count, ended := 0, make(chan error, 1)
	go func() {
		for ; ; count++ {
			reply := subscriber.Receive()
			if message, ok := reply.(redis.Message); !ok || message.Channel == last {
				err, _ := reply.(error)
				ended <- err
				return
			}
		}
	}()
	if err = work(); err == nil {
		_, err = t.conn.Do("PUBLISH", last, "end")
	}
	if err != nil {
		conn.Close()
	}
	err = cmp.Or(err, <-ended)
	return count, err
}

func search(n int, command func(*city) []string) func(*trial) (outcome, error) {
	return func(t *trial) (outcome, error) {
		c, err := t.populate(500_000)
		if err != nil {
			return outcome{}, err
		}
		searches := newScript(16, 16)
		for i := range t.repeats(n) {
			searches.add(i, command(c)...)
		}
		return t.rate(searches)
	}
}

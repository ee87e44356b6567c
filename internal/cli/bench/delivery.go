package bench

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/gomodule/redigo/redis"
)

// A lane sends each crossing of a collection to a URL, and returns the sender's name.
type lane func(t *trial, key, url string) (string, error)

func hookLane(t *trial, key, url string) (string, error) {
	name := t.sender("hook")
	_, err := t.conn.Do("SETHOOK", slices.Concat([]any{name, url, "WITHIN", key}, yard)...)
	return name, err
}

func subscriptionLane(t *trial, key, url string) (string, error) {
	name := t.sender("subscription")
	_, err := t.conn.Do("SETSUB", name, url, "EVENTS", "object.set", "KEY", key)
	return name, err
}

// A route is a collection whose crossings reach a receiver.
type route struct {
	key, sender string
	receiver    *receiver
}

func (t *trial) route(key string, via lane, delay time.Duration) (r route, err error) {
	r.key = key
	if r.receiver, err = t.receive(delay); err == nil {
		r.sender, err = via(t, key, r.receiver.url)
	}
	return r, err
}

// deliver times a burst from its first write to its last webhook, or for ten seconds after the writes.
func deliver(delay time.Duration) func(*trial) (outcome, error) {
	return func(t *trial) (outcome, error) {
		r, err := t.route(t.collection("yard"), hookLane, delay)
		if err != nil {
			return outcome{}, err
		}
		burst := crossings(r.key, t.size(10_000), 4)
		start := time.Now()
		if _, err := t.play(burst); err != nil {
			return outcome{}, err
		}
		err = t.await(r.receiver, burst.total, 10*time.Second)
		count, last := r.receiver.progress()
		return single(float64(count) / last.Sub(start).Seconds()), err
	}
}

func latency(t *trial) (outcome, error) {
	r, err := t.route(t.collection("yard"), hookLane, 0)
	if err != nil {
		return outcome{}, err
	}
	_, delivery, err := t.trickle(r)
	return single(delivery), err
}

// trickle makes spaced writes of new vehicles, and returns the p99 of the waits for their
// replies and for their webhooks.
func (t *trial) trickle(r route) (write, delivery float64, err error) {
	first, _ := r.receiver.progress()
	n := t.repeats(1000)
	sent, writes, deliveries := make([]time.Time, n), make([]time.Duration, n), make([]time.Duration, n)
	for i := range n {
		words := crossing{vehicle: first + i}.command(r.key)
		args := redis.Args{}.AddFlat(words[1:])
		sent[i] = time.Now()
		_, err := t.conn.Do(words[0], args...)
		writes[i] = time.Since(sent[i])
		if err := cmp.Or(err, t.sleep(2*time.Millisecond)); err != nil {
			return 0, 0, err
		}
	}
	if err := t.await(r.receiver, first+n, 0); err != nil {
		return 0, 0, err
	}
	for i := range n {
		deliveries[i] = r.receiver.arrival(crossing{vehicle: first + i}).Sub(sent[i])
	}
	return p99(writes), p99(deliveries), nil
}

// The busy phase has the flood's writes without its events, which tells the cost of one from the other.
var floodParts = []string{"write-idle", "delivery-idle", "write-busy", "delivery-busy", "write-flooded", "delivery-flooded"}

// flood measures one lane while the other takes events faster than its slow receiver does.
func flood(measured, flooded lane) func(*trial) (outcome, error) {
	return func(t *trial) (found outcome, err error) {
		if err := t.requirePublishing(); err != nil {
			return found, err
		}
		r, err := t.route(t.collection("yard"), measured, 0)
		if err != nil {
			return found, err
		}
		measure := func() error {
			write, delivery, err := t.trickle(r)
			found.figures = append(found.figures, write, delivery)
			return err
		}
		key := t.collection("flood")
		load := crossings(key, t.size(5000), 2)
		playLoad := func() error {
			_, err := t.play(load)
			return err
		}
		if err := measure(); err != nil {
			return found, err
		}
		if err := repeatDuring(playLoad, measure); err != nil {
			return found, err
		}
		if _, err := t.route(key, flooded, 20*time.Millisecond); err != nil {
			return found, err
		}
		if err := playLoad(); err != nil { // so that there is a backlog from the first write on
			return found, err
		}
		err = repeatDuring(playLoad, measure)
		return found, err
	}
}

func (t *trial) requirePublishing() error {
	const setting = "enable_api_event_queue"
	values, err := redis.StringMap(t.conn.Do("CONFIG", "GET", setting))
	if err == nil && values[setting] != "yes" {
		return errors.New("subscriptions publish nothing; turn them on with CONFIG SET " + setting + " yes")
	}
	return err
}

// repeatDuring runs step again and again, at least once, for as long as work takes.
func repeatDuring(step, work func() error) error {
	worked := make(chan error, 1)
	go func() { worked <- work() }()
	for {
		if err := step(); err != nil {
			return cmp.Or(<-worked, err)
		}
		select {
		case err := <-worked:
			return err
		default:
		}
	}
}

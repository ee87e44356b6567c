package bench

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/gomodule/redigo/redis"
)

const (
	drainedJobs   = 200_000
	eventsEach    = 4 // of a vehicle in a backlog
	pullGroup     = "bench"
	pullConsumers = 4
	pullCount     = 500
)

// queueBacklog pauses a hook, and gives it jobs.
func (t *trial) queueBacklog(key, hook string, jobs int) error {
	if _, err := t.conn.Do("PAUSEHOOK", hook); err != nil {
		return fmt.Errorf("pause the hook: %w", err)
	}
	return t.stream(jobs, func(s *script, i int) {
		c := crossing{i / eventsEach, i % eventsEach}
		s.add(c.vehicle, c.command(key)...)
	})
}

// drain times a backlog, from the resumption of its hook until the server has no job left. take plays
// the part of the endpoint meanwhile, and fails if that did not get every event.
func (t *trial) drain(url string, take func(jobs int) error) (outcome, error) {
	key, jobs := t.collection("yard"), t.size(drainedJobs)
	hook, err := hookLane(t, key, url)
	if err == nil {
		err = t.queueBacklog(key, hook, jobs)
	}
	if err != nil {
		return outcome{}, err
	}
	if queued, err := t.queueOf(hook); err != nil || queued.left != jobs {
		return outcome{}, cmp.Or(err, fmt.Errorf("%d writes queued %d jobs", jobs, queued.left))
	}
	start := time.Now()
	if _, err := t.conn.Do("RESUMEHOOK", hook); err != nil {
		return outcome{}, err
	}
	if err := take(jobs); err != nil {
		return outcome{}, err
	}
	err = t.awaitEmptyQueue(hook)
	return single(float64(jobs) / time.Since(start).Seconds()), err
}

// A queueState is what QUEUE says of one hook.
type queueState struct{ left, dead int }

func (t *trial) queueOf(hook string) (q queueState, err error) {
	members, err := redis.Values(t.conn.Do("QUEUE", hook))
	for i := 0; i+1 < len(members); i += 2 {
		n, _ := members[i+1].(int64)
		switch name, _ := members[i].([]byte); string(name) {
		case "pending", "leased":
			q.left += int(n)
		case "dead_letter":
			q.dead = int(n)
		}
	}
	return q, err
}

func (t *trial) awaitEmptyQueue(hook string) error {
	last, moved := 0, time.Now()
	return t.poll(func() (bool, error) {
		q, err := t.queueOf(hook)
		if q.left != last {
			last, moved = q.left, time.Now()
		}
		if q.dead > 0 || time.Since(moved) > silence {
			return false, fmt.Errorf("the endpoint has not taken %d events; the server's log says why", q.left+q.dead)
		}
		return q.left == 0, err
	})
}

func drainToHTTP(t *trial) (outcome, error) {
	r, err := t.receive(0)
	if err != nil {
		return outcome{}, err
	}
	return t.drain(r.url, func(jobs int) error { return t.await(r, jobs, 0) })
}

// drainToBroker needs no client of its own, since a job leaves the queue only once the broker has confirmed it.
func drainToBroker(scheme string) func(*trial) (outcome, error) {
	return func(t *trial) (outcome, error) {
		return t.drain(t.Brokers[scheme], func(int) error { return nil })
	}
}

func drainByPulling(t *trial) (found outcome, err error) {
	p := &pull{trial: t, stream: t.prefix + "stream", next: map[int]int{}}
	found, err = t.drain("stream://"+p.stream, func(jobs int) error {
		p.left = jobs
		var consumers sync.WaitGroup
		errs := make([]error, pullConsumers)
		for i := range errs {
			consumers.Go(func() {
				if errs[i] = p.consume(strconv.Itoa(i)); errs[i] != nil {
					p.giveUp()
				}
			})
		}
		consumers.Wait()
		return cmp.Or(errs...)
	})
	_, failure := t.conn.Do("XGROUP", "DESTROY", p.stream, pullGroup)
	return found, cmp.Or(err, failure)
}

// A pull is the consumers of one stream. They check that each vehicle's events come in order.
type pull struct {
	*trial
	stream string

	mu   sync.Mutex
	next map[int]int // by vehicle, the crossing that is due
	left int
}

func (p *pull) giveUp() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.left = 0
}

// consume is the plain loop: read, handle, acknowledge. It waits only briefly, to notice that the others have finished.
func (p *pull) consume(name string) error {
	socket, err := p.server.dial(p.ctx)
	if err != nil {
		return err
	}
	defer socket.Close()
	conn := commander(socket)
	for last := time.Now(); p.ctx.Err() == nil; {
		entries, err := streamEntries(conn.Do("XREADGROUP", "GROUP", pullGroup, name, "COUNT", pullCount, "BLOCK", 10, "STREAMS", p.stream, ">"))
		if err != nil {
			return err
		}
		ids, left, err := p.handle(entries)
		if err == nil && len(ids) > 0 {
			_, err = conn.Do("XACK", append([]any{p.stream, pullGroup}, ids...)...)
			last = time.Now()
		}
		switch {
		case err != nil || left <= 0:
			return err
		case time.Since(last) > silence:
			return fmt.Errorf("%d events did not come", left)
		}
	}
	return p.ctx.Err()
}

// streamEntries unwraps the reply to a read of one stream.
func streamEntries(reply any, err error) (entries []any, _ error) {
	if reply == nil || err != nil {
		return nil, err
	}
	var stream []any
	if _, err := redis.Scan(asList(reply), &stream); err != nil {
		return nil, err
	}
	_, err = redis.Scan(stream, nil, &entries)
	return entries, err
}

func asList(reply any) []any {
	list, _ := reply.([]any)
	return list
}

func (p *pull) handle(entries []any) (ids []any, left int, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, entry := range entries {
		parts := asList(entry)
		if len(parts) != 2 || len(asList(parts[1])) != 2 {
			return nil, 0, errors.New("an entry is not an id and one field")
		}
		event, _ := asList(parts[1])[1].([]byte)
		c, err := crossingOf(event)
		switch due := p.next[c.vehicle]; {
		case err != nil || c.n > due:
			return nil, 0, fmt.Errorf("an event came out of order: %s", event)
		case c.n == due:
			p.next[c.vehicle]++
			p.left--
		}
		ids = append(ids, parts[0])
	}
	return ids, p.left, nil
}

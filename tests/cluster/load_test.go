package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/gomodule/redigo/redis"

	"latlng/tests/harness"
)

const (
	movers, registerClients, registers = 4, 4, 3
	pipelineDepth                      = 4
	// pace leaves the machine to the servers, and lets the webhooks keep up.
	pace = 25 * time.Millisecond
)

// A load is clients that find the leader, use it, and note what they are told.
//
// A mover pipelines transactions that each leave a numbered crumb and move its object inside a fence.
// So the crumbs say which writes were committed, and there must be just one event for each.
// The other clients read and write a few registers, for the check of linearizability.
type load struct {
	*rig
	receiver *harness.Receiver
	began    time.Time
	stop     func()
	acks     atomic.Int64

	notes   sync.Mutex
	acked   map[string]bool // for each crumb that was sent
	history []porcupine.Operation
}

// An access is a write of a value, or a read that returned it. No value is written twice.
type access struct {
	register, value string
	write           bool
}

func startLoad(r *rig) *load {
	l := &load{rig: r, receiver: harness.NewReceiver(r.t), began: time.Now(), acked: map[string]bool{}}
	harness.Eventually(r.t, "the hook to be set", func() bool {
		_, err := try(r.leader().Addr, "SETHOOK", "moves", l.receiver.URL, "WITHIN", "fleet", "DETECT", "inside", "BOUNDS", 0, 0, 1, 1)
		return err == nil
	})
	ctx, cancel := context.WithCancel(context.Background())
	var clients sync.WaitGroup
	for i := range movers + registerClients {
		step := l.move
		if i >= movers {
			step = l.access
		}
		clients.Go(func() { l.client(ctx, i, step) })
	}
	l.stop = func() { cancel(); clients.Wait() }
	r.t.Cleanup(l.stop)
	return l
}

func (l *load) client(ctx context.Context, id int, step func(conn redis.Conn, client, round int) error) {
	// Half of the clients move on from a silent leader, and half wait to hear what it says when it wakes.
	patience := []time.Duration{time.Second, harness.Patience}[id%2]
	var conn redis.Conn
	for round := 0; ctx.Err() == nil; round++ {
		if time.Sleep(pace); conn == nil {
			addrs := l.addrs()
			conn, _ = dialLeader(addrs[rand.IntN(len(addrs))], patience)
		} else if step(conn, id, round) != nil {
			conn.Close()
			conn = nil
		}
	}
	if conn != nil {
		conn.Close()
	}
}

func crumb(mover, n int) string { return fmt.Sprintf("%d-%09d", mover, n) }

func (l *load) noteCrumb(id string, acked bool) {
	l.notes.Lock()
	defer l.notes.Unlock()
	l.acked[id] = acked
}

func (l *load) move(conn redis.Conn, mover, round int) (err error) {
	first := round*pipelineDepth + 1
	for n := first; n < first+pipelineDepth; n++ {
		l.noteCrumb(crumb(mover, n), false)
		err = errors.Join(err, conn.Send("MULTI"), conn.Send("SET", "crumbs", crumb(mover, n), "POINT", 0, 0),
			conn.Send("SET", "fleet", mover, "FIELD", "n", n, "POINT", rand.Float64(), 0.5), conn.Send("EXEC"))
	}
	err = errors.Join(err, conn.Flush())
	for i := 0; i < 4*pipelineDepth && err == nil; i++ {
		var reply any
		if reply, err = conn.Receive(); err == nil && i%4 == 3 {
			if results, _ := redis.Strings(reply, nil); !slices.Equal(results, []string{"OK", "OK"}) {
				return fmt.Errorf("EXEC gave %v", reply) // as when the term ends between two commands
			}
			l.noteCrumb(crumb(mover, first+i/4), true)
			l.acks.Add(1)
		}
	}
	return err
}

func (l *load) access(conn redis.Conn, client, round int) (err error) {
	a := access{register: fmt.Sprint(rand.IntN(registers)), write: rand.IntN(2) == 0}
	called := time.Since(l.began)
	if a.write {
		a.value = crumb(client, round)
		_, err = conn.Do("SET", "registers", a.register, "STRING", a.value)
	} else if a.value, err = redis.String(conn.Do("GET", "registers", a.register)); errors.Is(err, redis.ErrNil) {
		err = nil
	}
	returned := time.Since(l.began)
	if err != nil {
		returned = unanswered
	}
	if a.write || err == nil {
		l.notes.Lock()
		defer l.notes.Unlock()
		l.history = append(l.history, porcupine.Operation{ClientId: client, Input: a, Call: int64(called), Return: int64(returned)})
	}
	return err
}

const unanswered = math.MaxInt64

// awaitProgress waits until the movers are being served.
func (l *load) awaitProgress() {
	l.t.Helper()
	goal := l.acks.Load() + 10*pipelineDepth
	harness.Eventually(l.t, "writes to be acknowledged", func() bool { return l.acks.Load() >= goal })
}

// check stops the load, and holds every node and the receiver to what the clients were told.
func (l *load) check() {
	l.t.Helper()
	l.awaitProgress()
	l.stop()
	state := l.settledState()
	committed := map[string]bool{}
	for _, id := range state.crumbs {
		committed[id] = true
		if _, sent := l.acked[id]; !sent {
			l.t.Errorf("write %s was invented", id)
		}
	}
	for id, acked := range l.acked {
		if acked && !committed[id] {
			l.t.Errorf("write %s was acknowledged and lost", id)
		}
	}
	repeats := l.checkEvents(committed)
	l.checkLinearizable()
	l.t.Logf("%d writes acknowledged, %d committed, %d webhooks repeated, %d register operations", l.acks.Load(), len(committed), repeats, len(l.history))
}

type state struct {
	crumbs []string
	rest   string
}

func readState(addr string) (s state, err error) {
	page, err := redis.Values(try(addr, "SCAN", "crumbs", "LIMIT", math.MaxInt32, "IDS"))
	if err != nil {
		return s, err
	}
	for _, read := range [][]any{{"SCAN", "fleet"}, {"SCAN", "registers"}, {"HOOKS", "*"}, {"OCCUPANTS", "moves"}} {
		reply, err := try(addr, read[0].(string), read[1:]...)
		if err != nil {
			return s, err
		}
		s.rest += fmt.Sprintf("%s\n", reply)
	}
	s.crumbs, err = redis.Strings(page[1], nil)
	return s, err
}

// settledState waits until the leader has delivered everything and every follower agrees with it.
func (l *load) settledState() (want state) {
	l.t.Helper()
	harness.Eventually(l.t, "an empty queue and nodes that agree", func() bool {
		leader := l.leader()
		jobs, err := redis.Values(try(leader.Addr, "JOBS", "STATUS", "pending"))
		if err != nil || len(jobs[1].([]any)) > 0 {
			return false
		}
		if want, err = readState(leader.Addr); err != nil {
			return false
		}
		return !slices.ContainsFunc(l.nodes, func(n *node) bool {
			got, err := readState(n.Addr)
			return err != nil || got.rest != want.rest || !slices.Equal(got.crumbs, want.crumbs)
		})
	})
	return want
}

func crumbOf(event harness.Request) (mover, n int) {
	return int(event.Get("id").Int()), int(event.Get("fields.n").Int())
}

// checkEvents requires one event for each committed write, first seen in order, and counts the repeats.
func (l *load) checkEvents(committed map[string]bool) (repeats int) {
	l.t.Helper()
	awaited, read := maps.Clone(committed), 0
	events := l.receiver.Until(func(all []harness.Request) bool {
		for ; read < len(all); read++ {
			delete(awaited, crumb(crumbOf(all[read])))
		}
		return len(awaited) == 0
	})
	bodies, eventIDs, latest := map[string]string{}, map[string]bool{}, map[int]int{}
	for _, event := range events {
		mover, n := crumbOf(event)
		id, eventID := crumb(mover, n), event.Get("event_id").Str
		switch body, repeated := bodies[id]; {
		case !committed[id]:
			l.t.Errorf("an event was invented: %s", event.Body)
		case repeated && body != event.Body:
			l.t.Errorf("a repeat differs:\n%s\n%s", body, event.Body)
		case repeated:
			repeats++
			continue
		case eventIDs[eventID]:
			l.t.Errorf("two events are %s", eventID)
		case n < latest[mover]:
			l.t.Errorf("event %s came after %d", id, latest[mover])
		}
		bodies[id], eventIDs[eventID], latest[mover] = event.Body, true, n
	}
	return repeats
}

func (l *load) checkLinearizable() {
	l.t.Helper()
	seen := map[string]bool{}
	for _, op := range l.history {
		if a := op.Input.(access); !a.write {
			seen[a.value] = true
		}
	}
	byRegister := map[string][]porcupine.Operation{}
	for _, op := range l.history {
		// An unanswered write that nobody read may as well have failed, which spares the search.
		if a := op.Input.(access); op.Return != unanswered || seen[a.value] {
			byRegister[a.register] = append(byRegister[a.register], op)
		}
	}
	model := porcupine.Model{
		Init: func() any { return "" },
		Step: func(value, input, _ any) (bool, any) {
			a := input.(access)
			return a.write || a.value == value, a.value
		},
	}
	if len(seen) < 2 {
		l.t.Errorf("only %d values were ever read", len(seen))
	}
	for register, history := range byRegister {
		if result := porcupine.CheckOperationsTimeout(model, history, harness.Patience); result != porcupine.Ok {
			l.t.Errorf("the history of register %s is not linearizable: %v", register, result)
		}
	}
}

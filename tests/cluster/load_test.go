package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/gomodule/redigo/redis"
	"github.com/tidwall/gjson"

	"latlng/internal/serial"
	"latlng/tests/harness"
)

const (
	movers, registerClients, registers = 6, 4, 3
	pipelineDepth                      = 4
	batchRetries                       = 2
	// pace leaves the machine to the servers, and lets the webhooks keep up.
	pace = 25 * time.Millisecond
	// A slow mover writes once in this many rounds, so that it falls silent and its consumer keeps up.
	slowRounds = 8
)

// A load is clients that find the leader, use it, and note what they are told.
//
// A mover pipelines transactions that each leave a numbered crumb and move its object inside a fence.
// So the crumbs say which writes were committed, and there must be just one event and one fix for each.
// Two movers belong to a plain hook, and two to one with a hold and batches, whose receiver is down during
// each fault. Two slow ones visit a zone of a collection, and their events are pulled from a stream.
// The other clients read and write a few registers, for the check of linearizability.
type load struct {
	*rig
	receiver *harness.Receiver
	batches  *harness.Receiver
	silences *harness.Receiver
	deletes  *harness.Receiver
	outage   atomic.Bool     // of batches
	crates   int             // how many the large deletes have removed
	pulled   map[string]bool // by event id, whether its XACK counted; only for the consumer
	began    time.Time
	stop     func()
	acks     atomic.Int64

	notes    sync.Mutex
	acked    map[string]bool // for each crumb that was sent
	history  []porcupine.Operation
	accepted []gjson.Result // from the plain hook, the batches and the stream
}

// An access is a write of a value, or a read that returned it. No value is written twice.
type access struct {
	register, value string
	write           bool
}

func startLoad(r *rig) *load {
	l := &load{rig: r, receiver: harness.NewReceiver(r.t), batches: harness.NewReceiver(r.t), began: time.Now(), acked: map[string]bool{}}
	l.silences, l.deletes, l.pulled = harness.NewReceiver(r.t), harness.NewReceiver(r.t), map[string]bool{}
	l.receiver.Answer(l.accept)
	l.batches.Answer(func(w http.ResponseWriter, r harness.Request) {
		if l.outage.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else {
			l.accept(w, r)
		}
	})
	for _, command := range []string{
		"HISTORY trails 36500d",
		"SET sites yard BOUNDS 0 0 1 1",
		"SETHOOK moves " + l.receiver.URL + " WITHIN fleet MATCH [01] DETECT inside BOUNDS 0 0 1 1",
		fmt.Sprint("SETHOOK batches ", l.batches.URL, " HOLD 24h BATCH 10 SCHEDULE 50ms RETRIES ", batchRetries, " WITHIN fleet MATCH [23] DETECT inside BOUNDS 0 0 1 1"),
		"SETHOOK pulled stream://jobs TIMEOUT 2000 RETRIES forever WITHIN fleet MATCH [45] DETECT inside ZONES FROM sites",
		"SETHOOK silences " + l.silences.URL + " WITHIN fleet MATCH [45] DETECT silent,back SILENT 0.05 ZONES FROM sites",
		"SETHOOK deletes " + l.deletes.URL + " BATCH 500 WITHIN crates COMMANDS del BOUNDS 0 0 1 1",
	} {
		words := strings.Fields(command)
		l.insist(words[0], redis.Args{}.AddFlat(words[1:])...)
	}
	// The consumer outlasts the other clients, to empty the stream.
	var consumer sync.WaitGroup
	consumer.Go(func() { l.client(r.t.Context(), 0, l.pull) })
	r.t.Cleanup(consumer.Wait)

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

// insist sends the leader a command that may be repeated, until it is answered.
func (l *load) insist(command string, args ...any) {
	l.t.Helper()
	harness.Eventually(l.t, fmt.Sprint(command, args), func() bool {
		_, err := try(l.leader().Addr, command, args...)
		return err == nil
	})
}

func (l *load) accept(_ http.ResponseWriter, r harness.Request) {
	l.notes.Lock()
	defer l.notes.Unlock()
	l.accepted = append(l.accepted, r.Events()...)
}

// beginOutage takes the receiver of batches down, and returns how to bring it back. Each waits until
// more attempts have failed than a job without a hold would survive.
func (l *load) beginOutage() (end func()) {
	l.t.Helper()
	awaitFailures := func() {
		goal := len(l.batches.Requests()) + 4*(batchRetries+1)
		l.batches.Until(func(all []harness.Request) bool { return len(all) >= goal })
	}
	l.outage.Store(true)
	awaitFailures()
	return func() {
		awaitFailures()
		l.outage.Store(false)
	}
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

// slowMovers are those that the hooks with zones match.
var slowMovers = []int{4, 5}

func (l *load) move(conn redis.Conn, mover, round int) (err error) {
	const commands = 5 // of one transaction
	if slices.Contains(slowMovers, mover) && round%slowRounds != 1 {
		return nil
	}
	first := round*pipelineDepth + 1
	for n := first; n < first+pipelineDepth; n++ {
		l.noteCrumb(crumb(mover, n), false)
		err = errors.Join(err, conn.Send("MULTI"), conn.Send("SET", "crumbs", crumb(mover, n), "POINT", 0, 0),
			conn.Send("SET", "trails", mover, "AT", n, "POINT", 0, 0),
			conn.Send("SET", "fleet", mover, "FIELD", "n", n, "POINT", rand.Float64(), 0.5), conn.Send("EXEC"))
	}
	err = errors.Join(err, conn.Flush())
	for i := 0; i < commands*pipelineDepth && err == nil; i++ {
		var reply any
		if reply, err = conn.Receive(); err == nil && i%commands == commands-1 {
			if results, _ := redis.Strings(reply, nil); !slices.Equal(results, []string{"OK", "OK", "OK"}) {
				return fmt.Errorf("EXEC gave %v", reply) // as when the term ends between two commands
			}
			l.noteCrumb(crumb(mover, first+i/commands), true)
			l.acks.Add(1)
		}
	}
	return err
}

// pull empties the stream. An event must not come again once its XACK has been answered.
func (l *load) pull(conn redis.Conn, _, _ int) error {
	for {
		streams, err := redis.Values(conn.Do("XREADGROUP", "GROUP", "g", "ann", "STREAMS", "jobs", ">"))
		if errors.Is(err, redis.ErrNil) {
			return nil
		} else if err != nil {
			return err
		}
		for _, entry := range streams[0].([]any)[1].([]any) {
			id, event := entry.([]any)[0], gjson.ParseBytes(entry.([]any)[1].([]any)[1].([]byte))
			eventID := event.Get("event_id").Str
			if l.pulled[eventID] {
				l.t.Errorf("an event came again after its XACK: %s", event.Raw)
			}
			l.notes.Lock()
			l.accepted = append(l.accepted, event)
			l.notes.Unlock()
			if l.pulled[eventID], err = redis.Bool(conn.Do("XACK", "jobs", "g", id)); err != nil {
				return err
			}
		}
	}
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
	if !slices.Equal(state.fixes, state.crumbs) {
		l.t.Errorf("the %d fixes are not those of the %d committed writes", len(state.fixes), len(state.crumbs))
	}
	l.checkSilences()
	l.checkDeletes()
	repeats := l.checkEvents(committed)
	l.checkLinearizable()
	l.t.Logf("%d writes acknowledged, %d committed, %d webhooks repeated, %d register operations", l.acks.Load(), len(committed), repeats, len(l.history))
}

type state struct {
	crumbs []string
	fixes  []string // named like the crumbs that were written with them
	rest   string
}

func readState(addr string) (s state, err error) {
	page, err := redis.Values(try(addr, "SCAN", "crumbs", "LIMIT", math.MaxInt32, "IDS"))
	if err != nil {
		return s, err
	}
	for _, read := range [][]any{{"SCAN", "fleet"}, {"SCAN", "registers"}, {"HOOKS", "*"}, {"OCCUPANTS", "moves"}, {"OCCUPANTS", "batches"}, {"OCCUPANTS", "silences"}} {
		reply, err := try(addr, read[0].(string), read[1:]...)
		if err != nil {
			return s, err
		}
		s.rest += fmt.Sprintf("%s\n", reply)
	}
	if s.fixes, err = readFixes(addr); err != nil {
		return s, err
	}
	s.crumbs, err = redis.Strings(page[1], nil)
	return s, err
}

func readFixes(addr string) (fixes []string, err error) {
	for mover := range movers {
		for cursor, more := "0", true; more; more = cursor != "0" {
			page, err := redis.Values(try(addr, "TRACK", "trails", mover, "CURSOR", cursor, "LIMIT", 10_000))
			if err != nil {
				return nil, err
			}
			for _, fix := range page[1].([]any) {
				at, err := time.Parse(time.RFC3339, string(fix.([]any)[0].([]byte)))
				if err != nil {
					return nil, err
				}
				fixes = append(fixes, crumb(mover, int(at.Unix())))
			}
			cursor = string(page[0].([]byte))
		}
	}
	return fixes, nil
}

// settledState waits until the leader has delivered everything and every follower agrees with it.
func (l *load) settledState() (want state) {
	l.t.Helper()
	harness.Eventually(l.t, "an empty queue and nodes that agree", func() bool {
		leader := l.leader()
		for _, status := range []string{"pending", "error", "exhausted"} {
			if jobs, err := redis.Values(try(leader.Addr, "JOBS", "STATUS", status)); err != nil || len(jobs[1].([]any)) > 0 {
				return false
			}
		}
		var err error
		if want, err = readState(leader.Addr); err != nil {
			return false
		}
		return !slices.ContainsFunc(l.nodes, func(n *node) bool {
			got, err := readState(n.Addr)
			return err != nil || got.rest != want.rest || !slices.Equal(got.crumbs, want.crumbs) || !slices.Equal(got.fixes, want.fixes)
		})
	})
	return want
}

func crumbOf(event gjson.Result) (mover, n int) {
	return int(event.Get("id").Int()), int(event.Get("fields.n").Int())
}

// checkEvents requires one event for each committed write, first seen in order, and counts the repeats.
// That is the log's order. It is the mover's too, except that a write on a connection which it gave up may commit late.
func (l *load) checkEvents(committed map[string]bool) (repeats int) {
	l.t.Helper()
	awaited, read := maps.Clone(committed), 0
	var events []gjson.Result
	harness.Eventually(l.t, "an event for each write", func() bool {
		l.notes.Lock()
		defer l.notes.Unlock()
		for events = l.accepted; read < len(events); read++ {
			delete(awaited, crumb(crumbOf(events[read])))
		}
		return len(awaited) == 0
	})
	bodies, eventIDs, latest := map[string]string{}, map[string]bool{}, map[int]int{}
	latestJob := map[int]uint64{}
	for _, event := range events {
		mover, n := crumbOf(event)
		job, _ := serial.ParseJob(event.Get("job_id").Str)
		id, eventID := crumb(mover, n), event.Get("event_id").Str
		switch body, repeated := bodies[id]; {
		case !committed[id]:
			l.t.Errorf("an event was invented: %s", event.Raw)
		case repeated && body != event.Raw:
			l.t.Errorf("a repeat differs:\n%s\n%s", body, event.Raw)
		case repeated:
			repeats++
			continue
		case eventIDs[eventID]:
			l.t.Errorf("two events are %s", eventID)
		case job.Number <= latestJob[mover] || n < latest[mover] && l.acked[id]:
			l.t.Errorf("event %s, job %d, came after %d, job %d", id, job.Number, latest[mover], latestJob[mover])
		}
		bodies[id], eventIDs[eventID], latest[mover], latestJob[mover] = event.Raw, true, max(n, latest[mover]), job.Number
	}
	return repeats
}

// checkSilences requires that each slow mover's events take turns, from a silent to a last silent.
func (l *load) checkSilences() {
	l.t.Helper()
	var detects map[int][]string // by mover
	l.silences.Until(func(requests []harness.Request) bool {
		detects = map[int][]string{}
		seen := map[string]bool{}
		for _, r := range requests {
			if id := r.Get("event_id").Str; !seen[id] {
				mover, _ := crumbOf(gjson.Parse(r.Body))
				seen[id], detects[mover] = true, append(detects[mover], r.Get("detect").Str)
			}
		}
		return !slices.ContainsFunc(slowMovers, func(mover int) bool { return len(detects[mover])%2 == 0 })
	})
	for mover, all := range detects {
		for i, detect := range all {
			if detect != []string{"silent", "back"}[i%2] {
				l.t.Errorf("event %d of mover %d is a second %s in a row", i, mover, detect)
				break
			}
		}
	}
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

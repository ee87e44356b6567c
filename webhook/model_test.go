package webhook

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"latlng/internal/destination"
	"latlng/internal/storage/record"
)

// A model is what the queue should hold, found by naively replaying the whole log.
type model struct {
	jobs   map[uint64]*modelJob
	paused map[uint64]bool
	live   map[uint64]record.Hook
	urls   map[uint64]string // of deleted hooks too
}

type modelJob struct {
	record.WebhookEnqueue
	status   Status
	failures int
	redriven bool
}

// follows reports whether two jobs are of one object, and both live or both redriven.
func (j *modelJob) follows(other *modelJob) bool {
	return j.Order != 0 && other.Order != 0 && string(j.ID) == string(other.ID) && j.redriven == other.redriven && other.status != StatusExhausted
}

func replay(l *fakeLog) *model {
	m := &model{map[uint64]*modelJob{}, map[uint64]bool{}, map[uint64]record.Hook{}, map[uint64]string{}}
	set := func(job uint64, status Status, failures int) {
		if j := m.jobs[job]; j != nil {
			if j.status, j.failures = status, failures; status == StatusExhausted {
				j.redriven = true
			}
		}
	}
	h, _ := l.History()
	for _, r := range decodeAll(h) {
		switch r := r.(type) {
		case *record.Flush:
			clear(m.jobs)
			clear(m.live)
		case *record.SetHook:
			m.live[r.Hook.ID], m.urls[r.Hook.ID] = r.Hook, r.Hook.Delivery.URLs[0]
		case *record.WebhookRetiredHook:
			m.urls[r.Hook.ID] = r.Hook.Delivery.URLs[0]
		case *record.DeleteHook:
			delete(m.live, r.Hook)
		case *record.WebhookPause:
			m.paused[r.Hook] = r.Paused
		case *record.WebhookEnqueue:
			m.jobs[r.Job] = &modelJob{WebhookEnqueue: *r, status: StatusPending}
		case *record.WebhookAck:
			delete(m.jobs, r.Job)
		case *record.WebhookRetryScheduled:
			set(r.Job, StatusError, r.Failures)
		case *record.WebhookDeadLetter:
			set(r.Job, StatusExhausted, r.Failures)
		case *record.WebhookRedrive:
			for _, job := range r.Jobs {
				set(job, StatusPending, 0)
			}
		case *record.WebhookPurge:
			for _, job := range r.Jobs {
				delete(m.jobs, job)
			}
		}
	}
	return m
}

// A simulation plays random writes, results, actions and crashes against a worker.
type simulation struct {
	*rig
	random  *rand.Rand
	live    []record.Hook
	objects int
	spell   bool

	replayed   *model
	replayedTo uint64

	// The jobs that a receiver has accepted: since the worker was last idle, and before that.
	delivered, everDelivered map[uint64]bool
}

var simulatedNames = []string{"a", "b", "c", "d"}

// model replays the log, unless it has not changed since the last call.
func (s *simulation) model() *model {
	if s.replayed == nil || s.replayedTo != s.fake.last {
		s.replayed, s.replayedTo = replay(s.fake), s.fake.last
	}
	return s.replayed
}

func (s *simulation) start() {
	s.replayed = nil
	s.worker.launch = func(l *lease) {
		s.checkLaunch(l)
		s.flying = append(s.flying, l)
	}
	s.reload()
}

func (s *simulation) reload() {
	live := replay(s.fake).live
	s.live = nil
	for _, id := range slices.Sorted(maps.Keys(live)) {
		s.live = append(s.live, live[id])
	}
}

// ahead returns a job that must go before another, if there is one that the receiver has not had.
func (s *simulation) ahead(m *model, job *modelJob, along []uint64) *modelJob {
	for _, other := range m.jobs {
		// Another hook's jobs hold up nothing while it is paused, or on its way to a new URL.
		h := s.worker.hooks[other.Hook]
		shares := other.Hook == job.Hook || m.urls[other.Hook] == m.urls[job.Hook] && !m.paused[other.Hook] && !h.queue.Moving()
		if shares && job.follows(other) && other.Job < job.Job && !s.delivered[other.Job] && !slices.Contains(along, other.Job) {
			return other
		}
	}
	return nil
}

// checkLaunch holds an attempt against the rules of order.
func (s *simulation) checkLaunch(l *lease) {
	m, numbers := s.model(), l.numbers()
	if len(numbers) > max(1, l.settings.definition.Delivery.Batch) {
		s.t.Fatalf("jobs %v are too many for one attempt", numbers)
	}
	for i, number := range numbers {
		job := m.jobs[number]
		if job == nil || job.status == StatusExhausted || m.paused[job.Hook] || job.Hook != l.hook.definition.ID {
			s.t.Fatalf("job %d must not be sent: %+v", number, job)
		}
		if other := s.ahead(m, job, numbers[:i]); other != nil {
			s.t.Fatalf("job %d overtook job %d", number, other.Job)
		}
		for _, other := range s.flying {
			for _, j := range other.jobs {
				shares := other.hook == l.hook || other.settings.urls == l.settings.urls && other.endpoint == l.endpoint
				if shares && job.follows(&modelJob{WebhookEnqueue: j.Job(), redriven: j.Redriven}) {
					s.t.Fatalf("jobs %d and %d are in flight together", number, j.Number)
				}
			}
		}
	}
}

// checkIdle shows that the worker does not rest while a job could start.
func (s *simulation) checkIdle() {
	// It does wait a moment after a shortage, and for more hooks to be resumed.
	if s.run(); len(s.flying) > 0 || s.next != 0 && s.next-s.now <= shortagePause {
		return
	}
	m := s.model()
	s.delivered, s.everDelivered = map[uint64]bool{}, merged(s.everDelivered, s.delivered)
	for _, job := range m.jobs {
		h := s.worker.hooks[job.Hook]
		waits := m.paused[job.Hook] || h.definition.Delivery.Rate > 0 || h.endpoint.health.Down() && h.retry.Hold > 0
		if job.status == StatusPending && !waits && s.ahead(m, job, nil) == nil {
			s.t.Fatalf("job %d could start", job.Job)
		}
	}
}

func merged(into, from map[uint64]bool) map[uint64]bool {
	maps.Copy(into, from)
	return into
}

// answer ends one attempt, syncing the log as far as its courier would have waited.
func (s *simulation) answer(result destination.Result) {
	l := s.flying[s.random.IntN(len(s.flying))]
	s.fake.change(func() { s.fake.synced = max(s.fake.synced, l.seq) })
	for _, j := range l.jobs {
		if result.Fault == destination.None {
			s.delivered[j.Number] = true
		}
	}
	s.now++
	s.report(result, func(other *lease) bool { return other == l })
}

func (s *simulation) url() string { return fmt.Sprintf("http://h%d.test/", s.random.IntN(2)) }

func (s *simulation) define(name string) {
	pick := func(choices ...int) int { return choices[s.random.IntN(len(choices))] }
	s.hook(name, s.url(), retries(s.random.IntN(3)), hold(time.Duration(pick(0, 0, 2, 3600))*time.Second), batch(pick(0, 0, 3, 8)), func(h *record.Hook) {
		h.Delivery.Rate, h.Delivery.Order = float64(pick(0, 0, 0, 5)), record.Order(pick(0, 0, 0, 0, int(record.OrderNone)))
	})
	s.reload()
}

// result is mostly a success, except during the spells in which every receiver fails.
func (s *simulation) result() destination.Result {
	failures := []destination.Result{refused, refused, unreachable, timedOut, throttled}
	if s.spell = s.spell != (s.random.IntN(25) == 0); !s.spell {
		failures = append(slices.Repeat([]destination.Result{accepted}, 10), refused, refused, timedOut, notFound, notFound, unreadable, gone, shortage)
	}
	return failures[s.random.IntN(len(failures))]
}

func (s *simulation) step() {
	name := simulatedNames[s.random.IntN(len(simulatedNames))]
	at := slices.IndexFunc(s.live, func(h record.Hook) bool { return h.Name == name })
	selector := Selector{Hook: name}
	switch n := s.random.IntN(200); {
	case n < 60 && at < 0:
		s.define(name)
	case n < 3:
		s.moveTo(&s.live[at], s.url())
	case n < 60:
		var jobs []record.Record
		for range 1 + s.random.IntN(3) {
			jobs = append(jobs, s.newJob(&s.live[at], fmt.Sprint("t", s.random.IntN(s.objects))))
		}
		s.write(jobs...)
	case n < 155 && len(s.flying) > 0:
		s.answer(s.result())
	case n < 170:
		s.now += int64(s.random.IntN(300)) * int64(time.Millisecond)
	case n < 174:
		s.call(func(ctx context.Context) { _, _ = s.outbox.Pause(ctx, nil, name, "") })
	case n < 186:
		s.call(func(ctx context.Context) { _, _ = s.outbox.Resume(ctx, nil, name) })
	case n < 190:
		s.call(func(ctx context.Context) {
			_, _ = s.outbox.Redrive(ctx, Filter{Selector: selector, Status: StatusError + Status(n%2)})
		})
	case n < 192:
		s.call(func(ctx context.Context) { _, _ = s.outbox.Purge(ctx, Filter{Selector: selector, ID: "t0"}) })
	case n < 194 && at >= 0:
		s.write(&record.DeleteHook{Hook: s.live[at].ID})
		s.reload()
	case n < 196:
		s.compact()
	case n < 199:
		s.fake.crash()
		s.restart()
		s.start()
	case s.random.IntN(4) == 0:
		s.write(&record.Flush{})
		s.reload()
	}
	switch s.random.IntN(4) {
	case 0:
	case 1:
		s.pass()
	default:
		s.checkIdle()
	}
}

func (s *simulation) compact() {
	before := replay(s.fake)
	equal(s.t, "error", s.fake.compact(), nil)
	after := replay(s.fake)
	same := func(a, b *modelJob) bool {
		return a.status == b.status && a.failures == b.failures && a.redriven == b.redriven && before.paused[a.Hook] == after.paused[b.Hook]
	}
	if !maps.EqualFunc(before.jobs, after.jobs, same) {
		s.t.Fatal("compaction changed the jobs")
	}
}

// checkLedger compares the queue's listing and counts with the log.
func (s *simulation) checkLedger() {
	s.run()
	var oldest int64
	want, got := map[string]Status{}, map[string]Status{}
	dead := 0
	for _, j := range replay(s.fake).jobs {
		if want[idOf(j.Job)] = j.status; j.status == StatusExhausted {
			dead++
		}
	}
	for _, j := range s.list(Filter{}, 7) {
		if j.Status != StatusSuccess {
			got[j.ID] = j.Status
		}
		if j.Status < StatusExhausted && !j.Leased && oldest == 0 {
			oldest = j.Enqueued.UnixNano()
		}
	}
	counts := s.counts()
	equal(s.t, "the oldest pending job", counts.OldestPending, moment(oldest))
	if !maps.Equal(got, want) || counts.DeadLetter != dead || counts.Pending+counts.Leased != len(want)-dead {
		s.t.Fatalf("the queue has %v, %+v; the log has %v", got, counts, want)
	}
	stats := s.outbox.Stats().Lanes[record.LaneGeofence]
	equal(s.t, "gauges", [3]int{stats.Pending, stats.Leased, stats.DeadLetter}, [3]int{counts.Pending, counts.Leased, dead})
}

// drain shows that no job is stuck, and that none was acknowledged without being delivered.
func (s *simulation) drain() {
	for _, name := range simulatedNames {
		s.call(func(ctx context.Context) { _, _ = s.outbox.Resume(ctx, nil, name) })
	}
	s.redrive(Filter{})
	for len(s.flying) > 0 || s.next != 0 {
		if s.now = max(s.now, s.next); len(s.flying) > 0 {
			s.answer(accepted)
		}
		s.run()
	}
	equal(s.t, "jobs left in the log", len(replay(s.fake).jobs), 0)
	for _, table := range []string{"chunks", "waiting", "dead", "attempts"} {
		equal(s.t, "rows left in "+table, s.worker.store.One("SELECT 1 FROM "+table, nil, new(int)), false)
	}
	merged(s.delivered, s.everDelivered)
	for _, ack := range s.fake.records(record.KindWebhookAck) {
		equal(s.t, "an acknowledged job was delivered", s.delivered[ack.(*record.WebhookAck).Job], true)
	}
}

var modelSeeds = flag.Int("seeds", 8, "the number of simulations to run against the model")

func TestAgainstModel(t *testing.T) {
	for seed := range uint64(*modelSeeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := simulation{random: rand.New(rand.NewPCG(seed, 0)), objects: 2 + int(seed%5*4), delivered: map[uint64]bool{}, everDelivered: map[uint64]bool{}}
			size := tiny
			size.schedule.WindowBytes = []int{1, 1000, 2000, 4000}[seed%4]

			s.rig = newSizedRig(t, size, func(c *Config) { c.Geofence.Concurrency, c.CountLater = 1+int(seed%7), seed%3 == 0 })
			s.fake.holdSync = true
			s.start()
			for i := 1; i <= 600; i++ {
				if s.step(); i%100 == 0 {
					s.checkLedger()
				}
			}
			s.drain()
		})
	}
}

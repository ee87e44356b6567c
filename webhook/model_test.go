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

	"latlng/internal/storage/record"
)

// A model is what the queue should hold, found by naively replaying the whole log.
type model struct {
	jobs   map[uint64]*modelJob
	paused map[uint64]bool
	live   map[uint64]record.Hook
}

type modelJob struct {
	record.WebhookEnqueue
	status   Status
	failures int
}

func replay(l *fakeLog) *model {
	m := &model{map[uint64]*modelJob{}, map[uint64]bool{}, map[uint64]record.Hook{}}
	set := func(job uint64, status Status, failures int) {
		if j := m.jobs[job]; j != nil {
			if j.status, j.failures = status, failures; status == StatusExhausted {
				j.Order = 0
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
			m.live[r.Hook.ID] = r.Hook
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
	random    *rand.Rand
	live      []record.Hook
	delivered map[uint64]bool
}

var simulatedNames = []string{"a", "b", "c", "d"}

func (s *simulation) start() {
	s.worker.scanStep = []int{1, 3, stepSize}[s.random.IntN(3)]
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

// checkLaunch holds an attempt against the rules of order.
func (s *simulation) checkLaunch(l *lease) {
	m := replay(s.fake)
	job := m.jobs[l.job.Job]
	if job == nil || job.status == StatusExhausted || m.paused[job.Hook] {
		s.t.Fatalf("job %d must not be sent: %+v", l.job.Job, job)
	}
	if job.Order == 0 {
		return
	}
	for _, other := range m.jobs {
		// Another hook's jobs stand aside until they have all rejoined after its pause.
		h := s.worker.hooks[int64(other.Hook)]
		aside := m.paused[other.Hook] || other.Hook != job.Hook && h != nil && h.sweep != nil
		if other.Order == job.Order && other.Job < job.Job && !aside && !s.delivered[other.Job] {
			s.t.Fatalf("job %d overtook job %d", job.Job, other.Job)
		}
	}
	for _, other := range s.flying {
		if other.row.chain == l.row.chain {
			s.t.Fatalf("jobs %d and %d are in flight together", job.Job, other.job.Job)
		}
	}
}

// answer ends one attempt, syncing the log as far as its courier would have waited.
func (s *simulation) answer(o outcome) {
	l := s.flying[s.random.IntN(len(s.flying))]
	s.fake.change(func() { s.fake.synced = max(s.fake.synced, l.gate) })
	s.delivered[l.job.Job] = s.delivered[l.job.Job] || o.succeeded()
	s.report(o, func(other *lease) bool { return other == l })
}

func (s *simulation) step() {
	name := simulatedNames[s.random.IntN(len(simulatedNames))]
	at := slices.IndexFunc(s.live, func(h record.Hook) bool { return h.Name == name })
	selector := Selector{Hook: name}
	switch n := s.random.IntN(200); {
	case n < 80 && at < 0:
		s.hook(name, fmt.Sprintf("http://h%d.test", s.random.IntN(2)), retries(s.random.IntN(3)))
		s.reload()
	case n < 80:
		s.enqueue(&s.live[at], fmt.Sprint("t", s.random.IntN(3)))
	case n < 160 && len(s.flying) > 0:
		s.answer([]outcome{accepted, accepted, accepted, accepted, accepted, refused, refused, refused, timedOut, gone}[s.random.IntN(10)])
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
	if s.random.IntN(3) > 0 {
		s.run()
	}
}

func (s *simulation) compact() {
	before := replay(s.fake)
	equal(s.t, "error", s.fake.compact(), nil)
	after := replay(s.fake)
	same := func(a, b *modelJob) bool {
		return a.status == b.status && a.failures == b.failures && a.Order == b.Order && before.paused[a.Hook] == after.paused[b.Hook]
	}
	if !maps.EqualFunc(before.jobs, after.jobs, same) {
		s.t.Fatal("compaction changed the jobs")
	}
}

// checkLedger compares the queue's listing and counts with the log.
func (s *simulation) checkLedger() {
	s.run()
	counts := s.counts()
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
	}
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
	for s.wait(time.Hour); len(s.flying) > 0; s.wait(time.Hour) {
		s.answer(accepted)
	}
	equal(s.t, "jobs left in the log", len(replay(s.fake).jobs), 0)
	equal(s.t, "jobs counted as parked", s.worker.parked, 0)
	equal(s.t, "busy chains", len(s.worker.busy), 0)
	for _, ack := range s.fake.records(record.KindWebhookAck) {
		equal(s.t, "an acknowledged job was delivered", s.delivered[ack.(*record.WebhookAck).Job], true)
	}
}

var modelSeeds = flag.Int("seeds", 6, "the number of simulations to run against the model")

func TestAgainstModel(t *testing.T) {
	for seed := range uint64(*modelSeeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := simulation{random: rand.New(rand.NewPCG(seed, 0)), delivered: map[uint64]bool{}}
			s.rig = newRig(t, func(c *Config) { c.Geofence.Concurrency = 1 + int(seed%6) })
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

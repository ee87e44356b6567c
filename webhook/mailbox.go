package webhook

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"latlng/internal/storage/record"
	"latlng/webhook/internal/history"
)

// mail is what the worker collects for one pass.
type mail struct {
	flushed  bool // applies before entries
	entries  []entry
	results  []*lease
	requests []*request
	more     bool // entries were left behind
}

// A mailbox is everything that the worker shares with other goroutines.
type mailbox struct {
	config *Config
	wake   chan struct{}
	room   [record.Lanes]atomic.Int64 // written under mu

	mu         sync.Mutex
	drained    sync.Cond // an intake has shrunk, or refusal has changed
	intakes    [record.Lanes]intake
	backlogs   map[uint64]*backlog // by hook
	flushed    uint64              // the sequence of a Flush that the worker has not collected
	floor      uint64              // batches up to here reach the worker through the log's history instead
	refusal    error               // while set, requests fail with it and nobody is throttled
	results    []*lease
	requests   []*request
	stats      Stats
	decoder    record.Decoder
	submitting uint64 // the batch that it is reading
}

func newMailbox(c *Config) *mailbox {
	m := &mailbox{config: c, wake: make(chan struct{}, 1), backlogs: map[uint64]*backlog{}}
	m.drained.L = &m.mu
	m.decoder.Only, m.decoder.Job = record.Kind.AboutOutbox, m.addJob
	m.updateRoom()
	return m
}

func (m *mailbox) signal() {
	select {
	case m.wake <- struct{}{}:
	default:
	}
}

func (m *mailbox) submit(seq uint64, batch []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var deletes [][]byte
	m.submitting = seq
	err := m.decoder.Each(batch, func(r record.Record) error {
		switch r := r.(type) {
		case *record.SetHook:
			if l := r.Hook.Lane(); r.Hook.Kind != record.Channel {
				var definition record.Batch
				definition.Add(&record.SetHook{Hook: history.WithoutFence(r.Hook)})
				m.intakes[l].endRun(seq, l)
				m.intakes[l].add(entry{seq: seq, lane: l, data: definition.Bytes()})
			}
		case *record.DeleteHook:
			deletes = append(deletes, slices.Clone(m.decoder.Raw()))
		case *record.Flush:
			m.flush(seq)
		}
		return nil
	})
	if err != nil {
		panic(fmt.Sprintf("webhook: the submitted batch %d is unreadable: %v", seq, err))
	}
	for l := range record.Lane(record.Lanes) {
		m.intakes[l].endRun(seq, l)
		// A deletion does not say its lane. It goes last, so that the hook outlasts the batch's jobs.
		for _, data := range deletes {
			m.intakes[l].add(entry{seq: seq, lane: l, data: data})
		}
	}
	if seq <= m.floor {
		m.dropCovered()
	}
	m.updateRoom()
	m.signal()
}

func (m *mailbox) addJob(raw []byte) {
	job := record.PeekJob(raw)
	in, b := &m.intakes[job.Lane], m.findBacklog(job.Hook)
	b.submitted++
	if in.extendRun(raw, b); len(in.owners) == stepSize || len(in.run) > intakeBytes/32 {
		in.endRun(m.submitting, job.Lane)
	}
}

func (m *mailbox) flush(seq uint64) {
	m.flushed = seq
	for l := range record.Lane(record.Lanes) {
		in, stats := &m.intakes[l], &m.stats.Lanes[l]
		in.endRun(seq, l)
		in.remove(len(in.entries))
		in.stored, stats.Leased, stats.DeadLetter = 0, 0, 0
	}
	clear(m.backlogs)
	m.drained.Broadcast()
}

// setFloor drops the batches up to seq, now and when they come.
func (m *mailbox) setFloor(seq uint64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.floor = seq
	m.dropCovered()
	m.updateRoom()
	m.drained.Broadcast()
}

func (m *mailbox) dropCovered() {
	if m.flushed <= m.floor {
		m.flushed = 0
	}
	for l := range m.intakes {
		in := &m.intakes[l]
		n := 0
		for n < len(in.entries) && in.entries[n].seq <= m.floor {
			n++
		}
		m.handOver(in, n)
		in.endCounting() // the loader counts them again
	}
}

// handOver removes n entries whose jobs still count towards the lane's depth.
func (m *mailbox) handOver(in *intake, n int) {
	waiting := in.jobs
	in.remove(n)
	in.stored += waiting - in.jobs
}

func (m *mailbox) throttle() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for m.intakes[record.LaneGeofence].bytes > intakeBytes && m.refusal == nil {
		m.drained.Wait()
	}
}

// report returns a lease whose attempt has ended.
func (m *mailbox) report(l *lease) {
	m.mu.Lock()
	m.results = append(m.results, l)
	m.mu.Unlock()
	m.signal()
}

// collect adds to into what has arrived, taking a bounded part of each intake.
func (m *mailbox) collect(into *mail) {
	m.mu.Lock()
	defer m.mu.Unlock()
	into.flushed, m.flushed, into.more = m.flushed != 0, 0, false
	for l := range m.intakes {
		in := &m.intakes[l]
		n := 0
		for budget := intakeStep; n < len(in.entries) && budget > 0; n++ {
			budget -= cmp.Or(in.entries[n].jobs, intakeStep/stepSize)
		}
		into.entries = append(into.entries, in.entries[:n]...)
		m.handOver(in, n)
		into.more = into.more || len(in.entries) > 0
		if n > 0 && in.bytes <= intakeBytes {
			m.drained.Broadcast()
		}
	}
	into.results = append(into.results, m.results...)
	clear(m.results)
	m.results = m.results[:0]
	for len(m.requests) > 0 && m.reached(m.requests[0]) {
		into.requests = append(into.requests, m.requests[0])
		m.requests = slices.Delete(m.requests, 0, 1)
	}
}

// publish takes the worker's figures, in which Pending leaves out the intake.
func (m *mailbox) publish(s Stats, smallJobs [record.Lanes]int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for l := range s.Lanes {
		lane := &s.Lanes[l]
		if m.flushed != 0 {
			lane.Pending, lane.Leased, lane.DeadLetter = 0, 0, 0
		}
		m.intakes[l].stored, m.intakes[l].small = lane.Pending+lane.Leased, smallJobs[l]
		m.intakes[l].endCounting()
	}
	m.stats = s
	m.updateRoom()
}

// markBroken keeps the last gauges, which are the best estimate until the queue is rebuilt.
func (m *mailbox) markBroken(queueErrors uint64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.stats.Ready, m.stats.QueueErrors = false, queueErrors
}

func (m *mailbox) snapshot() Stats {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.stats
	for l, in := range m.intakes {
		s.Lanes[l].Pending = in.stored + in.jobs - s.Lanes[l].Leased
	}
	return s
}

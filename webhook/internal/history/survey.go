// Package history reads the outbox's part of the log: to load it at a start, and to fold it into a
// snapshot.
//
// What became of a job is logged after the job, so the log is read more than once. A survey comes
// first. It decompresses nothing, and learns which jobs remain: that takes under a byte for each,
// and about ten more for each that has failed. Later passes then hand on just those.
package history

import (
	"context"

	"latlng/aof"
	"latlng/internal/storage/record"
	"latlng/webhook/internal/store"
)

// A Survey is what a history leaves of the outbox. Its jobs can be read once: by Fold, or by Pending
// and then Failed.
type Survey struct {
	Hooks  map[uint64]*Hook // deleted ones too
	Groups map[Stream]string
	Counts [record.Lanes]Counts
	Last   uint64 // the highest number of a hook or a job

	history  aof.History
	ctx      context.Context
	live     sparse[uint64] // 32 jobs to a word: whether each remains, and above that its lane
	troubles sparse[trouble]
	timings  sparse[timing] // nil unless the jobs are to be loaded
}

// A Hook is the last state of a hook or a subscription.
type Hook struct {
	Definition record.Hook
	Pause      record.WebhookPause
	Deleted    bool
}

// A Stream is a queue that consumers pull from. Each account has its own names.
type Stream struct{ Account, Name string }

// Counts has the jobs of one lane.
type Counts struct{ Unresolved, Dead int }

// A trouble sums up the failures of a job that remains. It is zero for a job that has had none.
type trouble struct {
	attempts uint32
	bits     uint32 // the flags below, and above them the failures since the last redrive
}

const (
	isFailed = 1 << iota // since the last redrive
	isDead
	hasDied
	deathShown // a fold has kept one of its dead letters
	oneFailure
)

type timing struct{ due, lastAttempt int64 }

// WithoutFence drops the parts of a definition that can be large, and that delivery never reads.
func WithoutFence(h record.Hook) record.Hook {
	h.Search, h.Scripts, h.Meta = nil, nil, nil
	return h
}

// ToLoad surveys a history whose jobs are to be loaded. Every reading of it stops when ctx ends.
func ToLoad(ctx context.Context, h aof.History) (*Survey, error) {
	return survey(ctx, h, sparse[timing]{})
}

func survey(ctx context.Context, h aof.History, timings sparse[timing]) (*Survey, error) {
	s := &Survey{
		Hooks: map[uint64]*Hook{}, Groups: map[Stream]string{},
		history: h, ctx: ctx, live: sparse[uint64]{}, troubles: sparse[trouble]{}, timings: timings,
	}
	decoder := record.Decoder{Only: record.Kind.AboutOutbox, Open: func(p *record.WebhookPack) bool {
		for job, lane := range p.Jobs {
			s.add(job, lane)
		}
		return false
	}}
	return s, s.read(&decoder, func(r record.Record) error {
		s.noteHook(r)
		s.noteJob(r)
		return nil
	})
}

func (s *Survey) read(d *record.Decoder, visit func(record.Record) error) error {
	return s.history.Each(func(batch []byte) error {
		if err := s.ctx.Err(); err != nil {
			return err
		}
		return d.Each(batch, visit)
	})
}

func (s *Survey) noteHook(r record.Record) {
	switch r := r.(type) {
	case *record.Flush:
		clear(s.Hooks)
		clear(s.Groups)
		clear(s.live)
		clear(s.troubles)
		clear(s.timings)
		clear(s.Counts[:])
	case *record.SetHook:
		s.define(r.Hook, false)
	case *record.WebhookRetiredHook:
		s.define(r.Hook, true)
	case *record.DeleteHook:
		if h := s.Hooks[r.Hook]; h != nil {
			h.Deleted = true
		}
	case *record.WebhookPause:
		if h := s.Hooks[r.Hook]; h != nil {
			h.Pause = *r
		}
	case *record.WebhookGroup:
		if s.Groups[Stream{r.Account, r.Stream}] = r.Group; r.Group == "" {
			delete(s.Groups, Stream{r.Account, r.Stream})
		}
	}
}

func (s *Survey) define(definition record.Hook, deleted bool) {
	if definition.Kind == record.Channel {
		return
	}
	if s.Hooks[definition.ID] == nil {
		s.Hooks[definition.ID] = &Hook{}
	}
	h := s.Hooks[definition.ID]
	h.Definition, h.Deleted = WithoutFence(definition), deleted
	s.Last = max(s.Last, definition.ID)
}

func (s *Survey) noteJob(r record.Record) {
	switch r := r.(type) {
	case *record.WebhookEnqueue:
		s.add(r.Job, r.Lane)
	case *record.WebhookAck:
		s.resolve(r.Job)
	case *record.WebhookPurge:
		for _, job := range r.Jobs {
			s.resolve(job)
		}
	case *record.WebhookRetryScheduled:
		s.update(r.Job, 1, isFailed+oneFailure*uint32(r.Failures), timing{r.Due, r.Attempt.Time})
	case *record.WebhookDeadLetter:
		s.update(r.Job, 1, isFailed+isDead+hasDied+oneFailure*uint32(r.Failures), timing{0, r.Attempt.Time})
	case *record.WebhookRedrive:
		for _, job := range r.Jobs {
			s.update(job, 0, 0, timing{0, s.timings.get(job).lastAttempt})
		}
	}
}

func (s *Survey) add(job uint64, lane record.Lane) {
	s.live.set(job/32, s.live.get(job/32)|(1|uint64(lane)<<32)<<(job%32))
	s.Counts[lane].Unresolved++
	s.Last = max(s.Last, job)
}

// remains returns the counts of a job's lane, or nil if the job is resolved or unknown.
func (s *Survey) remains(job uint64) *Counts {
	if word := s.live.get(job/32) >> (job % 32); word&1 != 0 {
		return &s.Counts[word>>32&1]
	}
	return nil
}

func (c *Counts) add(t trouble, n int) {
	if t.bits&isDead != 0 {
		c.Dead += n
	} else {
		c.Unresolved += n
	}
}

func (s *Survey) resolve(job uint64) {
	if c := s.remains(job); c != nil {
		c.add(s.troubles.get(job), -1)
		s.live.set(job/32, s.live.get(job/32)&^((1|1<<32)<<(job%32)))
		s.troubles.set(job, trouble{})
		s.timings.set(job, timing{})
	}
}

func (s *Survey) update(job uint64, attempts, bits uint32, when timing) {
	c := s.remains(job)
	if c == nil {
		return
	}
	old := s.troubles.get(job)
	next := trouble{old.attempts + attempts, bits | old.bits&hasDied}
	c.add(old, -1)
	c.add(next, 1)
	if s.troubles.set(job, next); s.timings != nil {
		s.timings.set(job, when)
	}
}

// jobReader returns a decoder that opens only the packs in which want finds a job.
func jobReader(only func(record.Kind) bool, want func(job uint64) bool) *record.Decoder {
	return &record.Decoder{Only: only, Open: func(p *record.WebhookPack) bool {
		for job := range p.Jobs {
			if want(job) {
				return true
			}
		}
		return false
	}}
}

func isJob(k record.Kind) bool { return k == record.KindWebhookEnqueue }

// countDown notes that one of a job's attempts has been read, and reports whether the ledger keeps it.
func (s *Survey) countDown(job uint64) bool {
	t := s.troubles.get(job)
	if t.attempts == 0 {
		return false
	}
	t.attempts--
	s.troubles.set(job, t)
	return t.attempts < store.KeptAttempts
}

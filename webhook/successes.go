package webhook

import (
	"slices"

	"latlng/internal/storage/record"
	"latlng/webhook/internal/store"
)

// A success is a delivered job, without its body.
type success struct {
	ordinal  uint64 // counts deliveries from 1
	settings *settings
	job      record.WebhookEnqueue
	names    []byte // what the job's slices point into
	failures int
	earlier  []record.Attempt
	last     record.Attempt
}

// successes is the ledger of delivered jobs. It is in memory, so it costs delivery almost nothing,
// and small enough to search by reading it all. An entry is valid until the next is added.
type successes struct {
	limit    int
	lifetime int64
	entries  []*success // oldest first
	added    uint64
}

// add returns the entry whose attempts the caller is to fill in, or nil if none are kept.
func (s *successes) add(settings *settings, job *record.WebhookEnqueue, now int64) (e *success) {
	if s.limit == 0 {
		return nil
	}
	if s.trim(now); len(s.entries) < s.limit {
		e = &success{}
	} else {
		e, s.entries = s.entries[0], s.entries[1:]
	}
	names := append(append(append(e.names[:0], job.Account...), job.Key...), job.ID...)
	s.added++
	*e = success{ordinal: s.added, settings: settings, job: *job, names: names}
	account, key := len(job.Account), len(job.Account)+len(job.Key)
	e.job.Account, e.job.Key, e.job.ID, e.job.Body = names[:account], names[account:key], names[key:], nil
	s.entries = append(s.entries, e)
	return e
}

func (s *successes) trim(now int64) {
	for len(s.entries) > 0 && now-s.entries[0].last.Time > s.lifetime {
		s.entries[0], s.entries = nil, s.entries[1:]
	}
}

func (s *successes) clear() { s.entries = nil }

// matching returns the successes that a search wants, in the order of their delivery.
func (s *successes) matching(search *search, now int64) (matches []*success) {
	if f := &search.filter; f.Status != 0 && f.Status != StatusSuccess {
		return nil
	}
	s.trim(now)
	for _, e := range s.entries {
		if e.job.Job > search.after && e.job.Job <= search.until && search.filter.selects(&e.settings.definition) && search.matchesJob(&e.job) {
			matches = append(matches, e)
		}
	}
	return matches
}

func (s *successes) remove(doomed []*success) {
	set := make(map[*success]bool, len(doomed))
	for _, e := range doomed {
		set[e] = true
	}
	s.entries = slices.DeleteFunc(s.entries, func(e *success) bool { return set[e] })
}

func (e *success) describe() Job {
	attempts := append(slices.Clone(e.earlier), e.last)
	j := describeJob(e.settings, &e.job)
	j.Status, j.Failures, j.Attempts = StatusSuccess, e.failures, attemptsOf(attempts[max(0, len(attempts)-store.KeptAttempts):])
	return j
}

package webhook

import (
	"slices"

	"latlng/internal/storage/record"
)

// A success is a delivered job, without its body.
type success struct {
	settings *settings
	job      record.WebhookEnqueue
	failures int
	earlier  []record.Attempt
	last     record.Attempt
}

// successes is the ledger of delivered jobs. It is in memory, so it costs delivery almost nothing,
// and small enough to search by reading it all.
type successes struct {
	limit    int
	lifetime int64
	entries  []*success // oldest first
}

func (s *successes) add(l *lease, earlier []record.Attempt, now int64) {
	if s.limit == 0 {
		return
	}
	e := &success{settings: l.settings, job: l.job, failures: int(l.row.failures), earlier: earlier, last: l.outcome.Attempt}
	// The job's slices point into its record, which would keep the body alive.
	j := &e.job
	names, account, key := slices.Concat(j.Account, j.Key, j.ID), len(j.Account), len(j.Account)+len(j.Key)
	j.Account, j.Key, j.ID, j.Body = names[:account], names[account:key], names[key:], nil
	s.entries = append(s.entries, e)
	s.trim(now)
}

func (s *successes) trim(now int64) {
	for len(s.entries) > s.limit || len(s.entries) > 0 && now-s.entries[0].last.Time > s.lifetime {
		s.entries[0], s.entries = nil, s.entries[1:]
	}
}

// matching returns the successes that pass a filter, in no particular order.
func (s *successes) matching(f *Filter, now int64) (matches []*success) {
	if f.Status != 0 && f.Status != StatusSuccess {
		return nil
	}
	s.trim(now)
	for _, e := range s.entries {
		if f.selects(&e.settings.definition) && f.matchesObject(&e.job) {
			matches = append(matches, e)
		}
	}
	return matches
}

func (s *successes) find(number uint64, now int64) *success {
	s.trim(now)
	if i := slices.IndexFunc(s.entries, func(e *success) bool { return e.job.Job == number }); i >= 0 {
		return s.entries[i]
	}
	return nil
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
	j := describeJob(e.settings, &e.job, attempts[max(0, len(attempts)-keptAttempts):])
	j.Status, j.Failures = StatusSuccess, e.failures
	return j
}

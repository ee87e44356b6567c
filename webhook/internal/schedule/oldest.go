package schedule

import "latlng/webhook/internal/timer"

// An AgeSearch finds, for some hooks, when the oldest job that is not leased was enqueued. What it
// learns of the spools and the rows is kept, so asking again about a backlog that stands costs nothing.
type AgeSearch struct {
	scheduler *Scheduler
	Oldest    map[uint64]int64 // by hook, once Step is done

	unknown map[*queue]map[uint64]*member // by hook
	current *queue
	reached uint64
}

// NewAgeSearch looks through the windows, and plans the rest.
func (s *Scheduler) NewAgeSearch(hooks []*Hook) *AgeSearch {
	a := &AgeSearch{scheduler: s, Oldest: map[uint64]int64{}, unknown: map[*queue]map[uint64]*member{}}
	s.tidy()
	windowed, seen := map[*member]int64{}, map[*queue]bool{}
	for _, h := range hooks {
		for _, m := range h.members {
			q := m.queue
			if m.windowed > m.leased && !seen[q] {
				seen[q] = true
				q.noteOldest(windowed)
			}
			a.note(m, timer.Earliest(windowed[m], m.oldest.time))
			// What the window has of a hook is older than what the spool has.
			if m.oldest.number == 0 && (m.rows > 0 || m.spooled > 0 && windowed[m] == 0) {
				if a.unknown[q] == nil {
					a.unknown[q] = map[uint64]*member{}
				}
				a.unknown[q][h.ID] = m
			}
		}
	}
	return a
}

func (q *queue) noteOldest(times map[*member]int64) {
	q.window.Scan(func(_ uint64, j *Job) bool {
		if !j.leased && times[j.member] == 0 {
			times[j.member] = j.enqueued
		}
		return true
	})
}

func (a *AgeSearch) note(m *member, enqueued int64) {
	a.Oldest[m.hook.ID] = timer.Earliest(a.Oldest[m.hook.ID], enqueued)
}

// Step reads a little of the spools and the rows, and reports whether the search is complete.
func (a *AgeSearch) Step() (done bool) {
	for budget := a.scheduler.limits.Step; budget > 0 && len(a.unknown) > 0; budget-- {
		if a.current == nil {
			for a.current = range a.unknown {
				break
			}
			a.reached = 0
		}
		unknown := a.unknown[a.current]
		a.reached = a.current.scan(a.reached, caughtUp, func(items []Item) {
			budget -= len(items)
			for _, it := range items {
				if m := unknown[it.Hook]; m != nil && !it.Leased {
					a.note(m, it.Job().Time)
					if it.job == nil {
						m.oldest = age{it.Number, it.Job().Time}
						delete(unknown, it.Hook)
					}
				}
			}
		})
		if len(unknown) == 0 || a.reached == caughtUp {
			delete(a.unknown, a.current)
			a.current = nil
		}
	}
	return len(a.unknown) == 0
}

package webhook

import (
	"slices"

	"latlng/internal/storage/record"
)

// A tally is what a fold must know of a job before it passes on its records: some flags, and a count
// of attempts. It is 0 for a resolved job.
type tally uint32

const (
	tallyLive tally = 1 << iota
	tallyDied       // at any time
	tallyDead       // and has not been redriven
	tallySubscription
	tallyAttempt
)

func (t tally) lane() record.Lane {
	if t&tallySubscription != 0 {
		return record.LaneSubscription
	}
	return record.LaneGeofence
}

func (t tally) attempts() int { return int(t / tallyAttempt) }

// tallies holds the live jobs, in pages by all but the low 16 bits of their numbers. Jobs arrive in
// order, so sorted slices serve, in a fifth of a map's space. No page is empty.
type tallies map[uint64]*tallyPage

type tallyPage struct {
	lows     []uint16
	tallies  []tally
	resolved int // entries that wait to be squeezed out: at most half
}

func (all tallies) add(job uint64) {
	p := all[job>>16]
	if p == nil {
		p = &tallyPage{}
		all[job>>16] = p
	}
	i, _ := slices.BinarySearch(p.lows, uint16(job))
	p.lows, p.tallies = slices.Insert(p.lows, i, uint16(job)), slices.Insert(p.tallies, i, tallyLive)
}

// find returns nil unless the job is live.
func (all tallies) find(job uint64) *tally {
	if p := all[job>>16]; p != nil {
		if i, found := slices.BinarySearch(p.lows, uint16(job)); found && p.tallies[i] != 0 {
			return &p.tallies[i]
		}
	}
	return nil
}

func (all tallies) resolve(job uint64) {
	t := all.find(job)
	if t == nil {
		return
	}
	*t = 0
	p := all[job>>16]
	switch p.resolved++; {
	case p.resolved == len(p.lows):
		delete(all, job>>16)
	case p.resolved > len(p.lows)/2:
		p.squeeze()
	}
}

// count sets the gauges of each lane to its live jobs.
func (all tallies) count(lanes *[record.Lanes]LaneStats) {
	for l := range lanes {
		lanes[l].Pending, lanes[l].Leased, lanes[l].DeadLetter = 0, 0, 0
	}
	for _, p := range all {
		for _, t := range p.tallies {
			if t&tallyDead != 0 {
				lanes[t.lane()].DeadLetter++
			} else if t != 0 {
				lanes[t.lane()].Pending++
			}
		}
	}
}

// squeeze copies the live entries to slices of their own size, so that a few stragglers pin little.
func (p *tallyPage) squeeze() {
	live := len(p.lows) - p.resolved
	next := tallyPage{lows: make([]uint16, 0, live), tallies: make([]tally, 0, live)}
	for i, t := range p.tallies {
		if t != 0 {
			next.lows, next.tallies = append(next.lows, p.lows[i]), append(next.tallies, t)
		}
	}
	*p = next
}

package hooks

import (
	"latlng/internal/lang/query"
	"latlng/internal/spatial/geo"
	"latlng/internal/storage/record"
)

// An Outcome is what one change raises. The zero value is ready, and is meant to be reused.
type Outcome struct {
	Events   []Event // in the order in which to send them
	Failures []Failure

	change   *Change
	opened   []*visit // each replaces any visit of its object to its zone
	closed   []*visit
	silences []silenceChange

	// Scratch space.
	clock      spelledTime
	boxes      []geo.Rect
	handles    []uint32
	setVisit   record.SetVisit
	endVisit   record.EndVisit
	setSilence record.SetSilence
	spare      *zone // see considerSite
}

// A Failure is a fence that could not be evaluated.
type Failure struct {
	Hook *Hook
	Err  error
}

func (o *Outcome) reset(c *Change) {
	o.change = c
	o.rewind(outcomeMark{})
	o.Failures = truncate(o.Failures, 0)
}

type outcomeMark struct{ events, opened, closed, silences int }

func (o *Outcome) mark() outcomeMark {
	return outcomeMark{len(o.Events), len(o.opened), len(o.closed), len(o.silences)}
}

func (o *Outcome) rewind(m outcomeMark) {
	o.Events = truncate(o.Events, m.events)
	o.opened = truncate(o.opened, m.opened)
	o.closed = truncate(o.closed, m.closed)
	o.silences = truncate(o.silences, m.silences)
}

// truncate clears what it cuts off, so that scratch space keeps no deleted fence alive.
func truncate[T any](s []T, n int) []T {
	clear(s[n:])
	return s[:n]
}

func (o *Outcome) add(e Event) {
	e.change, e.clock = o.change, &o.clock
	o.Events = append(o.Events, e)
}

// dwell raises a visit's dwell event and, if the visit goes on, notes that it has had it.
func (o *Outcome) dwell(v *visit, stays bool) {
	o.add(Event{Hook: v.zone.owner.hook, detect: query.Dwell, group: v.group, zone: v.zone, visit: v})
	if stays {
		done := *v
		done.dwelled = true
		o.opened = append(o.opened, &done)
	}
}

// AddRecords adds the visits that the change opens and closes to its batch.
func (o *Outcome) AddRecords(batch *record.Batch) {
	for _, s := range o.silences {
		if z := s.visit.zone; s.logged && !z.live {
			s.record(z.id, &o.setSilence)
			batch.Add(&o.setSilence)
		}
	}
	for _, v := range o.closed {
		if !v.zone.live {
			end := &o.endVisit
			end.Hook, end.Zone, end.ID = v.zone.id, append(end.Zone[:0], v.zone.name...), append(end.ID[:0], v.id...)
			batch.Add(end)
		}
	}
	for _, v := range o.opened {
		if !v.zone.live {
			v.record(v.zone.id, &o.setVisit)
			batch.Add(&o.setVisit)
		}
	}
}

// Apply opens and closes the visits of an outcome. Nothing may have changed since it was evaluated.
func (r *Registry) Apply(o *Outcome) {
	for _, s := range o.silences { // first, since a dwell replaces its visit with a copy
		r.applySilence(s.silentVisit, o.change.Time)
	}
	for _, v := range o.closed {
		r.closeVisit(v)
	}
	for _, v := range o.opened {
		r.openVisit(v, o.change.Time)
	}
}

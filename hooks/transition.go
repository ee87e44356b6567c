package hooks

import (
	"math"

	"latlng/collection"
	"latlng/internal/lang/filter"
	"latlng/internal/lang/query"
	"latlng/internal/spatial/geo"
	"latlng/internal/storage/record"
)

// consider works out what the change means for one zone.
func (ev *evaluation) consider(z *zone) error {
	switch {
	case z.expiredBy(ev.change.logicalTime()):
		return nil
	case ev.change.Command == Del:
		ev.deleted(z)
		return nil
	}
	return ev.written(z)
}

// deleted raises the del of one object. Apply does not close its visits: ForgetObject does.
func (ev *evaluation) deleted(z *zone) {
	if z.stateful {
		if v := ev.visitTo(z); v != nil {
			ev.overdueDwell(v, false)
			if z.detects(query.Silent) {
				ev.overdueSilence(v)
			}
			if z.watches(ev.change) {
				ev.out.add(Event{Hook: z.owner.hook, zone: z, visit: v})
			}
			return
		}
		if !z.everywhere {
			return
		}
	}
	ev.deletedNearby(z.owner.hook)
}

// deletedNearby raises a del on a fence whose box the object overlaps, or whose events are not
// limited to its area.
func (ev *evaluation) deletedNearby(h *Hook) {
	if c := ev.change; h.watches(c) && placed(c.Old) && h.Query.Filter.MatchID(c.Old.ID) {
		ev.out.add(Event{Hook: h})
	}
}

// overdueDwell raises a dwell event that a write reached before its timer did, so that it is
// neither lost nor reported after the exit.
func (ev *evaluation) overdueDwell(v *visit, stays bool) {
	if due := v.dwellDue(); due != 0 && due <= ev.change.logicalTime() {
		ev.out.dwell(v, stays)
	}
}

// written handles a SET or an FSET.
func (ev *evaluation) written(z *zone) error {
	c := ev.change
	var v *visit
	if z.stateful {
		v = ev.visitTo(z)
	}
	matches := !z.filtered || z.owner.hook.Query.Filter.MatchID(c.New.ID)
	if v == nil && (!matches || !placed(c.Old) && !placed(c.New)) {
		return nil
	}
	was, is, err := ev.sides(z, v)
	if err != nil {
		return err
	}
	is = is && (matches || c.Command == FSet)
	if !was && !is && c.Command == Set {
		return ev.stayedOut(z)
	}
	if !z.stateful {
		v = ev.visitTo(z)
	}
	if v != nil {
		ev.overdueDwell(v, is)
		switch {
		case !z.detects(query.Silent | query.Back):
		case c.Command == Set && !c.Unmoved:
			ev.reported(v, is)
		case !is:
			ev.overdueSilence(v)
		}
	}
	if is {
		ev.cameIn(z, v, was)
	} else {
		ev.wentOut(z, v)
	}
	return nil
}

// sides reports whether the object was in before the change, and whether it is after. For a stateful
// fence it was in if it has an open visit, v. An FSET gives no new position, so it neither enters nor
// leaves such a fence.
func (ev *evaluation) sides(z *zone, v *visit) (was, is bool, err error) {
	c := ev.change
	switch {
	case z.stateful && c.Command == FSet:
		return v != nil, v != nil, nil
	case z.stateful:
		was = v != nil
		is = ev.meets(z, c.New, 0) || was && ev.withinMargin(z, c.New)
	case c.Command == FSet:
		was, is = true, ev.meets(z, c.New, 0) // an FSET never enters
	default:
		if ev.meets(z, c.Old, 0) {
			if was, err = z.passes(c.Old); err != nil {
				return false, false, err
			}
		}
		is = ev.meets(z, c.New, 0)
	}
	if is {
		is, err = z.passes(c.New)
	}
	return was, is, err
}

func (ev *evaluation) meets(z *zone, o *collection.Object, margin float64) bool {
	switch {
	case !placed(o):
		return false
	case margin > 0 || !o.Geometry.Small():
		c := geo.Comparison{Area: z.area, Margin: margin, Geometry: o.Geometry, Within: z.within}
		if ev.site != nil { // z's area may have been grown just now, and the host finds a prepared answer only by the same one
			c.Area, c.Margin = ev.site.area, margin+z.owner.link.extra
		}
		if c.Cost() == 0 {
			return c.Holds()
		}
		return ev.host.Compare(c)
	case z.within:
		return z.area.Covers(o.Geometry)
	}
	return z.area.Intersects(o.Geometry)
}

func (z *zone) passes(o *collection.Object) (bool, error) {
	if !z.filtered {
		return true, nil
	}
	return z.owner.hook.Query.Filter.WhereIn(filter.Zone{ID: z.name, Properties: z.properties}, o.ID, o.Geometry, o.Fields)
}

func (ev *evaluation) withinMargin(z *zone, o *collection.Object) bool {
	fence := z.owner.hook.Query.Fence
	margin := fence.Margin
	if fence.MarginField != "" {
		value, _ := o.Fields.Lookup([]byte(fence.MarginField))
		margin, _ = value.Number()
	}
	// An accuracy that is missing, negative or not a finite number gives no margin.
	return margin > 0 && !math.IsInf(margin, 1) && ev.meets(z, o, margin)
}

func (ev *evaluation) cameIn(z *zone, v *visit, was bool) {
	if v == nil || !was {
		c := ev.change
		v = &visit{zone: z, id: ev.visitorID(), entered: c.Time, at: c.At, group: ev.groups.next()}
		ev.out.opened = append(ev.out.opened, v)
	}
	if !was {
		ev.raise(z, query.Enter, v.group, nil)
	}
	ev.raise(z, query.Inside, v.group, nil)
}

// visitorID returns the object's id, shared with its other visits if it has any.
func (ev *evaluation) visitorID() string {
	if v := ev.allVisits(); v != nil {
		return v.id
	}
	return string(ev.change.New.ID)
}

func (ev *evaluation) wentOut(z *zone, v *visit) {
	var group record.Group
	if v != nil {
		group = v.group
		ev.out.closed = append(ev.out.closed, v)
	} else {
		group = derivedGroup(z.owner.hook, ev.change.New.ID)
	}
	if ev.change.Command == Set {
		ev.raise(z, query.Exit, group, v)
	}
	ev.raise(z, query.Outside, group, nil)
}

// stayedOut handles a SET that begins and ends outside.
func (ev *evaluation) stayedOut(z *zone) error {
	c := ev.change
	if !z.detects(query.Outside|query.Cross) || !z.watches(c) || !placed(c.New) {
		return nil
	}
	if ok, err := z.passes(c.New); !ok {
		return err
	}
	group := derivedGroup(z.owner.hook, c.New.ID)
	if z.detects(query.Cross) && placed(c.Old) && crosses(z.area, c.Old.Geometry.Center(), c.New.Geometry.Center()) {
		group = ev.groups.next()
		ev.raise(z, query.Cross, group, nil)
	}
	ev.raise(z, query.Outside, group, nil)
	return nil
}

func crosses(area geo.Area, from, to geo.Point) bool {
	return from != to && geo.Crosses(area, from, to) && !area.ContainsPoint(from) && !area.ContainsPoint(to)
}

// raise adds an event if the fence asks for it. Ended is the visit whose duration it reports.
func (ev *evaluation) raise(z *zone, detect query.Detect, group record.Group, ended *visit) {
	if !z.detects(detect) || !z.watches(ev.change) {
		return
	}
	if !z.stateful {
		ended = nil
	}
	ev.out.add(Event{Hook: z.owner.hook, detect: detect, group: group, zone: z, visit: ended})
}

package hooks

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"latlng/collection"
	"latlng/internal/geo"
	"latlng/internal/query"
	"latlng/internal/record"
)

// Evaluate works out what a change raises. A fence that fails, even by a panic, is left out and
// noted among the outcome's failures. The change must stay as it is while the outcome is in use.
func (r *Registry) Evaluate(c *Change, out *Outcome) {
	out.reset(c)
	k := r.byKey[string(c.Key)]
	if k == nil {
		return
	}
	r.stamp++
	ev := evaluation{Registry: r, change: c, out: out, key: k}
	if c.Command == Drop {
		for e := range k.all {
			if ev.hears(e.hook) {
				out.add(Event{Hook: e.hook})
			}
		}
	} else {
		ev.considerFences()
	}
	if len(out.Events) > 1 {
		slices.SortStableFunc(out.Events, inOrder)
	}
}

// inOrder sorts one write's events so that an object leaves one place before it arrives at the next.
func inOrder(a, b Event) int {
	return cmp.Or(
		cmp.Compare(a.rank(), b.rank()),
		cmp.Compare(a.Hook.Name, b.Hook.Name),
		cmp.Compare(a.Hook.ID, b.Hook.ID),
		cmp.Compare(a.zoneName(), b.zoneName()),
	)
}

// An evaluation is one change being held against the fences of its collection.
type evaluation struct {
	*Registry
	change *Change
	out    *Outcome
	key    *keyFences

	// The object's visits. Most writes are near no fence, and never look them up.
	visits       *visit
	visitsLoaded bool
}

func (ev *evaluation) visitTo(z *zone) *visit { return ev.allVisits().in(z) }

func (ev *evaluation) allVisits() *visit {
	if !ev.visitsLoaded {
		ev.visits, ev.visitsLoaded = ev.key.visitors[string(ev.change.id())], true
	}
	return ev.visits
}

// considerFences visits each zone that could have something to say, once.
func (ev *evaluation) considerFences() {
	for _, e := range ev.key.everywhere {
		if drawn, ok := e.zones.Get(""); ok {
			ev.consider(drawn.zone)
		} else {
			ev.guarded(e.hook, nil)
		}
	}
	if ev.key.remembers > 0 {
		for v := ev.allVisits(); v != nil; v = v.next {
			ev.consider(v.zone)
		}
	}
	out := ev.out
	out.handles = out.handles[:0]
	for _, box := range ev.boxes() {
		out.handles = ev.key.index.Append(out.handles, box)
	}
	for _, handle := range out.handles {
		ev.consider(ev.key.zones[handle])
	}
}

// shortMove is the size in degrees up to which one search around both ends beats one for each.
const shortMove = 0.01

// boxes covers where the object was and is, and the path between if any fence detects cross.
func (ev *evaluation) boxes() []geo.Rect {
	c, boxes := ev.change, ev.out.boxes[:0]
	if placed(c.Old) {
		boxes = c.Old.Geometry.AppendBoxes(boxes)
	}
	if placed(c.New) {
		boxes = c.New.Geometry.AppendBoxes(boxes)
	}
	if placed(c.Old) && placed(c.New) && ev.key.crossers > 0 {
		boxes = geo.AppendPathBoxes(boxes, c.Old.Geometry.Center(), c.New.Geometry.Center())
	}
	ev.out.boxes = boxes
	if len(boxes) > 1 {
		all := boxes[0]
		for _, box := range boxes[1:] {
			all = all.Union(box)
		}
		if all.Max.Lon-all.Min.Lon <= shortMove && all.Max.Lat-all.Min.Lat <= shortMove {
			return append(boxes[:0], all)
		}
	}
	return boxes
}

func (ev *evaluation) consider(z *zone) {
	if z.seen != ev.stamp {
		z.seen = ev.stamp
		ev.guarded(z.owner.hook, z)
	}
}

// guarded evaluates one zone, or with a nil zone a roaming fence, and undoes its part if it fails.
func (ev *evaluation) guarded(h *Hook, z *zone) {
	if h.expiredBy(ev.change.logicalTime()) {
		return
	}
	mark := ev.out.mark()
	var err error
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v", p)
		}
		if err != nil {
			ev.out.rewind(mark)
			ev.out.Failures = append(ev.out.Failures, Failure{h, err})
		}
	}()
	switch {
	case ev.change.Command == Del:
		ev.deleted(h, z)
	case z == nil:
		err = ev.roam(h)
	default:
		err = ev.written(h, z)
	}
}

func (h *Hook) expiredBy(t int64) bool { return h.Deadline != 0 && h.Deadline <= t }

// hears reports whether the fence reports this kind of change at all.
func (ev *evaluation) hears(h *Hook) bool {
	c := ev.change
	return h.commands.has(c.Command) && !h.expiredBy(c.logicalTime()) && (c.Command != FSet || !h.Query.NoFields)
}

// deleted raises the del of one object. Apply does not close its visits: ForgetObject does.
func (ev *evaluation) deleted(h *Hook, z *zone) {
	old := ev.change.Old
	if z != nil && h.remembers() {
		if v := ev.visitTo(z); v != nil {
			ev.overdueDwell(v, false)
			if ev.hears(h) {
				ev.out.add(Event{Hook: h, zone: z, visit: v})
			}
			return
		}
		if !h.everywhere() {
			return
		}
	}
	// A zone that the index offered is one whose box overlaps the object.
	if ev.hears(h) && placed(old) && h.Query.Filter.MatchID(old.ID) {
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

// written handles a SET or FSET for one zone.
func (ev *evaluation) written(h *Hook, z *zone) error {
	c := ev.change
	var v *visit
	if h.remembers() {
		v = ev.visitTo(z)
	}
	matches := h.Query.Filter.MatchID(c.New.ID)
	if v == nil && (!matches || !placed(c.Old) && !placed(c.New)) {
		return nil
	}
	was, is, err := ev.sides(h, z, v)
	if err != nil {
		return err
	}
	is = is && (matches || c.Command == FSet)
	if !was && !is && c.Command == Set {
		return ev.stayedOut(h, z)
	}
	if !h.remembers() {
		v = ev.visitTo(z)
	}
	if v != nil {
		ev.overdueDwell(v, is)
	}
	if is {
		ev.cameIn(z, v, was)
	} else {
		ev.wentOut(z, v)
	}
	return nil
}

// sides reports whether the object was in before the change, and whether it is after. A fence that
// remembers was told by v, the open visit; and since an FSET is no report, it changes nothing there.
func (ev *evaluation) sides(h *Hook, z *zone, v *visit) (was, is bool, err error) {
	c := ev.change
	switch {
	case h.remembers() && c.Command == FSet:
		return v != nil, v != nil, nil
	case h.remembers():
		was = v != nil
		is = h.covers(z.area, c.New) || was && h.withinMargin(z.area, c.New)
	case c.Command == FSet:
		was, is = true, h.covers(z.area, c.New) // an FSET never enters
	default:
		if h.covers(z.area, c.Old) {
			if was, err = h.passes(c.Old); err != nil {
				return false, false, err
			}
		}
		is = h.covers(z.area, c.New)
	}
	if is {
		is, err = h.passes(c.New)
	}
	return was, is, err
}

func (h *Hook) covers(area geo.Area, o *collection.Object) bool {
	if !placed(o) {
		return false
	}
	if h.Query.Verb == query.Within {
		return area.Covers(o.Geometry)
	}
	return area.Intersects(o.Geometry)
}

func (h *Hook) passes(o *collection.Object) (bool, error) {
	return h.Query.Filter.Where(o.ID, o.Geometry, o.Fields)
}

func (h *Hook) withinMargin(area geo.Area, o *collection.Object) bool {
	margin := h.Query.Fence.Margin
	if name := h.Query.Fence.MarginField; name != "" {
		value, _ := o.Fields.Lookup([]byte(name))
		margin, _ = value.Number()
	}
	// An accuracy that is missing, negative or not a finite number gives no margin.
	return margin > 0 && !math.IsInf(margin, 1) && h.covers(geo.Buffer(area, margin), o)
}

func (ev *evaluation) cameIn(z *zone, v *visit, was bool) {
	if v == nil || !was {
		c := ev.change
		v = &visit{zone: z, id: string(c.New.ID), entered: c.Time, at: c.At, group: ev.groups.next()}
		ev.out.opened = append(ev.out.opened, v)
	}
	if !was {
		ev.raise(z, query.Enter, v.group, nil)
	}
	ev.raise(z, query.Inside, v.group, nil)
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
func (ev *evaluation) stayedOut(h *Hook, z *zone) error {
	c := ev.change
	if !h.detects(query.Outside|query.Cross) || !ev.hears(h) || !placed(c.New) {
		return nil
	}
	if ok, err := h.passes(c.New); !ok {
		return err
	}
	group := derivedGroup(h, c.New.ID)
	if h.detects(query.Cross) && placed(c.Old) && crosses(z.area, c.Old.Geometry.Center(), c.New.Geometry.Center()) {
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
	h := z.owner.hook
	if !h.detects(detect) || !ev.hears(h) {
		return
	}
	if !h.remembers() {
		ended = nil
	}
	ev.out.add(Event{Hook: h, detect: detect, group: group, zone: z, visit: ended})
}

package hooks

import (
	"cmp"
	"fmt"
	"slices"

	"latlng/internal/spatial/geo"
)

// Evaluate works out what a change raises. A fence that fails, even by a panic, is left out and
// noted among the outcome's failures. The change must stay as it is while the outcome is in use.
func (r *Registry) Evaluate(c *Change, out *Outcome) {
	out.reset(c)
	k := r.byKey[string(c.Key)]
	if k == nil {
		return
	}
	ev := evaluation{Registry: r, change: c, out: out, key: k}
	if c.Command == Drop {
		for e := range k.all {
			if e.hook.watches(c) {
				out.add(Event{Hook: e.hook})
			}
		}
		slices.SortFunc(out.Events, inOrder) // no two are equal, and for many fences a stable sort is much slower
		return
	}
	if ev.considerFences(); len(out.Events) > 1 {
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

// An evaluation is one change being tested against the fences of its collection.
type evaluation struct {
	*Registry
	change *Change
	out    *Outcome
	key    *keyFences

	// The object's visits. Most writes are near no fence, and never look them up.
	visits       *visit
	visitsLoaded bool

	gathered int   // bytes that roaming has produced
	site     *site // set while considerSite is at one
}

func (ev *evaluation) visitTo(z *zone) *visit { return ev.allVisits().in(z) }

func (ev *evaluation) allVisits() *visit {
	if !ev.visitsLoaded {
		ev.visits, ev.visitsLoaded = ev.key.visitors[string(ev.change.id())], true
	}
	return ev.visits
}

// considerFences visits each zone that could raise an event, once.
func (ev *evaluation) considerFences() {
	k, handles := ev.key, ev.out.handles[:0]
	for _, e := range k.everywhere {
		if drawn, ok := e.zones.Get(""); ok {
			handles = append(handles, drawn.zone.handle)
		} else {
			ev.guarded(e, func() error { return ev.roam(e.hook) })
		}
	}
	if k.stateful > 0 {
		for v := ev.allVisits(); v != nil; v = v.next {
			if !v.zone.dead && !v.zone.borrowed {
				handles = append(handles, v.zone.handle)
			}
		}
	}
	var boxes []geo.Rect
	if k.index.boxes > 0 {
		boxes = ev.boxes()
	}
	for _, box := range boxes {
		// The grid may give zones that are only near. A SET tests each exactly, so that is harmless, but
		// a delete relies on the boxes alone, and so uses the tree.
		if ev.change.Command == Set {
			handles = k.index.appendNear(handles, box)
		} else {
			handles = k.index.tree.Append(handles, box)
		}
	}
	slices.Sort(handles)
	ev.out.handles = handles
	for _, handle := range slices.Compact(handles) {
		z := k.zones[handle]
		ev.guarded(z.owner, func() error { return ev.consider(z) })
	}
	if len(k.borrowers) > 0 {
		ev.considerBorrowed()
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

// guarded runs one fence's part of the evaluation, and undoes it if it fails.
func (ev *evaluation) guarded(e *entry, evaluate func() error) {
	mark := ev.out.mark()
	var err error
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v", p)
		}
		if err != nil {
			ev.out.rewind(mark)
			ev.out.Failures = append(ev.out.Failures, Failure{e.hook, err})
		}
	}()
	err = evaluate()
}

package hooks

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/btree"

	"latlng/collection"
	"latlng/internal/lang/query"
	"latlng/internal/spatial/geo"
	"latlng/internal/spatial/track"
)

// A Retrace's signatures name these internal types.
type (
	// Tracks is a snapshot of a collection's history.
	Tracks = track.Snapshot

	// A Period is a span of Unix milliseconds, both ends included.
	Period = track.Period
)

// A PastVisit is a visit that a fence would have seen. Its times are Unix milliseconds.
type PastVisit struct {
	ID, Zone string
	Entered  int64 // the first fix inside
	Left     int64 // the first fix outside, or 0 if the period has none
	Lasted   int64 // until it left, or else until the end of the period
}

func (v *PastVisit) compare(o *PastVisit) int {
	return cmp.Or(strings.Compare(v.ID, o.ID), cmp.Compare(v.Entered, o.Entered), strings.Compare(v.Zone, o.Zone))
}

// A Retrace runs a fence over tracks, for the REPLAY command. It has zones of its own, and shares nothing
// that changes with its Registry, so it needs no lock. Whether a fix is in a zone is decided by the code that
// decides it for a write. The rest is about leaving out the fixes that could change nothing.
type Retrace struct {
	Period Period
	Now    int64       // in Unix milliseconds; a period that goes further ends here
	First  PastVisit   // the page begins with this id, time of entry and zone
	Stop   func() bool // asked between small steps; after a yes the results are partial

	fence entry
	// The zones come from the fence's own words, unless one of these is set.
	drawn  *btree.Map[string, drawnZone]
	source *collection.View // a snapshot, for ZONES FROM

	zones  []*zone // by handle, in order of name
	index  index   // their boxes, with the margin
	bounds track.Box

	ev      evaluation
	object  collection.Object
	handles []uint32
	fixes   []track.Fix
}

// copyingZones lets readers copy a fence's zones side by side, though a copy marks the tree.
var copyingZones sync.Mutex

// Retrace begins a retrace of a fence, which need not be in the registry. It counts as a read, and costs the
// same for any number of zones. It refuses a fence that needs more than fixes. The caller must Close it.
func (r *Registry) Retrace(h *Hook) (*Retrace, error) {
	if h.Query.Fence.Roam != nil {
		return nil, errors.New("a replay cannot use ROAM, which has no area to visit")
	}
	if clause := h.Query.FieldClause(h.Search); clause != nil {
		return nil, fmt.Errorf("a replay cannot use '%.128s': it needs an object's fields, and a history keeps only positions", strings.Join(clause, " "))
	}
	t := &Retrace{fence: entry{hook: h}}
	t.ev = evaluation{Registry: &Registry{host: alone{}}, change: &Change{Command: Set, New: &t.object}}
	if key := h.ZonesFrom(); key != "" {
		if view := r.collections(key); view != nil {
			t.source = view.Snapshot()
		}
	} else if e := r.byID[h.ID]; e != nil && e.hook == h && h.Zoned() {
		copyingZones.Lock()
		defer copyingZones.Unlock()
		t.drawn = e.zones.Copy()
	}
	return t, nil
}

// Close releases what the retrace has read. It needs no lock.
func (t *Retrace) Close() {
	if t.source != nil {
		t.source.Release()
	}
}

// Each yields the visits by id, then time of entry, then zone, until yield returns false. It may be called once.
func (t *Retrace) Each(tracks *Tracks, yield func(PastVisit) bool) {
	t.drawZones()
	root, ok := t.index.tree.Root()
	if !ok {
		return
	}
	t.bounds = track.Around(root.Box)
	tracks.Each(t.First.ID, func(one track.Track) bool {
		if t.object.ID = append(t.object.ID[:0], one.ID()...); !t.fence.hook.Query.Filter.MatchID(t.object.ID) {
			return !t.Stop()
		}
		return (&walk{Retrace: t, track: one, yield: yield}).run()
	})
}

func (t *Retrace) drawZones() {
	fence := t.fence.hook.Query.Fence
	add := func(name string, feature geo.Geometry, properties string) bool {
		t.addZone(name, areaOf(feature, fence.Buffer.Of(properties)), properties)
		return !t.Stop()
	}
	switch {
	case !fence.Zoned:
		t.addZone("", t.fence.hook.Query.Area, "")
	case t.source != nil:
		t.source.Scan(collection.Range{}, func(o *collection.Object) bool {
			return !isZone(o) || add(string(o.ID), o.Geometry, propertiesOfObject(o))
		})
	case t.drawn != nil:
		t.drawn.Scan(func(name string, drawn drawnZone) bool { return add(name, drawn.feature, propertiesOf(drawn.feature)) })
	default:
		byName := func(a, b query.Zone) int { return strings.Compare(a.Name, b.Name) }
		for _, z := range slices.SortedFunc(slices.Values(fence.Zones), byName) {
			if !add(z.Name, z.Geometry, propertiesOf(z.Geometry)) {
				return
			}
		}
	}
}

func (t *Retrace) addZone(name string, area geo.Area, properties string) {
	z := &zone{rules: t.fence.hook.rules, owner: &t.fence, handle: uint32(len(t.zones)), name: name, area: area, properties: properties}
	// Over a whole track, to have been inside at the last fix is to have an open visit.
	z.stateful = true
	t.zones = append(t.zones, z)
	for _, box := range geo.Buffer(area, t.fence.hook.Query.Fence.Margin).Boxes() {
		t.index.insert(box, z.handle)
	}
}

// anyVisit stands for the open visit that sides asks about.
var anyVisit = new(visit)

// holds reports whether the object is in a zone after a fix, given whether it was before.
func (t *Retrace) holds(z *zone, f track.Fix, was bool) bool {
	if h := t.fence.hook; h.ZonesFrom() == h.Key && z.name == string(t.object.ID) {
		return false // an object does not visit itself
	}
	var v *visit
	if was {
		v = anyVisit
	}
	t.object.Geometry = geo.FromPoint(f.Point())
	_, is, _ := t.ev.sides(z, v) // only a script can fail, and those are refused
	return is
}

// near returns the zones that could hold a point of a box, in order. The result is valid until the next call.
func (t *Retrace) near(box geo.Rect) []uint32 {
	t.handles = t.index.appendNear(t.handles[:0], box)
	slices.Sort(t.handles)
	return slices.Compact(t.handles)
}

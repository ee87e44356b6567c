package hooks

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strconv"
	"unsafe"

	"github.com/tidwall/gjson"

	"latlng/collection"
	"latlng/internal/lang/glob"
	"latlng/internal/lang/query"
	"latlng/internal/spatial/geo"
)

// A neighbour is an object that a mover came near or left.
type neighbour struct {
	id       []byte
	geometry geo.Geometry
	meters   float64 // from the mover's new position
}

// roam reports the mover's neighbours, nearest first, and then those that it left behind.
func (ev *evaluation) roam(h *Hook) error {
	c, roam := ev.change, h.Query.Fence.Roam
	if c.Command == Del {
		ev.deletedNearby(h)
		return nil
	}
	if !ev.host.Heard(h) { // roaming keeps no state, so its search can be spared
		return nil
	}
	others := ev.collections(roam.Key)
	if others == nil || !h.watches(c) || !placed(c.New) || !h.Query.Filter.MatchID(c.New.ID) {
		return nil
	}
	if ok, err := h.Query.Filter.Where(c.New.ID, c.New.Geometry, c.New.Fields); !ok {
		return err
	}
	here := c.New.Geometry.Center()
	near := ev.neighbours(roam, others, here, here)
	var before []neighbour
	if placed(c.Old) {
		before = ev.neighbours(roam, others, c.Old.Geometry.Center(), here)
	}
	met := near
	if h.Query.Fence.NoDwell {
		met = without(near, before)
	}
	left := without(before, near)
	slices.SortStableFunc(left, func(a, b neighbour) int { return cmp.Compare(a.meters, b.meters) })

	report := func(member string, neighbours []neighbour) {
		for _, n := range neighbours {
			if !ev.fits(0) {
				return
			}
			text := ev.neighbourJSON(n, member, h, others)
			ev.gathered += cap(text) + int(unsafe.Sizeof(Event{}))
			ev.out.add(Event{Hook: h, group: derivedGroup(h, c.New.ID), roam: text})
		}
	}
	report("nearby", met)
	report("faraway", left)
	return nil
}

// fits reports whether the write has room for what roaming has produced, and for more. Any other kind
// of fence adds only a few small events to an outcome.
func (ev *evaluation) fits(more int) bool { return ev.host.Fits(ev.gathered + more) }

func (ev *evaluation) neighbours(roam *query.Roam, others *collection.View, around, here geo.Point) (found []neighbour) {
	sameKey := roam.Key == string(ev.change.Key)
	others.Nearest(around, roam.Meters, func(o *collection.Object) bool {
		self := sameKey && bytes.Equal(o.ID, ev.change.New.ID)
		if !self && glob.Match(roam.Pattern, o.ID) && !ev.host.Deleted(roam.Key, o.ID) {
			found = append(found, neighbour{bytes.Clone(o.ID), o.Geometry, geo.Distance(here, o.Geometry)})
		}
		return ev.fits(len(found) * int(unsafe.Sizeof(neighbour{})))
	})
	return found
}

// without returns the neighbours in all that are not in some.
func without(all, some []neighbour) []neighbour {
	ids := make(map[string]bool, len(some))
	for _, n := range some {
		ids[string(n.id)] = true
	}
	return slices.DeleteFunc(slices.Clone(all), func(n neighbour) bool { return ids[string(n.id)] })
}

// neighbourJSON returns the event's nearby or faraway member.
func (ev *evaluation) neighbourJSON(n neighbour, member string, h *Hook, others *collection.View) []byte {
	roam := h.Query.Fence.Roam
	b := gjson.AppendJSONString([]byte(`,"`+member+`":{"key":`), roam.Key)
	b = appendString(b, `,"id":`, n.id)
	if !h.Thin() {
		b = n.geometry.AppendValidJSON(append(b, `,"object":`...))
	}
	b = strconv.AppendFloat(append(b, `,"meters":`...), math.Floor(n.meters*1000)/1000, 'f', -1, 64)
	if roam.Scan != "" && !h.Thin() {
		b = ev.appendScan(b, n, roam, others)
	}
	return append(b, '}')
}

// appendScan lists the neighbour, and the objects whose ids are its own followed by a match of the SCAN.
func (ev *evaluation) appendScan(b []byte, n neighbour, roam *query.Roam, others *collection.View) []byte {
	b = appendString(b, `,"scan":[{"id":`, n.id)
	b = append(n.geometry.AppendValidJSON(append(b, `,"self":true,"object":`...)), '}')
	from := append(slices.Clip(n.id), glob.Prefix(roam.Scan)...)
	others.Scan(collection.Range{From: from}, func(o *collection.Object) bool {
		if !bytes.HasPrefix(o.ID, from) {
			return false
		}
		if len(o.ID) > len(n.id) && glob.Match(roam.Scan, o.ID[len(n.id):]) && !ev.host.Deleted(roam.Key, o.ID) {
			b = append(appendString(b, `,{"id":`, o.ID), ',')
			b = append(query.AppendObjectJSON(b, o, query.Output{}), '}')
		}
		return ev.fits(len(b))
	})
	return append(b, ']')
}

package hooks

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strconv"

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
			ev.out.add(Event{Hook: h, group: derivedGroup(h, c.New.ID), roam: n.json(member, h, others)})
		}
	}
	report("nearby", met)
	report("faraway", left)
	return nil
}

func (ev *evaluation) neighbours(roam *query.Roam, others *collection.View, around, here geo.Point) (found []neighbour) {
	sameKey := roam.Key == string(ev.change.Key)
	others.Nearest(around, roam.Meters, func(o *collection.Object) bool {
		self := sameKey && bytes.Equal(o.ID, ev.change.New.ID)
		if !self && glob.Match(roam.Pattern, o.ID) {
			found = append(found, neighbour{bytes.Clone(o.ID), o.Geometry, geo.Distance(here, o.Geometry)})
		}
		return true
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

// json returns the event's nearby or faraway member.
func (n neighbour) json(member string, h *Hook, others *collection.View) []byte {
	roam := h.Query.Fence.Roam
	b := gjson.AppendJSONString([]byte(`,"`+member+`":{"key":`), roam.Key)
	b = appendString(b, `,"id":`, n.id)
	if !h.Thin() {
		b = n.geometry.AppendValidJSON(append(b, `,"object":`...))
	}
	b = strconv.AppendFloat(append(b, `,"meters":`...), math.Floor(n.meters*1000)/1000, 'f', -1, 64)
	if roam.Scan != "" && !h.Thin() {
		b = n.appendScan(b, roam.Scan, others)
	}
	return append(b, '}')
}

// appendScan lists the neighbour, and the objects whose ids are its own followed by a match of suffix.
func (n neighbour) appendScan(b []byte, suffix string, others *collection.View) []byte {
	b = appendString(b, `,"scan":[{"id":`, n.id)
	b = append(n.geometry.AppendValidJSON(append(b, `,"self":true,"object":`...)), '}')
	from := append(slices.Clip(n.id), glob.Prefix(suffix)...)
	others.Scan(collection.Range{From: from}, func(o *collection.Object) bool {
		if !bytes.HasPrefix(o.ID, from) {
			return false
		}
		if len(o.ID) > len(n.id) && glob.Match(suffix, o.ID[len(n.id):]) {
			b = append(appendString(b, `,{"id":`, o.ID), ',')
			b = append(query.AppendObjectJSON(b, o, query.Output{}), '}')
		}
		return true
	})
	return append(b, ']')
}

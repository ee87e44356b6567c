package command

import (
	"latlng/collection"
	"latlng/hooks"
	"latlng/internal/access"
	"latlng/internal/lang/query"
	"latlng/internal/spatial/geo"
	"latlng/internal/spatial/rtree"
	"latlng/internal/storage/record"
)

// A Survey asks what a map of a collection should show: each thing in the grid's box or, where there
// are too many, how many lie in each cell.
type Survey struct {
	Key   string
	Limit int         // the most things to give singly
	Grid  *rtree.Grid // if Count is over Limit, it has the counts of those not given singly

	Count int // of all that touch the box
}

// SurveyObjects calls Visit with every object in the box or, if there are too many, with none. An
// object is valid only during the call.
type SurveyObjects struct {
	*Survey
	Visit func(*collection.Object) bool
}

func (*SurveyObjects) row() string { return "INTERSECTS" }

func (c *SurveyObjects) run(x *call) error {
	view, err := x.view([]byte(c.Key))
	if view == nil {
		return err
	}
	view = x.detach(view)
	box := geo.Box(c.Grid.Box)
	if c.Count = view.Count(box, collection.Intersects); c.Count > c.Limit {
		view.Tally(c.Grid)
	} else {
		view.Search(box, collection.Intersects, c.Visit)
	}
	return nil
}

// SurveyFences finds the areas of the user's fences in the box. Of too many it gives only the large
// ones, which a count in one cell would misrepresent.
type SurveyFences struct {
	*Survey

	Found  []Fenced
	Extent geo.Rect // of all that were counted
}

// Fenced is a zone or, if Zone has no name, the whole area of a fence.
type Fenced struct {
	Hook *hooks.Hook
	Zone query.Zone
}

// largeCells is the width or height, in cells, from which an area is large.
const largeCells = 16

func (*SurveyFences) row() string { return "HOOKS" }

func (c *SurveyFences) run(x *call) error {
	if err := x.allow([]byte(c.Key)); err != nil {
		return err
	}
	var wanted func(*hooks.Hook) bool
	if x.user.Confined() {
		wanted = func(h *hooks.Hook) bool { return owns(x.user, &h.Hook) }
	}
	grid := c.Grid
	wide := (grid.Box.Max.Lon - grid.Box.Min.Lon) * largeCells / float64(grid.Columns)
	tall := (grid.Box.Max.Lat - grid.Box.Min.Lat) * largeCells / float64(grid.Rows)
	var shown, small []hooks.Placed
	x.areasIn(c.Key, grid.Box, wanted, func(p hooks.Placed) {
		if c.Count++; c.Count == 1 {
			c.Extent = p.Box
		}
		c.Extent = c.Extent.Union(p.Box)
		if large := p.Box.Max.Lon-p.Box.Min.Lon >= wide || p.Box.Max.Lat-p.Box.Min.Lat >= tall; large && len(shown) < c.Limit {
			shown = append(shown, p)
			return
		}
		if grid.Add(p.Box); c.Count <= c.Limit {
			small = append(small, p)
		}
	})
	if c.Count <= c.Limit {
		shown = append(shown, small...)
	}
	for _, p := range shown {
		c.Found = append(c.Found, Fenced{p.Hook(), p.Zone()})
	}
	return nil
}

// areasIn visits each of a collection's areas that touch a box, which may go past 180°.
func (x *call) areasIn(key string, box geo.Rect, wanted func(*hooks.Hook) bool, visit func(hooks.Placed)) {
	if geo.World.Contains(box) {
		x.db.Areas(key, box, wanted, visit)
		return
	}
	type area struct {
		hook *hooks.Hook
		zone string
	}
	seen := map[area]bool{} // one may touch the box on both sides
	for _, side := range geo.Box(box).Boxes() {
		x.db.Areas(key, side, wanted, func(p hooks.Placed) {
			if a := (area{p.Hook(), p.Zone().Name}); !seen[a] {
				seen[a] = true
				visit(p)
			}
		})
	}
}

// FindFences finds the user's areas on a collection that go by a name: the zones that have it, and then
// those of the fence that has it.
type FindFences struct {
	Key, Name string
	Limit     int

	Found []Fenced
}

func (*FindFences) row() string { return "HOOKS" }

func (c *FindFences) run(x *call) error {
	if err := x.allow([]byte(c.Key)); err != nil {
		return err
	}
	add := func(h *hooks.Hook, z query.Zone) (more bool) {
		if more = len(c.Found) < c.Limit; more {
			c.Found = append(c.Found, Fenced{h, z})
		}
		return more
	}
	var named *hooks.Hook
	for _, kind := range []record.HookKind{record.Webhook, record.Channel} {
		for _, h := range x.owned(hooks.Selector{Kind: kind, Collection: c.Key}) {
			if h.Name == c.Name {
				named = h
			} else if z, err := x.zone(h, c.Name); err == nil {
				// The index has it as a survey gives it, with its buffer.
				x.db.Areas(c.Key, z.Geometry.Bounds(), func(other *hooks.Hook) bool { return other == h }, func(p hooks.Placed) {
					if placed := p.Zone(); placed.Name == c.Name {
						add(h, placed)
					}
				})
			}
		}
	}
	switch {
	case named == nil || named.Query.Fence.Roam != nil: // a roaming fence has no area
	case named.Zoned():
		x.db.Zones(named, func(z query.Zone) bool { return add(named, z) })
	default:
		add(named, query.Zone{})
	}
	return nil
}

// Tap shows send the events of a user's hooks and channels on a collection, until stop is called.
// send follows the rules of [Channels.Listen].
func (s *Service) Tap(user *access.User, key string, send func(body []byte, seq uint64)) (stop func()) {
	return s.engine.Tap(key, func(h *hooks.Hook, body []byte, seq uint64) {
		if owns(user, &h.Hook) {
			send(body, seq)
		}
	})
}

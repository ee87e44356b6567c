package hooks

import "latlng/internal/lang/query"

// rules is what every evaluation needs of a definition. Each zone has a copy beside its area, so a
// write that raises nothing never touches the definition: among many fences that is a chain of
// cache misses under the engine's lock.
type rules struct {
	id       uint64 // the hook's
	deadline int64
	detect   query.Detect
	commands commandSet
	live     bool
	within   bool // the whole object must be in the area
	filtered bool // it has a MATCH or a WHERE
	// stateful is set for a fence with ZONES, MARGIN, DWELL or SILENT. Such a fence takes an object to have
	// been inside if it has an open visit; any other fence tests the object's previous position.
	stateful bool
	// everywhere says that the fence can raise an event for an object far from its area.
	everywhere bool
}

func rulesOf(q *query.Query, live bool) rules {
	f := q.Fence
	r := rules{
		live: live, detect: f.Detect, commands: parseCommands(f.Commands), within: q.Verb == query.Within,
		filtered: q.Filter != nil, stateful: f.Zoned || f.HasMargin || f.Dwell > 0 || f.Silent > 0,
	}
	if r.detect == 0 {
		r.detect = ^query.Detect(0)
	}
	if f.Zoned {
		r.detect &^= query.Outside
	}
	if f.Dwell == 0 || !r.commands.has(Set) {
		r.detect &^= query.Dwell
	}
	if f.Silent == 0 || !r.commands.has(Set) {
		r.detect &^= query.Silent | query.Back
	}
	if q.NoFields {
		r.commands &^= 1 << FSet
	}
	r.everywhere = f.Roam != nil || r.detects(query.Outside) || live && !f.Zoned
	return r
}

func (r *rules) detects(d query.Detect) bool { return r.detect&d != 0 }

func (r *rules) expiredBy(t int64) bool { return r.deadline != 0 && r.deadline <= t }

// watches reports whether this kind of change can raise any event on the fence.
func (r *rules) watches(c *Change) bool {
	return r.commands.has(c.Command) && !r.expiredBy(c.logicalTime())
}

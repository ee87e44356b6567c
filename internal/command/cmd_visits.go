package command

import (
	"cmp"
	"slices"
	"time"

	"latlng/hooks"
	"latlng/internal/access"
)

func init() {
	register(spec{
		name: "VISITS", arity: 3, keys: 1, role: access.Read, mode: modeRead, group: groupFences,
		syntax: "key id", summary: "List the fences and zones that an object is in, and since when.",
		notes: "They are in order of hook, then zone, and leave out those that the user may not see. A missing object has none.",
		parse: func(p *parser) command { return &Visits{Key: p.Next(), ID: p.Next()} },
	})
}

// Visits reads one object's open visits.
type Visits struct {
	Key, ID []byte

	Visits  []Visit
	Missing error // why there is no such object, if there is none
}

// Visit is the document of an open visit, as its object has it.
type Visit struct {
	Hook        string    `json:"hook"`
	Kind        string    `json:"kind"`
	Zone        string    `json:"zone,omitzero"`
	Since       time.Time `json:"since"`
	At          time.Time `json:"at,omitzero"`           // the device's time of entry
	SilentSince time.Time `json:"silent_since,omitzero"` // its last report, if it has fallen silent
}

func (*Visits) row() string { return "VISITS" }

func (c *Visits) run(x *call) error {
	if _, c.Missing = x.find(c.Key, c.ID); c.Missing != nil && !missing(c.Missing) {
		return c.Missing
	}
	c.Visits = nil
	x.db.Visits(c.Key, c.ID, func(h *hooks.Hook, o hooks.Occupant) {
		if x.current(h) && owns(x.user, &h.Hook) {
			c.Visits = append(c.Visits, Visit{h.Name, h.Kind.String(), o.Zone, timeOf(o.Since), timeOf(o.At), timeOf(o.SilentSince)})
		}
	})
	slices.SortFunc(c.Visits, func(a, b Visit) int { return cmp.Or(cmp.Compare(a.Hook, b.Hook), cmp.Compare(a.Zone, b.Zone)) })
	return x.writeDocument("visits", c.Visits)
}

package command

import (
	"cmp"
	"encoding/base64"
	"errors"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"latlng/hooks"
	"latlng/internal/access"
	"latlng/internal/engine"
	"latlng/internal/lang/query"
	"latlng/webhook"
)

// The faults of commands on zones.
var (
	ErrNoZone    = errors.New("zone not found")
	ErrBadCursor = errors.New("invalid cursor")
)

func init() {
	register(spec{
		name: "SETZONE", arity: 4, role: access.Write, mode: modeWrite, flags: flagGrows | flagNoScript, group: groupFences,
		syntax: "hook zone geojson", summary: "Add or redraw one zone of a ZONES fence.",
		notes: "The GeoJSON is a Feature or a geometry. A redrawn zone keeps its visits. The reply is 1, or 0 if nothing changed. With `ZONES FROM`, write to the collection instead.",
		parse: parseSetZone,
	}, spec{
		name: "DELZONE", arity: 3, role: access.Write, mode: modeWrite, flags: flagNoScript, group: groupFences,
		syntax: "hook zone", summary: "Remove one zone of a ZONES fence, and end its visits without events.",
		parse: func(p *parser) command { return &DeleteZone{Fence: string(p.Next()), Name: string(p.Next())} },
	}, spec{
		name: "OCCUPANTS", arity: -2, role: access.Read, mode: modeRead, group: groupFences,
		syntax: "hook [zone] [CURSOR cursor] [LIMIT count]", summary: "List who is inside a fence or one of its zones, and since when.",
		notes: "They are in order of zone, then id. The reply is a cursor, 0 after the last page, and the occupants.",
		parse: parseOccupants,
	})
}

// fence returns the user's hook or channel of this name.
func (x *call) fence(name string) (*hooks.Hook, error) {
	if h := x.own(name); h != nil && h.Query != nil {
		return h, nil
	}
	return nil, webhook.ErrNoHook
}

// NewZone reads a zone. It is kept as a Feature whose id is its name, so that a listing of its
// fence can define the same fence again.
func NewZone(name string, geojson []byte) (query.Zone, error) {
	z, err := query.ParseZone(name, geojson)
	if err != nil {
		return z, err
	}
	var feature []byte
	switch z.Geometry.Type() {
	case "FeatureCollection":
		return z, errors.New("a zone is one Feature or geometry, not a FeatureCollection")
	case "Feature":
		if gjson.Get(z.Geometry.Members(), "id").String() == name {
			return z, nil
		}
		feature = z.Geometry.AppendJSON(nil)
	default:
		feature = append(z.Geometry.AppendJSON([]byte(`{"type":"Feature","geometry":`)), '}')
	}
	if feature, err = sjson.SetBytes(feature, "id", name); err != nil {
		return z, err
	}
	return query.ParseZone(name, feature)
}

// SetZone adds or redraws a zone.
type SetZone struct {
	Fence string
	Zone  query.Zone // from NewZone

	Created bool
}

func parseSetZone(p *parser) command {
	fence, name := string(p.Next()), string(p.Next())
	zone, err := NewZone(name, p.Next())
	p.Fail(err)
	return &SetZone{Fence: fence, Zone: zone}
}

func (*SetZone) row() string { return "SETZONE" }

func (c *SetZone) run(x *call) error {
	h, err := x.fence(c.Fence)
	if err != nil {
		return err
	}
	_, existed := x.db.Zone(h, c.Zone.Name)
	changed, err := x.tx.SetZone(h, c.Zone)
	c.Created = !existed
	x.reply.Bool(changed)
	return err
}

// DeleteZone removes a zone.
type DeleteZone struct {
	Fence, Name string

	Deleted bool
}

func (*DeleteZone) row() string { return "DELZONE" }

func (c *DeleteZone) run(x *call) error {
	h, err := x.fence(c.Fence)
	if err != nil {
		return err
	}
	c.Deleted, err = x.tx.DeleteZone(h, c.Name)
	x.reply.Bool(c.Deleted)
	return err
}

// GetZone reads a zone.
type GetZone struct {
	Fence string
	Zone  query.Zone // the caller gives its Name

	From string // with ZONES FROM, the collection that it is an object of
}

func (*GetZone) row() string { return "HOOKS" }

func (c *GetZone) run(x *call) error {
	h, err := x.fence(c.Fence)
	if err == nil {
		c.From = h.ZonesFrom()
		c.Zone, err = x.zone(h, c.Zone.Name)
	}
	return err
}

func (x *call) zone(h *hooks.Hook, name string) (query.Zone, error) {
	feature, exists := x.db.Zone(h, name)
	switch {
	case !h.Zoned():
		return query.Zone{}, engine.ErrNoZones
	case !exists:
		return query.Zone{}, ErrNoZone
	}
	return query.Zone{Name: name, Geometry: feature}, nil
}

// Occupants reads a page of a fence's open visits.
type Occupants struct {
	Fence  string
	Zone   string // empty for all
	Cursor string // empty or "0" for the first page
	Limit  int    // 0 for DefaultPage

	Page OccupantPage
}

// OccupantPage is the document of a page of occupants.
type OccupantPage struct {
	Cursor    string     `json:"cursor"` // "0" after the last page
	Occupants []Occupant `json:"occupants"`
}

// Occupant is the document of an open visit.
type Occupant struct {
	ID          string    `json:"id"`
	Zone        string    `json:"zone,omitzero"`
	Since       time.Time `json:"since"`
	At          time.Time `json:"at,omitzero"`           // the device's time of entry
	SilentSince time.Time `json:"silent_since,omitzero"` // its last report, if it has fallen silent
}

func parseOccupants(p *parser) command {
	c := &Occupants{Fence: string(p.Next())}
	c.Zone = optionalName(p, p.Len()%2 == 1)
	eachOption(p, func() bool {
		switch {
		case p.Keyword("CURSOR"):
			c.Cursor = string(p.Next())
		case p.Keyword("LIMIT"):
			c.Limit = p.IntIn(1, MaxPage)
		default:
			return false
		}
		return true
	})
	return c
}

func (*Occupants) row() string { return "OCCUPANTS" }

func (c *Occupants) run(x *call) error {
	h, err := x.fence(c.Fence)
	if err == nil {
		err = cmp.Or(x.db.Settled([]byte(h.Key)), x.db.SettledZones(h))
	}
	if err == nil && c.Zone != "" {
		_, err = x.zone(h, c.Zone)
	}
	if err != nil {
		return err
	}
	zone, id, err := c.start()
	if err != nil {
		return err
	}
	page := OccupantPage{Cursor: noCursor}
	x.db.Occupants(h, zone, id, func(o hooks.Occupant) bool {
		if c.Zone != "" && o.Zone != c.Zone {
			return false
		}
		if len(page.Occupants) == cmp.Or(c.Limit, DefaultPage) {
			page.Cursor = cursorCode.EncodeToString([]byte(o.Zone)) + "." + cursorCode.EncodeToString([]byte(o.ID))
			return false
		}
		page.Occupants = append(page.Occupants, Occupant{o.ID, o.Zone, timeOf(o.Since), timeOf(o.At), timeOf(o.SilentSince)})
		return true
	})
	c.Page = page
	x.reply.Record()
	x.reply.Name("cursor").String(page.Cursor)
	err = x.writeDocument("occupants", page.Occupants)
	x.reply.End()
	return err
}

// A cursor names the first zone and id of its page, rather than an offset: a page then costs the
// same wherever it is, and comings and goings cannot make it skip or repeat anyone who stays.
const noCursor = "0"

var cursorCode = base64.RawURLEncoding

func (c *Occupants) start() (zone, id string, err error) {
	if c.Cursor == "" || c.Cursor == noCursor {
		return c.Zone, "", nil
	}
	zoneText, idText, found := strings.Cut(c.Cursor, ".")
	zoneBytes, zoneErr := cursorCode.DecodeString(zoneText)
	idBytes, idErr := cursorCode.DecodeString(idText)
	if !found || zoneErr != nil || idErr != nil {
		return "", "", ErrBadCursor
	}
	return string(zoneBytes), string(idBytes), nil
}

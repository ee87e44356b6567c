package admin

import (
	"math"
	"net/http"
	"strconv"

	"latlng/collection"
	"latlng/internal/command"
	"latlng/internal/engine"
	"latlng/internal/lang/query"
)

// onFence runs a command on the fence in the path, once it is known to be of this kind.
func (k definitions) onFence(x *exchange, c command.Command) error {
	return x.do(k.inPath(x), c)
}

func (k definitions) listOccupants(x *exchange) error {
	limit, err := x.intParameter("limit", 1, command.MaxPage)
	if err != nil {
		return err
	}
	c := &command.Occupants{Fence: x.r.PathValue("name"), Zone: x.query.Get("zone"), Cursor: x.query.Get("cursor"), Limit: limit}
	if err := k.onFence(x, c); err != nil {
		return err
	}
	return x.reply(http.StatusOK, c.Page)
}

func (k definitions) listZones(x *exchange) error {
	c := k.find(x.r.PathValue("name"))
	c.WithZones = true
	if err := x.do(c); err != nil {
		return err
	}
	if !c.Found.Hook.Zoned() {
		return engine.ErrNoZones
	}
	if key := c.Found.Hook.ZonesFrom(); key != "" {
		return x.sendBorrowedZones(key)
	}
	return x.send(http.StatusOK, geoJSON, zonesJSON(c.Found.Zones))
}

// sendBorrowedZones replies with the objects of a collection that have a position.
func (x *exchange) sendBorrowedZones(key string) error {
	q, err := parse([]string{"SCAN", key, "LIMIT", strconv.Itoa(math.MaxInt)}, query.Options{})
	if err != nil {
		return err
	}
	text := []byte(openFeatures)
	err = x.do(&command.Search{Query: q, Each: func(o *collection.Object) bool {
		if !o.IsText && !o.Geometry.Empty() {
			text = appendFeature(separate(text), o)
		}
		return x.fits(text)
	}})
	if err != nil {
		return err
	}
	if !x.fits(text) {
		return badMemberf("", "the zones are too many for one reply: page through the objects of the collection %q", key)
	}
	return x.send(http.StatusOK, geoJSON, append(text, "]}"...))
}

func zonesJSON(zones []query.Zone) []byte {
	text := []byte(openFeatures)
	for _, z := range zones {
		text = z.Geometry.AppendJSON(separate(text))
	}
	return append(text, "]}"...)
}

func (k definitions) getZone(x *exchange) error {
	c := &command.GetZone{Fence: x.r.PathValue("name"), Zone: query.Zone{Name: x.r.PathValue("zone")}}
	if err := k.onFence(x, c); err != nil {
		return err
	}
	if c.From != "" {
		x.r.SetPathValue("key", c.From)
		x.r.SetPathValue("id", c.Zone.Name)
		return getObject(x)
	}
	return x.send(http.StatusOK, geoJSON, c.Zone.Geometry.AppendJSON(nil))
}

func (k definitions) putZone(x *exchange) error {
	body, err := x.body()
	if err != nil {
		return err
	}
	zone, err := command.NewZone(x.r.PathValue("zone"), body)
	if err != nil {
		return badMember("", err)
	}
	c := &command.SetZone{Fence: x.r.PathValue("name"), Zone: zone}
	if err := k.onFence(x, c); err != nil {
		return err
	}
	status := http.StatusOK
	if c.Created {
		status = http.StatusCreated
	}
	return x.send(status, geoJSON, zone.Geometry.AppendJSON(nil))
}

func (k definitions) deleteZone(x *exchange) error {
	c := &command.DeleteZone{Fence: x.r.PathValue("name"), Name: x.r.PathValue("zone")}
	if err := k.onFence(x, c); err != nil {
		return err
	}
	if !c.Deleted {
		return command.ErrNoZone
	}
	x.w.WriteHeader(http.StatusNoContent)
	return nil
}

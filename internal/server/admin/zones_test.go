package admin

import "testing"

func TestZonesFromACollection(t *testing.T) {
	c, fence := start(t), `{"mode":"intersects","buffer_property":"radius","zones_from":"sites"}`
	body := `{"name":"c","collection":"fleet","geofence":` + fence + `}`
	c.do(201, "POST /channels", body)
	c.do(200, "GET /channels/c").has("geofence", fence)
	c.do(200, "GET /channels/c/zones").has("features", "[]")
	c.command("SET sites shop FIELD radius 200 POINT 1 2")
	c.command("SET sites note STRING closed")
	const shop = `{"type":"Feature","id":"shop","geometry":{"type":"Point","coordinates":[2,1]},"properties":{"radius":200}}`
	c.do(200, "GET /channels/c/zones").has("features", "["+shop+"]")
	c.do(200, "GET /channels/c/zones/shop").has("@this", shop)
	c.do(404, "GET /channels/c/zones/note")
	c.do(200, "GET /collections/fleet/map/fences").has("features.#.properties.radius_m", "[200]")
	c.do(409, "PUT /channels/c/zones/shop", point)
	c.do(409, "DELETE /channels/c/zones/shop")

	for member, edits := range map[string][]string{
		"geofence.zones_from":      {"geofence.zones_from", `""`},
		"geofence.area":            {"geofence.area", point},
		"geofence.buffer_property": {"geofence.buffer_m", "5"},
	} {
		c.do(400, "POST /channels", edited(body, edits...)).has("member", `"`+member+`"`)
	}
	c.do(400, "POST /channels", edited(body, "geofence.buffer_property", `"50"`)).has("member", `"geofence.buffer_property"`)
	const limits = `[{"field":"speed","min":"zone.properties.low","max":"zone.properties.high"}]`
	c.do(200, "POST /channels", edited(body, "geofence.where", limits)).has("geofence.where", limits)
	c.do(200, "POST /channels", edited(body, "geofence.zones_from", "", "geofence.zones", openFeatures+"]}"))
	c.do(400, "PUT /channels/c/zones/shop", point)
}

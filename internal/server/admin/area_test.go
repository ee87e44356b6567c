package admin

import "testing"

func TestABoxWithTheGreaterWestCrosses180(t *testing.T) {
	const objects, search, ids = "GET /collections/k/objects", "POST /collections/k/search", "features.#.id"
	c := start(t)
	c.command("SET k fiji POINT -17 178")
	c.command("SET k samoa POINT -14 -170.1")
	c.command("SET k ghana POINT -14 0")
	c.do(200, objects+"?bbox=177,-20,-170.1,-10").has("features.#", "2")
	c.do(200, objects+"?bbox=179,-20,-170.1,-10").has(ids, `["samoa"]`)
	c.do(200, search, `{"mode":"within","area":{"bbox":[177,-20,-175,-10]}}`).has(ids, `["fiji"]`)
	c.do(200, search, `{"area":{"bbox":[-180,-90,180,90]},"clip_by":[{"bbox":[179,-20,-170,-10]}]}`).has(ids, `["samoa"]`)
	c.do(400, objects+"?bbox=177,-10,-170,-20").has("member", `"bbox"`)
}

func TestAnEmptyPointIsNoCentre(t *testing.T) {
	start(t).do(400, "POST /collections/k/search", `{"area":{"type":"Point","coordinates":[]},"radius_m":5}`).has("member", `"area"`)
}

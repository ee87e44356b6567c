package admin

import (
	"fmt"
	"testing"
)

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

func TestAMapCrosses180(t *testing.T) {
	c := start(t)
	for i := range 300 { // enough for whole subtrees to be counted at once
		c.command(fmt.Sprintf("SET k p%d POINT 1 %v", i, []float64{175, -175, 0}[i%3]+float64(i)/1000))
	}
	c.command("SET k box BOUNDS 6 -178 7 -177")
	for _, fence := range []string{"west WITHIN k FENCE BOUNDS 1 -175 2 -174", "both WITHIN k FENCE BOUNDS 1 179 2 181", "far WITHIN k FENCE BOUNDS 1 1 2 2"} {
		c.command("SETCHAN " + fence)
	}
	const view = "?bbox=170,0,-170,10&columns=2&rows=2"
	c.do(200, "GET /collections/k/map/objects"+view).has("features.#", "201")
	c.do(200, "GET /collections/k/map/objects"+view+"&limit=1").has("count", "201").has("cells", "[100,100,0,1]")
	c.do(200, "GET /collections/k/map/fences"+view).has("count", "2")
}

func TestAnEmptyPointIsNoCentre(t *testing.T) {
	start(t).do(400, "POST /collections/k/search", `{"area":{"type":"Point","coordinates":[]},"radius_m":5}`).has("member", `"area"`)
}

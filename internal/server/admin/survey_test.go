package admin

import (
	"bufio"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/time/rate"

	"latlng/internal/config"
	"latlng/internal/lang/query"
)

func TestStatus(t *testing.T) {
	start(t).do(200, "GET /status").has("user", `{"name":"default","role":"admin","signed_in":false}`).has("tiles", "")
	c := start(t, withUsers, func(c *config.Config) { c.ConsoleTileURL = "https://tiles.example/{z}/{x}/{y}.png" })
	c.do(401, "GET /status")
	c.as("reader").do(200, "GET /status").
		has("user", `{"name":"reader","role":"read","signed_in":true}`).has("tiles", `{"url":"https://tiles.example/{z}/{x}/{y}.png"}`)
}

func TestSurveyOfObjects(t *testing.T) {
	c := start(t)
	for _, object := range []string{"a POINT 1 1", "b POINT 1.5 1", "c POINT 3 1", "d BOUNDS 2.5 2.5 9 9", "far POINT 50 50", "s STRING x"} {
		c.command("SET fleet " + object)
	}
	const view = "GET /collections/fleet/map/objects?bbox=0,0,4,4&columns=2&rows=2"
	c.do(200, view+"&limit=4").has("count", "4").has("features.#", "4").has("cells", "")
	c.do(200, view+"&limit=3").has("count", "4").has("features", "[]").has("cells", "[2,0,1,1]")
	c.do(200, "GET /collections/none/map/objects").has("count", "0")
	for _, bad := range []string{"bbox=0,0,0,1", "bbox=0,0,181,1", "bbox=1,2", "columns=513", "limit=0"} {
		c.do(400, "GET /collections/fleet/map/objects?"+bad)
	}
}

func TestSurveyOfFences(t *testing.T) {
	c := start(t, withUsers)
	c.command("SETCHAN circle ACCOUNT acme NEARBY fleet POINT 1 1 500")
	c.command("SETHOOK box http://127.0.0.1:1/ WITHIN fleet BOUNDS 10 10 40 40")
	c.command("SETCHAN dateline NEARBY fleet POINT 60 180 5000")
	c.command(`SETCHAN sites WITHIN fleet ZONES {"type":"FeatureCollection","features":[{"type":"Feature","id":"z",` +
		`"geometry":{"type":"Point","coordinates":[3,3]},"properties":{"type":"Circle","radius":2,"radius_units":"km"}}]}`)
	live, err := parse(strings.Fields("NEARBY fleet FENCE POINT 1 1 500"), query.Options{})
	check(t, err)
	defer c.handler.config.Engine.Watch(live, func([]byte, uint64) {})() // it is its connection's alone, so it is not shown
	const view = "GET /collections/fleet/map/fences"
	c.as("reader").do(200, view).has("count", "4").has("features.#", "4").
		has(`features.#(properties.fence=="sites").properties.{fence,kind,zone,radius_m}`, `{"fence":"sites","kind":"channel","zone":"z","radius_m":2000}`).
		has(`features.#(properties.fence=="box").geometry.geometries.0.type`, `"Polygon"`)
	c.as("acme").do(200, view).has("count", "1").has("features.0.properties.{fence,kind,zone,radius_m}", `{"fence":"circle","kind":"channel","radius_m":500}`)
	c.as("reader").do(200, view+"?bbox=0,0,48,48&columns=32&rows=1&limit=2").
		has("count", "3").has("features.#.properties.fence", `["box"]`).has("[cells.0,cells.1,cells.2]", "[1,0,1]")
	c.as("reader").do(200, view+"?bbox=5,5,48,48&limit=1").has("bbox", "[10,10,40,40]")
	for name, fences := range map[string]string{"box": `["box"]`, "sites": `["sites"]`, "z": `["sites"]`, "none": "[]"} {
		c.as("reader").do(200, view+"/"+name).has("features.#.properties.fence", fences)
	}
	c.as("acme").do(200, view+"/z").has("count", "0")
	c.as("vans").do(403, view+"/z")
	c.as("vans").do(403, view)
	c.as("vans").do(403, "GET /collections/fleet/map/objects")
}

func TestSurveyGivesEachBufferOnce(t *testing.T) {
	const road = `{"type":"LineString","coordinates":[[1,1],[2,2]]}`
	c := start(t)
	c.command("SET sites lane FIELD r 20 OBJECT " + road)
	c.command("SET sites shop FIELD r 30 POINT 1 1")
	c.command("SETCHAN near INTERSECTS fleet BUFFER r ZONES FROM sites")
	c.command("SETCHAN road INTERSECTS fleet BUFFER 10 OBJECT " + road)
	c.command("SETCHAN box INTERSECTS fleet BUFFER 10 BOUNDS 1 1 2 2")
	for name, want := range map[string]string{"lane": `{"buffer_m":20}`, "shop": `{"radius_m":30}`, "road": `{"buffer_m":10}`, "box": "{}"} {
		c.do(200, "GET /collections/fleet/map/fences/"+name).has("features.0.properties.{radius_m,buffer_m}", want)
	}
}

func TestRevisionTellsNamesakesApart(t *testing.T) {
	const define = "SETHOOK yard http://127.0.0.1:1/ NEARBY fleet POINT 1 1 500"
	c := start(t)
	c.command(define)
	current := func() string {
		return "/hooks/yard?revision=" + c.do(200, "GET /collections/fleet/map/fences").get("features.0.properties.revision").Str
	}
	first := current()
	c.command("ALTERHOOK yard HOLD 1h")
	c.do(200, "GET "+first+"&omit=shapes").has("[hold,geofence.radius_m,geofence.area]", `["1h",500]`)
	c.do(400, "GET "+first+"&omit=all").has("member", `"omit"`)
	c.command("DELHOOK yard")
	c.do(404, "DELETE "+first)
	c.command(define)
	c.do(409, "DELETE "+first)

	second := current()
	c.command(define + "0")
	c.do(409, "GET "+second)
	c.do(409, "DELETE "+second)
	c.do(204, "DELETE "+current())
}

func TestCollectionStream(t *testing.T) {
	c := start(t, withUsers)
	c.command("SETHOOK hook " + receive(t, 200).url + " NEARBY fleet POINT 1 2 3")
	c.command("SETCHAN own ACCOUNT acme NEARBY fleet POINT 1 2 3")
	c.command("SETCHAN elsewhere NEARBY vans POINT 1 2 3")
	follow := func(user string) *bufio.Reader {
		r, err := c.as(user).open("GET /collections/fleet/events?detect=enter", "")
		check(t, err)
		t.Cleanup(func() { r.Body.Close() })
		in := bufio.NewReader(r.Body)
		c.conforms(r, "", []byte(nextEvent(t, in)))
		return in
	}
	all, own := follow("reader"), follow("acme")
	c.command("SET vans a POINT 1 2")
	c.command("SET fleet a POINT 1 2")
	c.command("DEL fleet a")
	got := nextEvent(t, all) + nextEvent(t, all)
	for _, want := range []string{`"detect":"enter","hook":"hook"`, `"detect":"enter","hook":"own"`, `"job_id"`} {
		if !strings.Contains(got, want) {
			t.Errorf("no %s in %s", want, got)
		}
	}
	for _, want := range []string{`"detect":"enter","hook":"own"`, `"command":"del","hook":"own"`} {
		if got := nextEvent(t, own); !strings.Contains(got, want) {
			t.Errorf("no %s in %s", want, got)
		}
	}
	c.as("vans").do(403, "GET /collections/fleet/events")
	c.as("reader").do(400, "GET /collections/fleet/events?detect=entre")
}

func TestTapFilterSaysWhatItSkipped(t *testing.T) {
	var got []string
	s := &tapFilter{limiter: rate.NewLimiter(0, 1), send: func(body []byte, _ uint64) { got = append(got, string(body)) }}
	for i := range 4 {
		if i == 3 {
			s.limiter.SetLimit(rate.Inf)
		}
		s.offer(fmt.Append(nil, i), 0)
	}
	if want := []string{"0", `{"skipped":2}`, "3"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

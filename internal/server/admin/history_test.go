package admin

import (
	"fmt"
	"testing"
)

func TestHistoryIsReadAndSet(t *testing.T) {
	c := start(t)
	const path = " /collections/fleet/history"
	c.do(200, "GET"+path).has("@this", `{"retention_s":0,"tracks":0,"fixes":0,"bytes":0}`)
	c.do(409, "GET /collections/fleet/objects/a/track")
	for _, body := range []string{`{}`, `{"retention_s":0}`, `{"retention_s":1e300}`, `{"retention_s":"30d"}`} {
		c.do(400, "PUT"+path, body).has("member", `"retention_s"`)
	}
	c.do(200, "PUT"+path, `{"retention_s":3600}`).has("retention_s", "3600")
	c.command("SET fleet a POINT 1 2")
	c.do(200, "GET"+path).has("[tracks,fixes]", "[1,1]")
	c.do(204, "DELETE /collections/fleet/objects/a/track")
	c.do(404, "DELETE /collections/fleet/objects/a/track")
	c.do(200, "GET /collections/fleet/objects/a/track").has("[geometry,properties.times]", "[null,[]]")
	c.do(404, "GET /collections/fleet/objects/b/track")
	c.do(204, "DELETE"+path)
	c.do(200, "GET"+path).has("retention_s", "0")
}

func TestTrackIsAFeature(t *testing.T) {
	c := start(t)
	c.command("HISTORY fleet 36500d")
	for i, position := range []string{"0 0", "0 1", "1 1", "0 1", "0 2"} {
		c.command(fmt.Sprintf("SET fleet a AT 2020-01-01T00:00:0%dZ POINT %s", i, position))
	}
	c.command("DEL fleet a")
	const get = "GET /collections/fleet/objects/a/track"
	c.do(200, get+"?from=2020-01-01T00:00:01Z&to=1577836802").has("@this", `{"type":"Feature","id":"a",`+
		`"geometry":{"type":"LineString","coordinates":[[1,0],[1,1]]},`+
		`"properties":{"times":["2020-01-01T00:00:01Z","2020-01-01T00:00:02Z"],"distance_m":111194.93,"fixes":2},"cursor":"0"}`)

	const summary = "[geometry.coordinates,properties.distance_m,properties.fixes,cursor]"
	c.do(200, get+"?max_points=3").has(summary, `[[[0,0],[1,1],[2,0]],444779.71,5,"0"]`)
	c.do(200, get+"?limit=4").has(summary, `[[[0,0],[1,0],[1,1],[1,0]],333584.78,4,"1577836804000"]`)
	c.do(200, get+"?limit=4&cursor=1577836804000").has(summary, `[[2,0],111194.93,1,"0"]`)
	c.do(200, get+"?from=2020-01-01T01:00:03+01:00&to=2020-01-01T01:00:03%2B01:00").has(summary, `[[1,0],0.00,1,"0"]`)

	c.do(400, get+"?to=1577836802000000").has("member", `"to"`)
	c.do(400, get+"?from=noon").has("member", `"from"`)
	c.do(400, get+"?from=2&to=1").has("error", `"the period ends before it begins"`)
	c.do(400, get+"?cursor=x")
	c.do(400, get+"?max_points=3&limit=2").has("member", `"max_points"`)
}

func TestReplayListsVisits(t *testing.T) {
	c := start(t)
	const post, yard = "POST /collections/fleet/replay", `"geofence":{"area":{"bbox":[0,0,1,1]}}`
	c.do(409, post, "{", yard, "}")
	c.command("HISTORY fleet 36500d")
	for i, position := range []string{"0.5 0.5", "2 2", "0.5 0.5"} {
		c.command(fmt.Sprintf("SET fleet a AT 2020-01-01T00:0%d:00Z POINT %s", i, position))
	}
	c.command("SETCHAN yard WITHIN fleet BOUNDS 0 0 1 1")
	c.command("SETCHAN other WITHIN other BOUNDS 0 0 1 1")

	first := c.do(200, post, `{"from":"2020-01-01T00:00:30Z","limit":1,`, yard, "}").has("visits",
		`[{"id":"a","zone":"","entered":"2020-01-01T00:00:00Z","left":"2020-01-01T00:01:00Z","duration":60,"under_way":true}]`)
	c.do(200, post, `{"hook":"yard","to":1577836950,"cursor":`, first.get("cursor").Raw, "}").has("@this",
		`{"visits":[{"id":"a","zone":"","entered":"2020-01-01T00:02:00Z","left":null,"duration":30,"under_way":false}],"cursor":"0"}`)
	c.do(200, post, `{"hook":"yard","to":1}`).has("visits", "[]")

	c.do(404, post, `{"hook":"none"}`)
	for body, member := range map[string]string{
		`{}`: "", `{"hook":"yard",` + yard + `}`: "", `{"hook":"other"}`: "", `{"hook":"yard","from":2,"to":1}`: "",
		`{"hook":"yard","to":"noon"}`: `"to"`, `{"hook":"yard","limit":0}`: `"limit"`, `{"hook":"yard","cursor":"x"}`: "",
		`{"geofence":{"area":{"bbox":[0,0,1,1]},"margin_field":"accuracy"}}`: "", `{"geofence":{"mode":"near"}}`: `"geofence.mode"`,
	} {
		c.do(400, post, body).has("member", member)
	}
}

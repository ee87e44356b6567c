package admin

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/tidwall/sjson"

	"latlng/internal/config"
)

const (
	triangle = `{"type":"Polygon","coordinates":[[[0,0],[1,0],[1,1],[0,0]]]}`
	point    = `{"type":"Point","coordinates":[2,1]}`
	secret   = "whsec_MDEyMzQ1Njc4OTAxMjM0NTY3ODkwMTIz"
	// yard is on a collection that no test writes to, so nothing is sent to its endpoint.
	yard = `{"name":"yard","endpoint":"https://example.invalid/geo","collection":"idle",` +
		`"geofence":{"mode":"intersects","detect":["enter","exit"],"commands":["set","del"],"area":` + triangle + `}}`
)

// edited sets members of a JSON text, given as a path and its JSON in turn. Empty JSON deletes one.
func edited(text string, edits ...string) string {
	for i := 0; i < len(edits); i += 2 {
		if edits[i+1] == "" {
			text, _ = sjson.Delete(text, edits[i])
		} else {
			text, _ = sjson.SetRaw(text, edits[i], edits[i+1])
		}
	}
	return text
}

func TestLifeOfADefinition(t *testing.T) {
	for kind, body := range map[string]string{
		"hooks":         yard,
		"channels":      edited(yard, "endpoint", ""),
		"subscriptions": edited(yard, "geofence", "", "events", `["object.*"]`),
	} {
		c, path := start(t), "/"+kind
		c.do(200, "GET "+path).has(kind, "[]")
		if got := c.do(201, "POST "+path, body).header.Get("Location"); got != path+"/yard" {
			t.Errorf("Location is %q", got)
		}
		c.do(200, "POST "+path, body)
		c.do(200, "PUT "+path+"/yard", edited(body, "meta.a", `"b"`))
		c.do(200, "GET "+path+"/yard").has("meta", `{"a":"b"}`)
		c.do(201, "PUT "+path+"/a%2F%22%0A", edited(body, "name", "", "account", `"acme"`))
		c.do(200, "GET "+path).has(kind+".#.name", `["a/\"\n","yard"]`)
		c.do(200, "GET "+path+"?match=y*&collection=idle").has(kind+".#.name", `["yard"]`)
		c.do(200, "GET "+path+"?account=acme").has(kind+".#", "1")
		c.do(400, "PUT "+path+"/other", body).has("member", `"name"`)
		c.do(204, "DELETE "+path+"/yard")
		c.do(404, "DELETE "+path+"/yard")
		c.do(404, "GET "+path+"/yard")
	}
}

func TestKindsShareNames(t *testing.T) {
	c := start(t)
	c.do(201, "POST /hooks", yard).has("@this", yard)
	c.do(409, "POST /channels", edited(yard, "endpoint", "")).has("member", `"name"`)
	c.do(404, "GET /channels/yard")
	c.do(404, "DELETE /subscriptions/yard")
	c.do(404, "GET /channels/yard/occupants")
}

func TestFencesReadTheSameOnBothPorts(t *testing.T) {
	c := start(t)
	sha := fmt.Sprintf("%s", c.command("SCRIPT LOAD return~true"))
	zones := `{"type":"FeatureCollection","features":[{"type":"Feature","geometry":` + triangle + `,"id":"a","properties":{}}]}`
	for _, tc := range [][2]string{
		{"nearby k distance nofields point 1 2 3.50", `{"mode":"nearby","no_fields":true,"distance":true,"area":` + point + `,"radius_m":3.5}`},
		{"WITHIN k FENCE DETECT exit,ENTER COMMANDS SET LIMIT 5 BOUNDS 1 2 3 4", `{"mode":"within","detect":["enter","exit"],"commands":["set"],"area":{"bbox":[2,1,4,3]}}`},
		{"INTERSECTS k CLIP BOUNDS BOUNDS 1 2 3 4 CLIPBY hash s0 CLIPBY TILE 1 0 1", `{"mode":"intersects","clip":true,"output":"bounds","area":{"bbox":[2,1,4,3]},"clip_by":[{"geohash":"s0"},{"tile":[1,0,1]}]}`},
		{"INTERSECTS k BUFFER 10 HASHES 7 QUADKEY 012", `{"mode":"intersects","buffer_m":10,"output":"hashes","precision":7,"area":{"quadkey":"012"}}`},
		{"WITHIN k MARGIN 0 DWELL 1.5 CIRCLE 1 2 3", `{"mode":"within","margin_m":0,"dwell_s":1.5,"area":` + point + `,"radius_m":3}`},
		{"WITHIN k MARGIN accuracy IDS SECTOR 1 2 3 0 90", `{"mode":"within","margin_field":"accuracy","output":"ids","area":` + point + `,"radius_m":3,"bearings":[0,90]}`},
		{"INTERSECTS k MATCH a* MATCH OBJECT POINT 1 2", `{"mode":"intersects","match":["a*","OBJECT"],"area":` + point + `}`},
		{`WITHIN k WHERE a (1.50 +inf WHERE b != x WHERE a~<~b WHEREIN c 2 1.0 POINT WHEREIN d 0 OBJECT ~` + triangle, `{"mode":"within","where":[` +
			`{"field":"a","min":"(1.50","max":"+inf"},{"field":"b","op":"!=","value":"x"},{"expression":"a < b"},{"field":"c","in":[1.0,"POINT"]},{"field":"d","in":[]}],"area":` + triangle + `}`},
		{"WITHIN k WHEREEVALSHA " + sha + " 1 x WHEREEVAL return~1 0 HASH s0", `{"mode":"within","where":[{"script":"return true","args":["x"]},{"script":"return 1"}],"area":{"geohash":"s0"}}`},
		{"NEARBY k NODWELL ROAM other t* 50 SCAN :*", `{"mode":"nearby","no_dwell":true,"roam":{"collection":"other","match":"t*","radius_m":50,"scan":":*"}}`},
		{"intersects k zones " + zones, `{"mode":"intersects","zones":` + zones + `}`},
	} {
		c.command("SETCHAN typed " + tc[0])
		before := c.command("CHANS typed")
		listed := c.do(200, "GET /channels/typed").has("geofence", tc[1])
		c.do(200, "PUT /channels/typed", listed.body).has("geofence", tc[1])
		if after := c.command("CHANS typed"); !reflect.DeepEqual(before, after) {
			t.Errorf("a PUT of what GET returned changed\n%s to\n%s", before, after)
		}
		c.do(201, "PUT /channels/copy", edited(listed.body, "name", ""))
		c.do(200, "GET /channels/copy").has("geofence", tc[1])
		c.command("PDELCHAN *")
	}
}

func TestHiddenValuesAreKept(t *testing.T) {
	c, to := start(t), receive(t, 200)
	withPassword := strings.Replace(to.url, "//", "//me:hunter2@", 1)
	sethook := "SETHOOK h " + withPassword + "," + to.url + "/b META a b ACCOUNT acme SECRET " + secret +
		" HEADER X-Key k3y TIMEOUT 900 RETRIES forever SCHEDULE 1500ms,10s,1m,1h,90m RATE 0.5 ORDER none BODY thin NEARBY idle POINT 1 2 3"
	c.command(sethook)
	listed := c.do(200, "GET /hooks/h").has("@this", `{"name":"h","endpoint":"`+strings.Replace(withPassword, "hunter2", "xxxxx", 1)+
		`","failover":["`+to.url+`/b"],"collection":"idle","account":"acme","meta":{"a":"b"},"secret":"xxxxx","headers":{"X-Key":"xxxxx"},`+
		`"timeout_ms":900,"retries":"forever","schedule":["1.5s","10s","1m","1h","1h30m"],"rate":0.5,"order":"none","body":"thin",`+
		`"geofence":{"mode":"nearby","area":`+point+`,"radius_m":3}}`)
	c.do(200, "PUT /hooks/h", listed.body)
	if changed := c.command(sethook); changed != int64(0) {
		t.Error("a PUT of what GET returned changed the hook")
	}

	c.do(200, "PUT /hooks/h", edited(listed.body, "timeout_ms", "9000"))
	c.do(200, "POST /admin/webhook-queue/hooks/h/test").has("delivered", "true")
	got := <-to.requests
	if _, password, _ := got.BasicAuth(); password != "hunter2" || got.Header.Get("X-Key") != "k3y" || got.Header.Get("Webhook-Signature") == "" {
		t.Errorf("headers after an edit: %v", got.Header)
	}
	c.do(400, "PUT /hooks/h", edited(listed.body, "endpoint", `"http://me:xxxxx@example.invalid/"`)).has("member", `"endpoint"`)
}

func TestExpiry(t *testing.T) {
	c := start(t)
	created := c.do(201, "POST /hooks", edited(yard, "ttl_s", "3600")).has("ttl_s", "")
	if !created.get("expires_at").Exists() {
		t.Fatalf("no deadline in %s", created.body)
	}
	c.do(200, "PUT /hooks/yard", created.body).has("expires_at", created.get("expires_at").Raw)
	c.do(200, "PUT /hooks/yard", yard).has("expires_at", "")
}

func TestGeneratedSecretIsShownOnce(t *testing.T) {
	c, body := start(t), `{"endpoint":"https://example.invalid/","events":["object.set"]}`
	if got := c.do(201, "PUT /subscriptions/s", body).has("publishing", `"off"`).get("secret").Str; !strings.HasPrefix(got, "whsec_") {
		t.Errorf("the secret is %q", got)
	}
	c.do(200, "PUT /subscriptions/s", body).has("secret", `"xxxxx"`)
	c.do(200, "GET /subscriptions/s").has("secret", `"xxxxx"`)
	start(t, func(c *config.Config) { c.EnableAPIEventQueue = true }).do(201, "PUT /subscriptions/s", body).has("publishing", `"on"`)
	c.do(200, "GET /events").has("events.0.type", `"object.set"`).has("events.0.owner", `"collection"`)
}

func TestErrorsNameTheMember(t *testing.T) {
	c := start(t)
	deep := strings.Repeat("[", 1000) + strings.Repeat("]", 1000)
	for _, tc := range []struct {
		member, says string
		edits        []string
	}{
		{"name", "missing", []string{"name", ""}},
		{"collection", "missing", []string{"collection", ""}},
		{"endpoint", "missing", []string{"endpoint", ""}},
		{"endpoint", "'ftp'", []string{"endpoint", `"ftp://broker/topic"`}},
		{"endpoint", "failover", []string{"endpoint", `"http://a.invalid,http://b.invalid"`}},
		{"failover.1", "http://", []string{"failover", `["http://a.invalid","b"]`}},
		{"Endpoint", "unknown", []string{"Endpoint", `"x"`}},
		{"events", "not a member of a hook", []string{"events", `["*"]`}},
		{"secret", "whsec_", []string{"secret", `"hunter2"`}},
		{"secret", "no earlier", []string{"secret", `"xxxxx"`}},
		{"headers", "set by latlng", []string{"headers.Content-Type", `"x"`}},
		{"headers", "control character", []string{"headers.A", `"x\r\nB: y"`}},
		{"headers", "twice", []string{"headers", `{"a":"1","A":"2"}`}},
		{"headers.A", "no earlier", []string{"headers.A", `"xxxxx"`}},
		{"meta.a", "a string", []string{"meta.a", "1"}},
		{"timeout_ms", "above 0", []string{"timeout_ms", "0"}},
		{"timeout_ms", "from 1 to", []string{"timeout_ms", "9223372036854775807"}},
		{"timeout_ms", "whole number", []string{"timeout_ms", "1.5"}},
		{"retries", "forever", []string{"retries", "-1"}},
		{"schedule", "unit", []string{"schedule", `["5"]`}},
		{"rate", "above 0", []string{"rate", "0"}},
		{"order", "object or none", []string{"order", `"fifo"`}},
		{"body", "full or thin", []string{"body", `"fat"`}},
		{"ttl_s", "above 0", []string{"ttl_s", "0"}},
		{"expires_at", "next hundred", []string{"expires_at", `"2001-01-01T00:00:00Z"`}},
		{"expires_at", "RFC 3339", []string{"expires_at", `"soon"`}},
		{"expires_at", "RFC 3339", []string{"expires_at", `{}`}},
		{"geofence", "missing", []string{"geofence", ""}},
		{"geofence.radius", "unknown", []string{"geofence.radius", "1"}},
		{"geofence.mode", "one of", []string{"geofence.mode", `"scan"`}},
		{"geofence.detect", "'arrive'", []string{"geofence.detect", `["arrive"]`}},
		{"geofence.detect", "an array", []string{"geofence.detect", `"enter"`}},
		{"geofence.detect", "DWELL", []string{"geofence.detect", `["dwell"]`}},
		{"geofence.dwell_s", "above 0", []string{"geofence.dwell_s", "0"}},
		{"geofence.margin_m", "from 0 up", []string{"geofence.margin_m", "-1"}},
		{"geofence.output", "one of", []string{"geofence.output", `"nofields"`}},
		{"geofence.precision", "'13'", []string{"geofence.output", `"hashes"`, "geofence.precision", "13"}},
		{"geofence.where.0", "give a field", []string{"geofence.where", `[{"field":"a"}]`}},
		{"geofence.where.1", "", []string{"geofence.where", `[{"expression":"a"},{"expression":"a >"}]`}},
		{"geofence.where.0.min", "quotes", []string{"geofence.where", `[{"field":"a","min":"LIMIT","max":5}]`}},
		{"geofence.where.0.min", "a string or a number", []string{"geofence.where", `[{"field":"a","min":{}}]`}},
		{"geofence.where.0.op", "one of", []string{"geofence.where", `[{"field":"a","op":"=","value":5}]`}},
		{"geofence.area", "missing", []string{"geofence.area", ""}},
		{"geofence.area", "inline as GeoJSON", []string{"geofence.area", `{"ref":{"collection":"zones","id":"a"}}`}},
		{"geofence.area", "GeoJSON", []string{"geofence.area", "null"}},
		{"geofence.area", "latitude", []string{"geofence.area", `{"type":"Point","coordinates":[0,95]}`}},
		{"geofence.area", "", []string{"geofence.area.properties", deep}},
		{"geofence.area", "Point", []string{"geofence.mode", `"nearby"`, "geofence.radius_m", "5"}},
		{"geofence.radius_m", "missing", []string{"geofence.mode", `"nearby"`, "geofence.area", point}},
		{"geofence.clip_by.0", "", []string{"geofence.clip_by", `[{"geohash":"!"}]`}},
		{"geofence.zones", "features[0]", []string{"geofence.area", "", "geofence.zones", `{"type":"FeatureCollection","features":[` + point + `]}`}},
	} {
		r := c.do(400, "POST /hooks", edited(yard, tc.edits...)).has("member", `"`+tc.member+`"`)
		if text := r.get("error").Str; !strings.Contains(text, tc.says) || strings.Contains(text, "hunter2") {
			t.Errorf("%.100s: got %q, want it to say %q", tc.edits, text, tc.says)
		}
	}
	for _, body := range []string{"", "[]", "null", yard + "x", `{"name":"a","name":"b"}`, `{"geofence":{"area":` + strings.Repeat("[", 1<<20)} {
		if r := c.do(400, "POST /hooks", body); len(r.body) > 300 {
			t.Errorf("the error is %d bytes long", len(r.body))
		}
	}
	c.do(400, "POST /channels", yard).has("member", `"endpoint"`)
	c.do(400, "POST /subscriptions", edited(yard, "geofence", "", "events", `["objekt.*"]`)).has("member", `"events"`)
	c.do(200, "GET /hooks").has("hooks", "[]")
}

func TestBadGeoJSONIsExplained(t *testing.T) {
	const open = `{"type":"Polygon","coordinates":[[[0,0],[1,0],[1,1],[0,1]]]}`
	const reason = "invalid coordinates: a ring must end where it begins, at [0,0]"
	zones := func(features string) string {
		return `{"collection":"k","geofence":{"zones":{"type":"FeatureCollection","features":[` + features + `]}}}`
	}
	c := start(t)
	c.do(201, "PUT /channels/c", zones(""))
	for _, tc := range []struct{ line, body, place string }{
		{"PUT /channels/c/zones/a", open, ""},
		{"PUT /channels/d", zones(`{"type":"Feature","id":1,"geometry":` + open + "}"), "geofence.zones: ZONES features[0]: "},
		{"PUT /channels/d", `{"collection":"k","geofence":{"area":` + open + "}}", "geofence.area: "},
		{"POST /collections/k/search", `{"area":` + open + "}", "area: "},
		{"POST /collections/k/search", `{"radius_m":5,"area":` + open + "}", "area: "},
	} {
		c.do(400, tc.line, tc.body).has("error", `"`+tc.place+reason+`"`)
	}
}

func TestExpiryMayBeALeapSecond(t *testing.T) {
	const channel = `{"collection":"k","geofence":{"area":` + triangle + `},"expires_at":`
	c := start(t)
	c.do(201, "PUT /channels/a", channel+`"2098-12-31T23:59:60Z"}`).has("expires_at", `"2098-12-31T23:59:59.999999999Z"`)
}

func TestBodyMayHaveAByteOrderMark(t *testing.T) {
	c := start(t)
	c.do(201, "PUT /channels/c", "\ufeff"+`{"collection":"fleet","geofence":{"zones":{"type":"FeatureCollection","features":[]}}}`)
	c.do(201, "PUT /channels/c/zones/a", "\ufeff"+triangle).has("geometry.type", `"Polygon"`)
}

func TestZonesAndOccupants(t *testing.T) {
	c, to := start(t), receive(t, 200)
	c.command("SET fleet early POINT 50 50")
	fence := `{"collection":"fleet","geofence":{"zones":{"type":"FeatureCollection","features":[]}}}`
	for path, body := range map[string]string{"/channels/c": fence, "/hooks/h": edited(fence, "endpoint", `"`+to.url+`"`)} {
		c.do(201, "PUT "+path, body)
		c.do(201, "PUT "+path+"/zones/a", point)
		c.do(200, "PUT "+path+"/zones/a", triangle)
		c.do(201, "PUT "+path+"/zones/b", `{"type":"Feature","id":"a","properties":{"n":1},"geometry":`+triangle+`}`)
		c.do(400, "PUT "+path+"/zones/c", `{}`)
		c.do(200, "GET "+path+"/zones").has("features.#.id", `["a","b"]`)
		c.do(200, "GET "+path+"/zones/b").has("properties.n", "1")

		c.command("SET fleet x AT 1700000000 POINT 0.1 0.5")
		c.command("SET fleet y POINT 0.1 0.5")
		c.do(200, "PUT "+path, c.do(200, "GET "+path).body)
		first := c.do(200, "GET "+path+"/occupants?limit=3").has("occupants.#.[zone,id]", `[["a","x"],["a","y"],["b","x"]]`)
		first.has("occupants.0.at", `"2023-11-14T22:13:20Z"`)
		c.do(200, "GET "+path+"/occupants?cursor="+first.get("cursor").Str).has("occupants.#.id", `["y"]`).has("cursor", `"0"`)
		c.do(200, "GET "+path+"/occupants?zone=a").has("occupants.#.zone", `["a","a"]`)
		c.do(400, "GET "+path+"/occupants?cursor=7")

		c.do(204, "DELETE "+path+"/zones/a")
		for _, line := range []string{"DELETE " + path + "/zones/a", "GET " + path + "/zones/a", "GET " + path + "/occupants?zone=a"} {
			c.do(404, line)
		}
		c.command("DROP fleet")
	}
	c.do(201, "POST /hooks", yard)
	c.do(409, "GET /hooks/yard/zones")
	c.do(409, "PUT /hooks/yard/zones/a", triangle)
}

package admin

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"latlng/internal/access"
	"latlng/internal/config"
)

func TestStoringObjects(t *testing.T) {
	const objects = "/collections/k/objects"
	c := start(t, func(c *config.Config) { c.MaxArguments = 20 })
	c.do(200, "POST "+objects+"?ttl_s=100", `[{"id":"a","lat":1,"lon":2,"at":2000,"n":1},{"id":"a","lat":9,"lon":9,"at":1000}]`).
		has("@this", `{"stored":1,"late":1}`)
	if ttl := c.command("TTL k a").(int64); ttl < 1 || ttl > 100 {
		t.Errorf("the TTL is %d", ttl)
	}
	a := c.do(200, "GET "+objects+"/a").has("geometry", point).has("properties", `{"n":1}`)
	c.do(200, "PUT "+objects+"/a", a.body).has("stored", "1")
	c.do(200, "GET "+objects+"/a").has("@this", strings.TrimSpace(a.body))
	c.do(200, "PUT "+objects+"/b%2Fc", triangle)
	c.do(200, "GET "+objects+"/b%2Fc").has("geometry", triangle)

	c.do(400, "POST "+objects, `[{"id":"new","lat":1,"lon":2},{"id":"bad","lat":91,"lon":2}]`).
		has("@this", `{"error":"item 1: lat: must be from -90 to 90","member":"lat","index":1}`)
	c.do(400, "POST "+objects, `{"lat":1,"lon":2}`).has("index", "0")
	c.do(413, "POST "+objects, strings.Repeat(`{"id":"new","lat":1,"lon":2}`, 7))
	for query, member := range map[string]string{"ttl_s=0": "ttl_s", "ttl_s=soon": "ttl_s", "ttl=5": "ttl"} {
		c.do(400, "POST "+objects+"?"+query, `{"id":"new","lat":1,"lon":2}`).has("member", `"`+member+`"`)
	}
	c.do(404, "GET "+objects+"/new")

	c.do(204, "DELETE "+objects+"/a")
	c.do(404, "DELETE "+objects+"/a")
	c.command("READONLY yes")
	c.do(409, "PUT "+objects+"/a", point)
}

func TestLateItemsReachTheHistoryOnce(t *testing.T) {
	c := start(t)
	c.command("HISTORY k 1h")
	item := func(ago int64) string {
		return fmt.Sprintf(`{"id":"a","lat":%d,"lon":2,"at":%d}`, ago, time.Now().Unix()-10*ago)
	}
	c.do(200, "POST /collections/k/objects", "["+item(2)+","+item(3)+","+item(1)+"]").has("@this", `{"stored":2,"late":1}`)
	c.do(200, "GET /collections/k/objects/a/track").has("geometry.coordinates.#.1", "[3,2,1]")
}

func TestOnlyNearbyGivesDistances(t *testing.T) {
	c := start(t)
	c.command("SET k a POINT 1 2")
	c.command("SET k b POINT 2 2")
	found := c.do(200, "POST /collections/k/search", `{"mode":"nearby","area":`+point+`}`).has("features.0.distance_m", "0")
	if degree := found.get("features.1.distance_m").Num; degree < 111_194 || degree > 111_196 {
		t.Errorf("a degree is %v m", degree)
	}
	c.do(200, "GET /collections/k/objects").has("features.0.distance_m", "")
}

func TestPhones(t *testing.T) {
	const osmAnd, ownTracks = "/collections/k/osmand", "POST /collections/k/owntracks"
	c := start(t)
	c.do(200, "GET "+osmAnd+"?id=a&lat=1&lon=2&timestamp=2000&speed=10&alarm=sos&ttl_s=60").has("stored", "1")
	c.do(200, "GET /collections/k/objects/a").has("properties", `{"alarm":"sos","speed":5.14}`)
	c.do(200, "POST "+osmAnd, `{"device_id":"a","location":{"coords":{"latitude":1,"longitude":2,"accuracy":4}}}`)
	c.do(200, "GET /collections/k/objects/a").has("properties", `{"accuracy":4}`)
	c.do(200, "GET "+osmAnd+"?id=a&lat=1&lon=2&timestamp=1000").has("@this", `{"stored":0,"late":1}`)
	c.do(200, "GET "+osmAnd+"?id=a&timestamp=3000").has("@this", `{"stored":0,"late":0,"ignored":1}`)
	c.do(400, "GET "+osmAnd+"?id=a&lat=1").has("member", `"lon"`)
	c.do(400, "GET "+osmAnd+"?id=%zz")

	ana := c.with("X-Limit-U", "ana").with("X-Limit-D", "van")
	ana.do(200, ownTracks, `{"_type":"location","lat":1,"lon":2,"tst":1000,"vel":18}`).has("@this", "[]")
	ana.do(200, ownTracks, `{"_type":"status"}`).has("@this", "[]")
	c.do(200, "GET /collections/k/objects/ana%2Fvan").has("properties", `{"speed":5}`)

	const stray = osmAnd + "?id=stray&lat=1&lon=2"
	c.with("Sec-Fetch-Site", "cross-site").do(403, "GET "+stray)
	head, err := c.open("HEAD "+stray, "")
	check(t, err)
	head.Body.Close()
	c.do(404, "GET /collections/k/objects/stray")
	c.with("Sec-Fetch-Site", "none").do(200, "GET "+stray)
}

func withPhones(c *config.Config) {
	withUsers(c)
	c.Users = append(c.Users, access.Login{User: access.User{Name: "phones", Role: access.Report, Collections: []string{"vans"}}, Password: "pw"})
}

func TestTheReportRoleOnlyStoresPositions(t *testing.T) {
	const report = "GET /collections/vans/osmand?id=a&lat=1&lon=2"
	c := start(t, withPhones)
	phones := c.as("phones")
	phones.do(200, "PUT /collections/vans/objects/b", point)
	phones.do(403, "PUT /collections/vans/objects/b", triangle)
	phones.do(403, "PUT /collections/cars/objects/b", point)
	for _, r := range routes() {
		if r.role > access.Report {
			phones.do(403, r.method+" "+strings.NewReplacer("{key}", "vans", "{", "", "}", "").Replace(r.path))
		}
	}
	c.as("reader").do(403, report)
	c.as("writer").do(200, report)

	c.do(200, report+"&user=phones&password=pw")
	c.as("reader").do(200, "GET /collections/vans/objects/a").has("properties", "{}")
	c.do(200, "POST /collections/vans/objects?user=phones&password=pw", "[]")
	for _, credential := range []string{"user=phones&password=wrong", "user=writer&password=pw", "password=pw"} {
		c.do(401, report+"&"+credential)
	}
	c.do(401, "GET /collections/vans/objects?user=phones&password=pw")
}

func TestTheIngestPortHasOnlyTheRoutesThatStore(t *testing.T) {
	ingest := start(t, withPhones).handler.Ingest()
	for _, r := range routes() {
		request, w := httptest.NewRequest(r.method, strings.NewReplacer("{", "", "}", "").Replace(r.path), nil), httptest.NewRecorder()
		request.SetBasicAuth("default", "pw")
		ingest.ServeHTTP(w, request)
		served := w.Code != http.StatusNotFound && w.Code != http.StatusMethodNotAllowed
		if kept := w.Header().Get("Connection") == ""; served != (r.role == access.Report) || kept != served {
			t.Errorf("%s %s: status %d, and the connection is kept: %v", r.method, r.path, w.Code, kept)
		}
	}
}

package tests

import (
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"latlng/tests/harness"
)

func TestTheWorkedExampleOfTheManual(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	c, listener, events := server.Dial(), server.Dial(), 0
	listener.Do("SUBSCRIBE", "sites")
	lines := strings.Split(strings.ReplaceAll(readFile(t, "../docs/geofences.md"), "\r", ""), "\n")
	for i, line := range lines {
		if command, ok := strings.CutPrefix(line, "> "); ok {
			reply := c.Do(words(strings.ReplaceAll(command, "'", ""))...)
			if reply == nil {
				reply = "(nil)"
			}
			expect(t, lines[i+1])(reply, nil)
		} else if members, ok := strings.CutPrefix(line, "< "); ok {
			_, event := listener.Message()
			for name, want := range gjson.Parse(members).Map() {
				expect(t, want.Raw)(event.Get(name).Raw, nil)
			}
			events++
		}
	}
	if events == 0 {
		t.Fatal("the manual has no example")
	}
	expect(t, "1")(server.Metric("latlng_stale_reports_total"), nil)
}

func TestAVisitAndItsTimersOutliveAKill(t *testing.T) {
	t.Parallel()
	server, receiver := harness.Start(t), harness.NewReceiver(t)
	c := server.Dial()
	c.Want(1, words("SETHOOK yard "+receiver.URL+" WITHIN fleet DETECT enter,dwell DWELL 0.2 BOUNDS 0 0 1 1")...)
	c.Want("OK", words("SET fleet truck EX 0.4 POINT 0.5 0.5")...)
	server.Kill()
	time.Sleep(400 * time.Millisecond) // both deadlines pass while it is down
	server.Start()
	got := withoutRepeats(receiver.Until(func(all []harness.Request) bool { return len(withoutRepeats(all)) >= 3 }))
	expect(t, "enter dwell")(got[0].Get("detect").Str+" "+got[1].Get("detect").Str, nil)
	expect(t, got[0].Get("group").Str)(got[1].Get("group"), nil)
	expect(t, `["del",true,0.4]`)(got[2].Get("[command,expired,duration]"), nil)
}

func TestZonesOverHTTP(t *testing.T) {
	t.Parallel()
	server, receiver := harness.Start(t), harness.NewReceiver(t)
	server.HTTP("POST", "/hooks", `{"name":"sites","endpoint":"`+receiver.URL+`","collection":"fleet","geofence":
		{"detect":["enter","exit"],"margin_field":"accuracy","zones":{"type":"FeatureCollection","features":[]}}}`).Want(201)
	server.HTTP("PUT", "/hooks/sites/zones/north", `{"type":"Polygon","coordinates":[[[0,79],[1,79],[1,81],[0,81],[0,79]]]}`).Want(201)
	c := server.Dial()
	c.Do(words("SET fleet van AT 1700000000 POINT 80 0.5")...)
	c.Do(words("SET fleet van AT 1700000010 FIELD accuracy 200 POINT 80 1.01")...) // 193 m outside
	expect(t, `["van"]`)(server.HTTP("GET", "/hooks/sites/occupants?zone=north", "").Want(200).Get("occupants.#.id"), nil)
	c.Do(words("SET fleet van AT 1700000020000 FIELD accuracy 185 POINT 80 1.01")...)
	expect(t, `["enter","north"]`)(receiver.Next().Get("[detect,zone.id]"), nil)
	expect(t, `["exit",20]`)(receiver.Next().Get("[detect,duration]"), nil)
	c.Want(1, "DELZONE", "sites", "north")
	server.HTTP("DELETE", "/hooks/sites/zones/north", "").Want(404)
}

func TestBadFencesAreRefusedAndAFailingOneIsSkipped(t *testing.T) {
	t.Parallel()
	server, receiver := harness.Start(t), harness.NewReceiver(t)
	c := server.Dial()
	c.WantError("inline as GeoJSON", words("SETHOOK h "+receiver.URL+" WITHIN fleet GET zones a")...)
	c.WantError("outside", words(`SETCHAN h WITHIN fleet DETECT outside ZONES {"type":"FeatureCollection","features":[]}`)...)
	c.WantError("ahead", words("SET fleet van AT 2200-01-01T00:00:00Z POINT 1 1")...)
	wantText(t, server.HTTP("POST", "/channels",
		`{"name":"h","collection":"fleet","geofence":{"area":{"ref":{"collection":"zones","id":"a"}}}}`).Want(400).Body, "inline")
	c.Want(1, words("SETCHAN broken WITHIN fleet WHEREEVAL return(FIELDS.a.b) 0 BOUNDS 40 40 50 50")...)
	enterYard(c, receiver)
	expect(t, "yard")(receiver.Next().Get("hook"), nil)
	expect(t, "1")(server.Metric("latlng_geofence_eval_errors_total"), nil)
}

func TestDefinitionsOverHTTP(t *testing.T) {
	t.Parallel()
	server, token := harness.Start(t, "--admin-token", "sesame"), "Authorization: Bearer sesame"
	server.HTTP("GET", "/admin/webhook-queue", "").Want(401)
	server.HTTP("GET", "/admin/webhook-queue", "", token).Want(200)
	for kind, endpoint := range map[string]string{"hooks": `"endpoint":"` + harness.NewReceiver(t).URL + `",`, "channels": ""} {
		body := `{"name":"yard",` + endpoint + `"collection":"fleet","geofence":{"area":{"bbox":[0,0,1,1]}}}`
		server.HTTP("POST", "/"+kind, body, token).Want(201)
		server.HTTP("PUT", "/"+kind+"/yard", strings.Replace(body, "fleet", "ships", 1), token).Want(200)
		expect(t, "ships")(server.HTTP("GET", "/"+kind+"/yard", "", token).Want(200).Get("collection"), nil)
		expect(t, `["yard"]`)(server.HTTP("GET", "/"+kind, "", token).Want(200).Get(kind+".#.name"), nil)
		server.HTTP("DELETE", "/"+kind+"/yard", "", token).Want(204)
		server.HTTP("GET", "/"+kind+"/yard", "", token).Want(404)
	}
}

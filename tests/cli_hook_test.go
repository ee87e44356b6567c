package tests

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"

	"latlng/tests/harness"
)

const twoSites = `{"type": "FeatureCollection", "features": [
  {"type": "Feature", "properties": {"name": "Zürich", "KIND": "shop"},
   "geometry": {"type": "Polygon", "coordinates": [[[0,0],[1,0],[1,1],[0,1],[0,0]]]}},
  {"type": "Feature", "id": 7, "properties": {"KIND": "shop"},
   "geometry": {"type": "Polygon", "coordinates": [[[5,5],[6,5],[6,6],[5,6],[5,5]]]}}
]}
`

func createHook(t *testing.T, server *harness.Server, url, name, geojson string, flags ...string) *harness.Tool {
	file := harness.WriteFile(t, "sites.geojson", geojson)
	return server.Tool(append([]string{"hook", "create", name, file, "--key", "fleet", "--url", url}, flags...)...)
}

func TestHookToolMakesFencesFromFiles(t *testing.T) {
	t.Parallel()
	server, receiver := harness.Start(t), harness.NewReceiver(t)
	createHook(t, server, receiver.URL, "all", twoSites, "--within").Succeeds("all: saved")
	createHook(t, server, receiver.URL, "each", twoSites, "--each").Succeeds("each:Zürich: saved", "each:7: saved")
	createHook(t, server, receiver.URL, "zoned", twoSites, "--zones", "--margin", "30", "--dwell", "1h").Succeeds("zoned: saved")
	createHook(t, server, receiver.URL, "circle", `{"type":"Point","coordinates":[0.5,0.501]}`, "--buffer", "200").Succeeds()

	server.Dial().Do("SET", "fleet", "truck", "POINT", 0.5, 0.5)
	var got []string
	for _, event := range receiver.Take(4) {
		got = append(got, event.Get("hook").Str+" "+event.Get("detect").Str+" "+event.Get("zone.id").Str)
	}
	if want := []string{"all enter ", "circle enter ", "each:Zürich enter ", "zoned enter Zürich"}; !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}

	server.Tool("hook", "list").Succeeds("WITHIN fleet", "DETECT enter,exit,dwell DWELL 3600 MARGIN 30 ZONES (2 features)", receiver.URL)
	server.Tool("hook", "delete", "each:*").Fails("no hook")
	server.Tool("hook", "delete", "each:*", "--glob").Succeeds("Deleted 2 hooks")
	server.Tool("hook", "delete", "all").Succeeds("Deleted 1 hook")
	if names := gjson.Get(server.Tool("hook", "list", "--json").Succeeds(), "hooks.#.name").Raw; names != `["circle","zoned"]` {
		t.Fatalf("left %s", names)
	}
}

func TestHookToolPassesOptions(t *testing.T) {
	t.Parallel()
	server, receiver := harness.Start(t), harness.NewReceiver(t)
	createHook(t, server, receiver.URL, "yard", twoSites, "--header", "X-Team: a,b", "--meta", "site=a=b", "--account", "acme",
		"--timeout", "2s", "--ttl", "1h", "--retries", "forever", "--schedule", "5s,1m", "--rate", "50", "--order", "none",
		"--body", "thin", "--match", "truck*", "--where", "speed > 5", "--commands", "set").Succeeds()
	const members = `[account,meta.site,timeout_ms,retries,schedule,rate,order,body]`
	hook := server.HTTP(http.MethodGet, "/hooks/yard", "").Want(http.StatusOK)
	if hook.Get(members).Raw != `["acme","a=b",2000,"forever",["5s","1m"],50,"none","thin"]` || !hook.Get("expires_at").Exists() {
		t.Errorf("the hook is %s", hook.Body)
	}
	c := server.Dial()
	c.Do("SET", "fleet", "van", "FIELD", "speed", 9, "POINT", 0.5, 0.5)
	c.Do("SET", "fleet", "truck1", "FIELD", "speed", 1, "POINT", 0.5, 0.5)
	c.Do("SET", "fleet", "truck2", "FIELD", "speed", 9, "POINT", 0.5, 0.5)
	if event := receiver.Next(); event.Get("id").Str != "truck2" || event.Header.Get("X-Team") != "a,b" {
		t.Errorf("got %s with %v", event.Body, event.Header)
	}
}

func TestHookToolReadsFilesAsTheyAreSaved(t *testing.T) {
	t.Parallel()
	server, receiver := harness.Start(t), harness.NewReceiver(t)
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(twoSites)
	if err != nil {
		t.Fatal(err)
	}
	for _, mode := range []string{"--within", "--zones", "--each"} {
		createHook(t, server, receiver.URL, "a", twoSites, mode).Succeeds("saved")
		for _, text := range []string{"\ufeff" + strings.ReplaceAll(twoSites, "\n", "\r\n"), wide} {
			createHook(t, server, receiver.URL, "a", text, mode).Succeeds("unchanged")
		}
	}
}

func TestHookToolConvertsAFile(t *testing.T) {
	t.Parallel()
	server, receiver := harness.Start(t), harness.NewReceiver(t)
	const shop = `{"type":"Feature","id":"caf` + "\xe9" + `","geometry":{"type":"Point","coordinates":[1113194.9079,5621521.4862]}}`
	flags := []string{"--each", "--crs", "EPSG:3857", "--encoding", "windows-1252"}
	createHook(t, server, receiver.URL, "shops", shop, flags...).Await(`(?s)saved.*a point has no area.*--buffer`)
	createHook(t, server, receiver.URL, "shops", shop, append(flags, "--buffer", "10")...).Succeeds("saved")
	server.Dial().Do("SET", "fleet", "truck", "POINT", 45, 10)
	if got := receiver.Next().Get("hook").Str; got != "shops:café" {
		t.Errorf("the event is of %q", got)
	}
}

func TestHookToolCreatesNothingFromBadInput(t *testing.T) {
	t.Parallel()
	server, receiver := harness.Start(t), harness.NewReceiver(t)
	for _, c := range []struct{ from, to, flag, want string }{
		{`"id": 7,`, `"id": 7,,`, "--within", "line 4: invalid JSON"},
		{`"id": 7,`, ``, "--within", `feature 2: there is no id or name with a value among "KIND": say where the ids are with --name-from`},
		{`[6,6]`, `[6,6000000]`, "--within", "--crs EPSG:3857"},
		{`[5,6],[5,5]`, `[5,6]`, "--within", "line 4: feature 2: invalid coordinates: a ring must end"},
		{`"features"`, `"crs": {"properties": {"name": "British"}}, "features"`, "--within", "has no EPSG code"},
		{"\n]}", "]}" + twoSites, "--within", `feature 3: feature 1 is named "Zürich" too`},
		{`ü`, "\xfc", "--within", "not UTF-8"},
		{"", "", "--name-from=KIND", `feature 2: feature 1 is named "shop" too`},
		{"", "", "--schedule=soon", "schedule"},
		{"", "", "--header=X-Team", "--header takes name:value"},
	} {
		createHook(t, server, receiver.URL, "a", strings.Replace(twoSites, c.from, c.to, 1), "--each", c.flag).Fails(c.want)
	}
	server.Dial().Want([]any{}, "HOOKS", "*")
}

func TestListenChecksSignatures(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	newSecret := func() string { return strings.TrimSpace(server.Tool("hook", "secret").Succeeds("whsec_")) }
	secret := newSecret()
	listener := harness.StartTool(t, []string{"LATLNGCLI_SECRET=" + secret}, "listen", "--port", "0")
	url := listener.Await(`Listening at (http://127.0.0.1:\d+/)`)

	createHook(t, server, url+"good", "good", twoSites, "--secret", secret).Succeeds()
	server.Dial().Do("SET", "fleet", "truck\u009b", "POINT", 0.5, 0.5)
	listener.Await(`POST /good  200  signature valid\n\{.*"id":"truck\\u009b"`)
	createHook(t, server, url+"wrong", "wrong", twoSites, "--secret", newSecret()).Succeeds()
	server.Tool("queue", "test", "wrong").Fails("401", "no matching signature")
	createHook(t, server, url+"bare", "bare", twoSites).Succeeds()
	server.Tool("queue", "test", "bare").Fails("401")
	listener.Interrupt().Succeeds("POST /wrong  401  signature invalid", "POST /bare  401  signature invalid")
}

func TestListenServesTLSAndJSON(t *testing.T) {
	t.Parallel()
	cert := harness.NewCertificate(t)
	server := harness.Start(t, "--webhook-ca-file", cert.CertFile)
	listener := server.Tool("listen", "--port", "0", "--json", "--status", "503", "--tls-cert", cert.CertFile, "--tls-key", cert.KeyFile)
	fenceOnce(server.Dial(), "yard", listener.Await(`Listening at (https\S+)\n`))
	server.Tool("queue", "test", "yard").Fails("503")
	if line := listener.Interrupt().Succeeds(); gjson.Get(line, "[signature,status,body.@fromstr.test]").Raw != `["unsigned",503,true]` {
		t.Fatalf("printed %s", line)
	}
}

func TestHookToolAltersOnlyWhatItsFlagsName(t *testing.T) {
	t.Parallel()
	server, receiver := harness.Start(t), harness.NewReceiver(t)
	createHook(t, server, receiver.URL+"/old", "yard", twoSites, "--zones", "--hold", "2d", "--batch", "5", "--rate", "9",
		"--header", "X-A: 1", "--header", "X-B: 2").Succeeds()
	want := func(members string) {
		t.Helper()
		expect(t, members)(server.HTTP(http.MethodGet, "/hooks/yard", "").Get(`[hold,batch,rate,secret,headers.@keys,geofence.zones.features.#]`).Raw, nil)
	}
	want(`["48h",5,9,["X-A","X-B"],2]`)

	alter := []string{"hook", "alter", "yard", "--addr", server.Addr, "--url", receiver.URL + "/new?f=a,b", "--hold", "0", "--unset", "rate,batch", "--unset-header", "x-a"}
	harness.StartTool(t, []string{"LATLNGCLI_SECRET=" + secretOf("a")}, alter...).Succeeds("yard: saved")
	server.Tool(alter...).Succeeds("yard: unchanged")
	want(`["0s",["X-B"],2]`)
	server.Dial().Do("SET", "fleet", "truck", "POINT", 0.5, 0.5)
	expect(t, "/new?f=a,b")(receiver.Next().Path, nil)

	server.Tool("hook", "alter", "yard").Fails("say what to change")
	server.Tool("hook", "alter", "yard", "--hold", "soon").Fails("invalid hold")
	server.Tool("hook", "alter", "dock", "--hold", "1h").Fails("hook not found")
}

func TestHookToolGrowsZonesOfAFileOrACollection(t *testing.T) {
	t.Parallel()
	server, receiver := harness.Start(t), harness.NewReceiver(t)
	file := harness.WriteFile(t, "sites.csv", "id,lat,lon,radius\nnear,0,0,100\nwide,0,0,200\n")
	create := func(args ...string) *harness.Tool {
		return server.Tool(append([]string{"hook", "create", "--key", "fleet", "--url", receiver.URL, "--buffer", "radius"}, args...)...)
	}
	create("file", file, "--zones").Succeeds("file: saved")
	create("stored", "--zones-from", "sites").Succeeds("stored: saved")
	create("both", file, "--zones-from", "sites").Fails("either a FILE or --zones-from")
	create("neither").Fails("either a FILE or --zones-from")
	server.Tool("import", "sites", file).Succeeds()
	server.Tool("hook", "list").Succeeds("BUFFER radius ZONES FROM sites")

	server.Dial().Do("SET", "fleet", "truck", "POINT", 0.001, 0)
	for _, hook := range []string{"file", "stored"} {
		expect(t, `["`+hook+`","wide"]`)(receiver.Next().Get("[hook,zone.id]"), nil)
	}
}

func TestHookToolNotesZonesThatNobodyCanEnter(t *testing.T) {
	t.Parallel()
	server, receiver := harness.Start(t), harness.NewReceiver(t)
	client := server.Dial()
	client.Do("SET", "sites", "a", "FIELD", "radius", 100, "FIELD", "typed", "50m", "POINT", 0, 0)
	client.Do("SET", "sites", "b", "OBJECT", `{"type":"Feature","properties":{"radius":"20"},"geometry":{"type":"Point","coordinates":[1,1]}}`)
	client.Do("SET", "sites", "c", "BOUNDS", 0, 0, 1, 1)
	client.Do("SET", "sites", "d", "STRING", "closed")
	file := harness.WriteFile(t, "sites.csv", "id,lat,lon\na,0,0\n")
	const where = " --buffer 5 --where speed>zone.properties.limit"
	for flags, note := range map[string]string{
		"--zones-from sitez":                 "note: there is no collection \"sitez\"\n",
		"--zones-from sites":                 "note: the zone \"a\" is a point, which has no area to enter; --buffer makes it a circle\n",
		"--zones-from sites --buffer typed":  "note: the zone \"a\" is a point, which has no area to enter; its property typed must be a number of metres\n",
		"--zones-from sites --buffer radius": "",
		"--zones-from sites" + where:         "",
		"FILE --zones" + where:               "",
		"FILE" + where:                       "note: without --zones or --zones-from there are no zones, and --where reads a field named zone\n",
	} {
		words := strings.Fields("hook create h --key fleet --url " + receiver.URL + " " + flags)
		if i := slices.Index(words, "FILE"); i >= 0 {
			words[i] = file
		}
		tool := server.Tool(words...)
		tool.Succeeds()
		if got := tool.Output(); got != "h: saved\n"+note {
			t.Errorf("%s: got %q, want the note %q", flags, got, note)
		}
	}
}

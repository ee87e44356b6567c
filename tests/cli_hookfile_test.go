package tests

import (
	"slices"
	"testing"

	"latlng/tests/harness"
)

func TestHookToolTakesWhatImportTakes(t *testing.T) {
	t.Parallel()
	server, receiver := harness.Start(t), harness.NewReceiver(t)
	create := func(name, file string, flags ...string) *harness.Tool {
		return server.Pipe(file, append([]string{"hook", "create", name, "-", "--key", "fleet", "--url", receiver.URL}, flags...)...)
	}
	drawn := func(properties string) string {
		return `{"type":"FeatureCollection","features":[{"type":"Feature","properties":` + properties +
			`,"geometry":{"coordinates":[[[0,0],[1,0],[1,1],[0,1],[0,0]]],"type":"Polygon"}}]}`
	}
	const route = `<gpx><rte><name>A9</name><rtept lat="0.5" lon="0"/><rtept lat="0.5" lon="1"/></rte></gpx>`
	const ring = `<Placemark><name>Yard</name><LinearRing><coordinates>0,0 1,0 1,1 0,1 0,0</coordinates></LinearRing></Placemark>`
	create("a", drawn(`{"Name":"Dock","z":0}`), "--zones").Succeeds()
	create("b", drawn(`{}`), "--zones").Fails("--row-ids")
	create("b", drawn(`{}`), "--zones", "--row-ids").Succeeds()
	create("c", route).Await(`(?s)saved.*1 line, and a line has no area.*--buffer`)
	create("c", route, "--buffer", "50").Succeeds()
	create("d", "<kml>"+ring+ring+"</kml>", "--each").Succeeds("d:Yard: saved", "d:Yard-2: saved")
	create("e", "name;limit;floor;WKT\nHall;0;;POLYGON((0 0,1 0,1 1,0 1,0 0))", "--zones").Succeeds()

	server.Dial().Do("SET", "fleet", "truck", "POINT", 0.5, 0.5)
	var got []string
	for _, event := range receiver.Take(6) {
		got = append(got, event.Get("[hook,zone.id,zone.properties]").Raw)
	}
	want := []string{`["a","Dock",{"Name":"Dock","z":0}]`, `["b","1",{}]`, `["c"]`, `["d:Yard"]`, `["d:Yard-2"]`, `["e","Hall",{"limit":0}]`}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("got %s, want %s", got, want)
	}
}

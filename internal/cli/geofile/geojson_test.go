package geofile

import (
	"strings"
	"testing"
)

// at returns a Feature at latitude 1 and longitude 2.
func at(members string) string {
	return `{"type":"Feature","geometry":{"type":"Point","coordinates":[2,1]},` + members + "}"
}

func TestGeoJSONLayouts(t *testing.T) {
	a, b := at(`"id":"a"`), at(`"id":"b"`)
	const both = "a 1,2\nb 1,2"
	runCases(t, []readCase{
		{"members in any order", `{"features":[` + a + "," + b + `],"name":"n","type":"FeatureCollection"}`, Options{}, both + "\nnote 1 x1 name: …"},
		{"array", "[\n" + a + ",\n" + b + "\n]", Options{Format: GeoJSONLines}, both},
		{"run together", a + b, Options{}, both},
		{"sequence", "\x1e" + a + "\n\x1e" + strings.ReplaceAll(b, ",", ",\n") + "\n\x1e7\n", Options{}, both + "\nbad 7: not a GeoJSON object"},
		{"collections on lines", `{"features":[` + a + "]}\n" + `{"features":[` + b + "]}", Options{}, both},
		{"a bad line", a + "\n\n{oops\n" + b, Options{Format: GeoJSON}, "a 1,2\nbad 3: invalid JSON…\nb 1,2"},
		{"a bad feature", "{\"features\":[\n" + a + ",\n\n" + `{"type":"Feature",` + "\n" + `"id":"x"},` + b + "]}", Options{},
			"a 1,2\nbad 4: feature 2: missing geometry\nb 1,2"},
		{"bad JSON", "{\"features\":[\n" + a + ",\n{oops}]}", Options{}, "a 1,2\nerror line 3: invalid JSON…"},
		{"bad JSON inside a feature", "{\"features\":[\n{\"id\":1,\n\"x\":None}]}", Options{}, "error line 3: invalid JSON: …'N'…"},
		{"late bad byte", "[" + a + "," + strings.Repeat("\n", headSize) + "\"\xe9\"]", Options{}, "a 1,2\nerror line …--encoding windows-1252"},
		{"repeated member", at(`"id":"x","id":"a"`), Options{}, "a 1,2"},
		{"cut short", "{\"features\":[\n" + a, Options{}, "a 1,2\nerror line 2: the file ends…"},
		{"too deep", at(`"id":1,"properties":{"a":` + strings.Repeat("[", 200) + strings.Repeat("]", 200) + "}"), Options{}, "bad 1: …nested…"},
	})
}

func TestFeatures(t *testing.T) {
	runCases(t, []readCase{
		{"long id", at(`"id":12345678901234567890,"properties":{"id":"p"}`), Options{}, `12345678901234567890 1,2 id="p"`},
		{"name", at(`"id":"","properties":{"id":null,"NAME":"n"}`), Options{}, `n 1,2 id=null id_2=""` + "\nnote …"},
		{"--id", at(`"id":1,"properties":{"code":"c"}`), Options{ID: "code"}, "c 1,2 id=1"},
		{"no id", at(`"properties":null`), Options{}, "bad 1: …--id…--row-ids"},
		{"--id is not a fallback", at(`"id":1,"properties":{"name":"n"}`), Options{ID: "code"}, `bad 1: there is no "code" …"name, id"…`},
		{"bare", `{"type":"Point","coordinates":[2,1,3]}`, Options{RowIDs: true}, "1 1,2,3"},
		{"types", at(`"id":1,"properties":{"s":"5","n":1.50,"o":{"a":[1]},"e":""},"title":"t"`), Options{}, `1 1,2 s="5" n=1.50 o={"a":[1]} e="" title="t"`},
		{"zero", at(`"id":1,"properties":{"n":0}`), Options{}, "1 1,2 n=0\nnote 1 x1 n: a field of 0…"},
		{"reserved", at(`"id":1,"properties":{"z":1,"_z":2,"lat":3}`), Options{}, "1 1,2 _z_2=1 _z=2 _lat=3\nnote 1 x2 z to _z_2: …"},
		{"null geometry", `{"type":"Feature","id":1,"geometry":null,"properties":{"a":1}}`, Options{},
			`1 {"type":"Feature","geometry":null,"properties":{}} a=1` + "\nnote …null geometry…"},
		{"circle", at(`"id":1,"properties":{"type":"Circle","radius":2,"radius_units":"km"}`), Options{},
			`1 {"type":"Feature",…"properties":{"type":"Circle","radius":2000,"radius_units":"m"}} type="Circle" radius=2 radius_units="km"`},
		{"edited copy", at(`"id":1,"properties":{"a":1,"b":9},"latlng":{"object":{"type":"Feature","properties":{"a":1,"b":2}},"copied":["a","b"]}`),
			Options{}, `1 {"type":"Feature",…"properties":{"a":1,"b":2}} b=9`},
	})
}

func TestBadCoordinatesAreExplained(t *testing.T) {
	var cases []readCase
	for _, c := range [][3]string{
		{"Point", `["2","1"]`, `"2" is not a JSON number`},
		{"Point", `[2]`, "a position needs…"},
		{"LineString", `[[0,0],[1,null]]`, "null is not a JSON number"},
		{"MultiLineString", `[[[0,0]]]`, "…fewer than two positions"},
		{"Polygon", `[[0,0],[1,0],[1,1],[0,0]]`, "…Polygon must be 3 arrays deep"},
		{"Polygon", `[[[[0,0],[1,0],[1,1],[0,0]]]]`, "…Polygon must be 3 arrays deep"},
		{"Polygon", `[[[0,0],[1,0],[0,0]]]`, "…fewer than three corners"},
		{"MultiPolygon", `[[[[0, 5],[1,0],[1,1],[0,1]]]]`, "a ring must end where it begins, at [0,5]"},
		{"MultiPoint", `[[0,95]]`, "latitude 95…"},
	} {
		file := `{"type":"GeometryCollection","geometries":[{"type":"` + c[0] + `","coordinates":` + c[1] + "}]}"
		cases = append(cases, readCase{c[2], file, Options{RowIDs: true}, "bad 1: invalid coordinates: " + c[2]})
	}
	runCases(t, cases)
}

func TestGeoJSONCoordinateSystems(t *testing.T) {
	const line = `{"type":"Feature","id":1,"geometry":{"type":"LineString","coordinates":[[0,0,7],[1113194.9079327357,5621521.486192066,8]]}}`
	named := func(name, feature string) string {
		return `{"crs":{"type":"name","properties":{"name":"` + name + `"}},"features":[` + feature + "]}"
	}
	runCases(t, []readCase{
		{"WGS 84", named("urn:ogc:def:crs:OGC:1.3:CRS84", at(`"id":1`)), Options{}, "1 1,2"},
		{"Web Mercator", named("urn:ogc:def:crs:EPSG::3857", line), Options{}, "error line 1: …--crs EPSG:3857…"},
		{"converted", named("EPSG:3857", line), Options{CRS: "EPSG:3857"}, `1 {"type":"LineString","coordinates":[[0,0,7],[…,8]]}`},
		{"converted point", `{"type":"Point","id":1,"coordinates":[1113194.9079327357,5621521.486192066]}`, Options{CRS: "3857"}, "1 45,10"},
		{"no code", named("British", line), Options{}, "error …British…--crs"},
		{"vouched for", named("EPSG:4258", at(`"id":1`)), Options{CRS: "EPSG:4326"}, "1 1,2"},
		{"on a feature", at(`"id":1,"crs":{"properties":{"code":3857}}`) + "\n" + at(`"id":2`), Options{}, "bad 1: …--crs EPSG:3857…\n2 1,2"},
		{"unnamed", line, Options{}, "bad 1: at 1113194.908, 5621521.486 …--crs EPSG:3857…"},
	})
}

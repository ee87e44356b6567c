package geofile

import (
	"cmp"
	"encoding/csv"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"latlng/internal/lang/filter"
	"latlng/internal/spatial/geo"
)

type fataler interface {
	Fatalf(format string, args ...any)
}

// readObjects returns the good rows as a server would hold them, and the first error.
func readObjects(file string, format Format) (objects []Object, first error) {
	_, err := Read(strings.NewReader(file), Options{Format: format}, func(row *Row) error {
		if first = cmp.Or(first, row.Err); row.Err == nil {
			objects = append(objects, stored(row.Object))
		}
		return nil
	})
	return objects, cmp.Or(first, err)
}

func stored(o Object) Object {
	var fields []Field
	for _, f := range o.Fields {
		if value := filter.ParseValue([]byte(f.Argument())); !value.IsZero() {
			fields = append(fields, Field{f.Name, string(value.AppendJSON(nil))})
		}
	}
	slices.SortFunc(fields, func(a, b Field) int { return strings.Compare(a.Name, b.Name) })
	o.Fields = fields
	return o
}

func written(t fataler, format Format, objects []Object) string {
	var file strings.Builder
	err := Write(&file, format, func(yield func(*Object, error) bool) {
		for i := range objects {
			if !yield(&objects[i], nil) {
				return
			}
		}
	})
	if err != nil {
		t.Fatalf("%s: %v", format, err)
	}
	return file.String()
}

var negativeNumber = regexp.MustCompile(`^-[\d.]+([eE][-+]?\d+)?$`)

func checkRoundTrip(t fataler, objects []Object) {
	for _, format := range []Format{GeoJSON, GeoJSONLines, CSV} {
		file := written(t, format, objects)
		back, err := readObjects(file, format)
		if err != nil || len(back) != len(objects) {
			t.Fatalf("%d objects of %d, %v, from:\n%s", len(back), len(objects), err, file)
		}
		for i := range objects {
			got, want := &back[i], &objects[i]
			if describe(got) != describe(want) || string(got.Geometry.AppendJSON(nil)) != string(want.Geometry.AppendJSON(nil)) {
				t.Fatalf(" got %q\nwant %q\nfrom %q", describe(got), describe(want), file)
			}
		}
	}
	rows, err := csv.NewReader(strings.NewReader(written(t, CSV, objects))).ReadAll()
	for _, cell := range slices.Concat(rows...) {
		if strings.IndexAny(strings.TrimSpace(cell), "=+-@") == 0 && !negativeNumber.MatchString(cell) {
			t.Fatalf("a spreadsheet would run %q", cell)
		}
	}
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func mustParse(t fataler, json string) geo.Geometry {
	g, err := geo.Parse([]byte(json))
	if err != nil {
		t.Fatalf("%s: %v", json, err)
	}
	return g
}

var shapes = []string{
	`{"type":"Point","coordinates":[-0.30000000000000004,1e-9]}`,
	`{"type":"Point","coordinates":[2,1,-1234.567]}`,
	`{"type":"Point","coordinates":[2,1,3,4],"id":"own","bbox":[2,1,2,1]}`,
	`{"type":"Polygon","coordinates":[[[0,0],[1,0],[1,1],[0,0]]]}`,
	`{"type":"Feature","geometry":null,"properties":null}`,
	at(`"properties":{"type":"Circle","radius":5}`),
	at(`"properties":{"a":1,"z":{"b":2},"name":"n"},"id":7,"latlng":{}`),
	`{"type":"FeatureCollection","features":[` + at(`"id":1`) + `,{"type":"Feature","geometry":null}]}`,
}

func TestWhatIsWrittenReadsBack(t *testing.T) {
	piece := rapid.SampledFrom([]string{"'", `"`, "=", "-", "+", "@", " ", "\t", "\r", "\n", ",", ".", ";", "1", "234", "0", "e", "\u2212", "\u00a0", "é",
		"true", "TRUE", "{}", "inf", "NaN", "id", "name", "a", "LAT", "Z", "geometry", stringColumn, "type", "radius", "Circle", " (m)", `\`, "\x00", "S", "W", "_dir", "at", atColumn})
	text := rapid.Map(rapid.SliceOfN(piece, 0, 4), func(pieces []string) string { return strings.Join(pieces, "") })
	value := rapid.OneOf(rapid.Map(text, quote), rapid.SampledFrom([]string{"1", "-5", "1.234", "0.0", "-1e-7", "null", "false", `{"a":"=1"}`, `"-Inf"`}))
	object := rapid.Custom(func(t *rapid.T) Object {
		o := Object{ID: text.Draw(t, "id"), IsText: rapid.IntRange(0, 4).Draw(t, "kind") == 0}
		if rapid.Bool().Draw(t, "timed") {
			o.At = time.Unix(1769868300, 123456789)
		}
		if o.IsText {
			o.Text = text.Draw(t, "text")
		} else {
			o.Geometry = mustParse(t, rapid.SampledFrom(shapes).Draw(t, "shape"))
		}
		for name, json := range rapid.MapOfN(text, value, 0, 5).Draw(t, "fields") {
			o.Fields = append(o.Fields, Field{name, json})
		}
		return stored(o)
	})
	rapid.Check(t, func(t *rapid.T) { checkRoundTrip(t, rapid.SliceOfN(object, 1, 12).Draw(t, "objects")) })
}

func TestFieldsDoNotComeBackAsHemispheres(t *testing.T) {
	for _, fields := range [][]Field{{{"N/S", `"S"`}}, {{"lat_h", `"S"`}, {"lon_h", `"W"`}}, {{"heading", `"W"`}, {"size", `"S"`}}} {
		checkRoundTrip(t, []Object{{ID: "a", Geometry: geo.FromPoint(geo.Point{Lon: 2, Lat: 1}), Fields: fields}})
	}
}

func TestCSVIsPlainWhereItCanBe(t *testing.T) {
	got := written(t, CSV, []Object{
		{ID: "a", Geometry: geo.FromPoint(geo.Point{Lon: -2, Lat: 1}), Fields: []Field{{"note", `"=1+1"`}, {"temp", "-5"}}},
		{ID: "@b", Geometry: geo.FromPoint(geo.Point{Lon: 4, Lat: 3}), Fields: []Field{{"code", `"007"`}, {"temp", `"-5"`}}},
	})
	if want := "id,lat,lon,code,note,temp\na,1,-2,,'=1+1,-5\n'@b,3,4,007,,'-5\n"; got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}

func TestOtherProgramsSeePlainFeatures(t *testing.T) {
	file := written(t, GeoJSON, []Object{
		{ID: "f", Geometry: mustParse(t, at(`"properties":{"a":1,"b":2}`)), Fields: []Field{{"b", "3"}}},
		{ID: "c", Geometry: mustParse(t, shapes[len(shapes)-1])},
	})
	got := gjson.Get(file, "features.#.[id,geometry.type,properties]").Raw
	if want := `[["f","Point",{"b":3,"a":1}],["c","GeometryCollection",{}]]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

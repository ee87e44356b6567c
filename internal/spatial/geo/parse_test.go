package geo

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"latlng/tests/harness"
)

func parse(tb testing.TB, text string) Geometry {
	tb.Helper()
	g, err := Parse([]byte(text))
	if err != nil {
		tb.Fatalf("Parse(%.300s): %v", text, err)
	}
	return g
}

func text(g Geometry) string { return string(g.AppendJSON(nil)) }

func rect(west, south, east, north float64) Rect { return Rect{Point{west, south}, Point{east, north}} }

func typed(kind, coordinates string) string {
	return `{"type":"` + kind + `","coordinates":` + coordinates + `}`
}

const somePoint = `{"type":"Point","coordinates":[1,2]}`

func pointFeature(members string) string {
	return `{"type":"Feature","geometry":` + somePoint + members + `}`
}

// normalForms maps input to output; "" means unchanged.
var normalForms = map[string]string{
	typed("Point", "[1,2,0]"):                         "",
	typed("Point", "[1,2,3,4,5]"):                     typed("Point", "[1,2,3,4]"),
	typed("Point", "[ 1e-9 ,\n-0.0 ]"):                typed("Point", "[0.000000001,-0]"),
	typed("Point", "[-180.0000001,90.0000001]"):       typed("Point", "[-180,90]"),
	typed("LineString", "[[1,2,7],[3,4],[5,6,7,8]]"):  typed("LineString", "[[1,2,7],[3,4,0],[5,6,7]]"),
	typed("LineString", "[[-360,0],[360,0]]"):         "",
	typed("MultiPoint", "[[1,2],[3,4,5]]"):            "",
	typed("MultiPolygon", "[]"):                       "",
	`{"type":"GeometryCollection","geometries":[]}`:   "",
	`{"type":"Feature","geometry":null,"id":1}`:       `{"type":"Feature","geometry":null,"id":1,"properties":{}}`,
	pointFeature(`,"properties":null,"id":"a \" [b"`): "",

	typed("Point", "[1,2,null]"):                    somePoint,
	typed("Point", "[1,2,3,null]"):                  typed("Point", "[1,2,3]"),
	typed("LineString", "[[1,2,null],[3,4,5]]"):     typed("LineString", "[[1,2],[3,4]]"),
	typed("LineString", "[[1,2,5],[3,4,null]]"):     typed("LineString", "[[1,2],[3,4]]"),
	typed("LineString", "[[1,2],[3,4,null]]"):       typed("LineString", "[[1,2],[3,4]]"),
	typed("LineString", "[[1,2,5,6],[3,4,7,null]]"): typed("LineString", "[[1,2,5],[3,4,7]]"),
	typed("MultiPoint", "[[1,2,null],[3,4,5]]"):     typed("MultiPoint", "[[1,2],[3,4,5]]"),
	typed("Point", "[ ]"):                           typed("Point", "[]"),
	typed("LineString", "[]"):                       "",
	typed("Polygon", "[]"):                          "",

	`{"type":"Feature","geometry":{"type":"Point","coordinates":[]},"properties":{"type":"Circle","radius":1}}`: "",

	typed("Polygon", "[[[0,0,1],[4,0],[4,4],[0,0,2]],[[2,1],[3,1,5],[3,2],[2,1]]]"): typed("Polygon", "[[[0,0,1],[4,0,0],[4,4,0],[0,0,2]],[[2,1,0],[3,1,5],[3,2,0],[2,1,0]]]"),

	`{ "coordinates": [1.50, 2e0], "a b": {"x": [1.50, 2]}, "features": 1, "type": "Point" }`: `{"type":"Point","coordinates":[1.5,2],"a b":{"x":[1.50,2]}}`,

	pointFeature(`,"id":4,"properties":{"a":1,"radius":"2","type":"Circle","radius_units":"km"},"b":2`): pointFeature(`,"id":4,"properties":{"type":"Circle","radius":2000,"radius_units":"m","a":1},"b":2`),
}

func TestNormalForm(t *testing.T) {
	for in, want := range normalForms {
		if want == "" {
			want = in
		}
		if got := text(parse(t, in)); got != want {
			t.Errorf("%s\n got %s\nwant %s", in, got, want)
		}
	}
}

var refusals = map[string]string{
	"":                            "invalid data",
	"[1]":                         "invalid data",
	somePoint + " x":              "invalid data",
	"{}":                          "missing type",
	`{"type":5}`:                  "invalid type",
	`{"type":"point"}`:            "type 'point' is unknown",
	`{"type":"Point"}`:            "missing coordinates",
	`{"type":"Feature"}`:          "missing geometry",
	typed("Point", "null"):        "invalid coordinates",
	typed("Point", "[1]"):         "invalid coordinates",
	typed("Point", "[1,null]"):    "invalid coordinates",
	typed("Point", `[1,"2"]`):     "invalid coordinates",
	typed("Point", "[1,NaN]"):     "invalid data",
	typed("Point", "[1,2,1e999]"): "invalid coordinates",
	typed("Point", "[[1,2]]"):     "invalid coordinates",
	typed("Point", "[30,-97]"):    "GeoJSON is lon,lat",
	typed("Point", "[181,0]"):     "longitude 181 is not between -180 and 180",

	typed("LineString", "[1,2]"):                    "invalid coordinates",
	typed("LineString", "[[1,2]]"):                  "invalid coordinates",
	typed("LineString", "[[1,2],[3,4,5]]"):          "invalid coordinates",
	typed("LineString", "[[0,0],[361,0]]"):          "longitude 361 is not between -360 and 360",
	typed("Polygon", "[[[0,0],[1,1],[0,0]]]"):       "invalid coordinates",
	typed("Polygon", "[[[0,0],[1,0],[1,1],[0,1]]]"): "invalid coordinates",
	typed("MultiPolygon", "[[]]"):                   "invalid coordinates",
	`{"type":"FeatureCollection","features":{}}`:    "invalid features",
	`{"type":"FeatureCollection","features":[1]}`:   "invalid data",

	pointFeature(`,"properties":{"type":"Circle","radius":-1}`):                    "invalid circle radius",
	pointFeature(`,"properties":{"type":"Circle","radius":"NaN"}`):                 "invalid circle radius",
	pointFeature(`,"properties":{"type":"Circle","radius":1,"radius_units":"mi"}`): "invalid circle radius units",
}

func TestRefusals(t *testing.T) {
	for in, want := range refusals {
		if _, err := Parse([]byte(in)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%s) = %v, want %q", in, err, want)
		}
	}
}

func TestOnlyExplainGivesTheReason(t *testing.T) {
	for _, c := range [][3]string{
		{"junk", "invalid data", "not valid JSON at byte 1: invalid character 'j'"},
		{"{", "invalid data", "not valid JSON at byte 1: unexpected end"},
		{`{"type":"FeatureCollection","features":[7]}`, "invalid data", "7 is not a GeoJSON object"},
		{`{"type":"FeatureCollection","features":{}}`, "invalid features", "they must be an array"},
		{`{"type":5}`, "invalid type", "it must be a string"},
		{typed("Point", "[1]"), "invalid coordinates", "a position needs a longitude and a latitude"},
		{typed("Point", `[1,"2"]`), "invalid coordinates", `"2" is not a JSON number`},
		{typed("Point", "[1,2,1e999]"), "invalid coordinates", "1e999 is too large"},
		{typed("Point", "[[1,2]]"), "invalid coordinates", "the numbers of a Point must be 1 array deep"},
		{typed("MultiPolygon", "[[[1,2]]]"), "invalid coordinates", "the numbers of a MultiPolygon must be 4 arrays deep"},
		{typed("LineString", "[[1,2]]"), "invalid coordinates", "a line has fewer than two positions"},
		{typed("LineString", "[[1,2],[3,4,5]]"), "invalid coordinates", "a position has a height"},
		{typed("MultiPolygon", "[[]]"), "invalid coordinates", "a polygon has no ring"},
		{typed("Polygon", "[[]]"), "invalid coordinates", "a ring has fewer than three corners"},
		{typed("Polygon", "[[[0.5,2],[1,0],[1,1],[0,1]]]"), "invalid coordinates", "a ring must end where it begins, at [0.5,2]"},
		{pointFeature(`,"properties":{"type":"Circle","radius":-1}`), "invalid circle radius", "it must be a number from 0 up"},
	} {
		_, err := Parse([]byte(c[0]))
		if err == nil || err.Error() != c[1] {
			t.Fatalf("Parse(%s) = %v, want exactly %q", c[0], err, c[1])
		}
		once := Explain(err)
		if twice := Explain(once); !strings.HasPrefix(once.Error(), c[1]+": "+c[2]) || twice.Error() != once.Error() {
			t.Errorf("%s is explained as %q and then %q, want %q", c[0], once, twice, c[2])
		}
	}
}

func TestNumbersAreCorrectlyRounded(t *testing.T) {
	rng := rand.New(rand.NewPCG(13, 13))
	for range 20000 * *rounds {
		number := strconv.FormatFloat(rng.NormFloat64()*math.Pow10(rng.IntN(20)-5), "feE"[rng.IntN(3)], rng.IntN(18), 64)
		want, _ := strconv.ParseFloat(number, 64)
		if got := parse(t, typed("Point", "[0,0,"+number+"]")).Z(); math.Float64bits(got) != math.Float64bits(want) {
			t.Fatalf("%s reads as %v", number, got)
		}
	}
}

func TestDepthLimits(t *testing.T) {
	arrays := func(n int) string { return pointFeature(`,"a":` + strings.Repeat("[", n) + strings.Repeat("]", n)) }
	features := func(n int) string {
		return strings.Repeat(`{"type":"Feature","geometry":`, n) + somePoint + strings.Repeat("}", n)
	}
	for _, in := range []string{arrays(MaxDepth - 1), features(maxNesting), pointFeature(`,"a":"\"` + strings.Repeat("[", 999) + `"`)} {
		parse(t, text(parse(t, in)))
	}
	for _, in := range []string{arrays(MaxDepth), features(maxNesting + 1), strings.Repeat("[", 1<<24)} {
		if _, err := Parse([]byte(in)); err == nil || !strings.Contains(err.Error(), "nested") {
			t.Errorf("Parse(%.60s) = %v", in, err)
		}
	}
}

func TestDescription(t *testing.T) {
	type description struct {
		Type    string
		Center  Point
		Z       float64
		Points  int
		Members string
		Boxes   []Rect
	}
	for in, want := range map[string]description{
		typed("Point", "[1,2,3]"):                          {"Point", Point{1, 2}, 3, 1, "", []Rect{rect(1, 2, 1, 2)}},
		typed("LineString", "[[175,0,9],[190.1,2,9]]"):     {"LineString", Point{-177.45, 1}, 0, 2, "", []Rect{rect(-180, 0, -169.9, 2), rect(175, 0, 180, 2)}},
		typed("Point", "[]"):                               {"Point", Point{}, 0, 0, "", nil},
		`{"type":"Feature","geometry":null}`:               {"Feature", Point{}, 0, 0, `{"properties":{}}`, nil},
		`{"type":"Point","coordinates":[1,2,3],"id":true}`: {"Point", Point{1, 2}, 3, 1, `{"id":true}`, []Rect{rect(1, 2, 1, 2)}},
	} {
		g := parse(t, in)
		if got := (description{g.Type(), g.Center(), g.Z(), g.NumPoints(), g.Members(), g.AppendBoxes(nil)}); !reflect.DeepEqual(got, want) {
			t.Errorf("%s\n got %v\nwant %v", in, got, want)
		}
	}
}

func TestValidFilesReadBack(t *testing.T) {
	const data = "../../../../shared/data"
	// Other data sets have GeoJSON too, which must not hide the absence of this one.
	if valid, _ := filepath.Glob(data + "/geojson-valid/*.geojson"); len(valid) == 0 {
		harness.MissingData(t, data+"/geojson-valid")
	}
	files, _ := filepath.Glob(data + "/*/*.geojson")
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		var got, want any
		g := parse(t, string(data))
		if json.Unmarshal(data, &want) != nil || json.Unmarshal(g.AppendJSON(nil), &got) != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s reads back as %.300s", file, text(g))
		}
		if AreaOf(g).Covers(g) == g.Empty() {
			t.Errorf("%s: only an empty geometry fails to cover itself", file)
		}
	}
}

// FuzzPlainGeometry checks that the short way to read a geometry takes nothing that the general way refuses, or reads otherwise.
func FuzzPlainGeometry(f *testing.F) {
	for _, coordinates := range []string{
		"[1,2]", "[ 1 ,\t2\r\n]", "[-0.5,1e1,null]", "[1,2.12345678901234567]", "[]", "[[1,2],[3,4]]", "[[[0,0],[1,0],[1,1],[0,0]]]",
		"[1 2]", "[1,,2]", "[,1,2]", "[1,2,]", "[01,2]", "[-01,2]", "[1.,2]", "[.5,2]", "[+1,2]", "[-,2]", "[0x1p2,2]", "[1,2,inf]", "[1,2,nan]",
		"[1,2,nul]", "[1,2,nulll]", "[1,\f2]", "[1,2]]", "[]]", "[[1,2][3,4]]", "[[1,2],[3,4]", "[[1,2],]", "[1,2],\"bbox\":[1,2,1,2]", "[1,2]}[]",
	} {
		f.Add(coordinates)
	}
	f.Fuzz(func(t *testing.T, coordinates string) {
		for k := range kindMultiPolygon + 1 {
			in := typed(kinds[k].name, coordinates)
			root, ok := parsePlain(in)
			if !ok {
				continue
			}
			if want, err := parseAny(in); err != nil || !reflect.DeepEqual(fromNode(root), want) {
				t.Errorf("%s was read as %s, not as %s: %v", in, text(fromNode(root)), text(want), err)
			}
		}
	})
}

func TestTheNormalFormOfAGeometryIsReadTheShortWay(t *testing.T) {
	for _, in := range []string{somePoint, typed("MultiPoint", "[[1,2,3]]"), typed("Polygon", "[]"), island(24, 5)} {
		if _, ok := parsePlain(text(parse(t, in))); !ok {
			t.Errorf("%s is not", in)
		}
	}
}

// FuzzParse checks what the log relies on: the normal form parses to the same geometry.
func FuzzParse(f *testing.F) {
	for _, seeds := range []map[string]string{normalForms, refusals} {
		for in := range seeds {
			f.Add([]byte(in))
		}
	}
	f.Fuzz(func(t *testing.T, in []byte) {
		g, err := Parse(in)
		if err != nil {
			return
		}
		if again := parse(t, text(g)); !reflect.DeepEqual(again, g) || !json.Valid(g.AppendJSON(nil)) {
			t.Fatalf("%s became %s", text(g), text(again))
		}
		if a := AreaOf(g); a.Covers(g) == g.Empty() || a.Intersects(g) == g.Empty() {
			t.Fatalf("%s does not match itself", text(g))
		}
		parse(t, text(Clip(g, rect(0.5, 0.5, 3, 3))))
	})
}

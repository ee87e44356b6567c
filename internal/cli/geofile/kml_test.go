package geofile

import (
	"archive/zip"
	"bytes"
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
)

const sites = `Zoë's yard 48.1,11.5 description="\u003cb\u003eGate\u003c/b\u003e 2" bays=12.0 code="007" folder="Depots"
Water {"type":"Polygon","coordinates":[[[0,0],[4,0],[4,4],[0,0]],[[2,1],[3,1],[3,2],[2,1]]]} depth=3.5 folder="Lakes"
Water-2 {"type":"GeometryCollection","geometries":[{"type":"Point","coordinates":[2,1,5]},{"type":"LineString","coordinates":[[0,0],[1,1]]}]} name="Water" folder="Depots"
placemark-4 {"type":"LineString","coordinates":[[8,46,100],[9,47,110]]} time=["2026-06-07T08:00:00Z","2026-06-07T10:01:00+02:00"] pulse=[80,95]
note …repeated…
note …GroundOverlay…
note …placemark-4…`

func TestKML(t *testing.T) {
	placemark := func(inner string) string { return "<kml><Placemark><name>a</name>" + inner + "</Placemark></kml>" }
	const ring = "<Polygon><outerBoundaryIs><LinearRing><coordinates>0,0 1,0 1,1</coordinates></LinearRing></outerBoundaryIs></Polygon>"
	runCases(t, []readCase{
		{"spaces", placemark("<Point><coordinates> 2, 1 ,0\n</coordinates></Point>"), Options{}, "a 1,2"},
		{"absolute", placemark("<Point><altitudeMode>absolute</altitudeMode><coordinates>2,1,0</coordinates></Point>"), Options{}, "a 1,2,0"},
		{"open rings", placemark("<MultiGeometry>" + ring + ring + "</MultiGeometry>"), Options{},
			`a {"type":"MultiPolygon","coordinates":[[[[0,0],[1,0],[1,1],[0,0]]],…` + "\nnote 1 x2 : …closed"},
		{"an address", placemark("<address>1 High St</address>"), Options{}, `a {"type":"Feature","geometry":null… address="1 High St"` + "\nnote …"},
		{"decimal commas", placemark("<Point><coordinates>11,5,48,1</coordinates></Point>"), Options{}, "bad 1: …11,5,48,1…"},
		{"swapped", placemark("<Point><coordinates>35,139</coordinates></Point>"), Options{}, "bad 1: …latitude 139…"},
		{"only a link", "<kml><Document><NetworkLink/></Document></kml>", Options{}, "note …\nerror …NetworkLink…"},
		{"an id attribute", `<kml><Placemark id="p7"><Point><coordinates>2,1</coordinates></Point></Placemark></kml>`, Options{}, "p7 1,2"},
		{"misnamed", placemark("<Point><coordinates>2,1</coordinates></Point>"), Options{Format: GPX}, "a 1,2"},
	})
}

func TestNamesakesNeverMerge(t *testing.T) {
	var file strings.Builder
	for _, name := range []string{"a", "a-3", "a", "a", "a-2", "waypoint-7", ""} {
		file.WriteString("<wpt lat='1' lon='2'><name>" + name + "</name></wpt>")
	}
	runRows(t, []readCase{{"GPX", "<gpx>" + file.String() + "</gpx>", Options{}, "a 1,2\na-3 1,2\na-2 …\na-4 …\na-2-2 …\nwaypoint-7 1,2\nwaypoint-7-2 1,2"}})
}

func TestATrackWithAGap(t *testing.T) {
	const file = "<kml><Placemark><name>a</name><Track><when>1</when><when>2</when><when>3</when><coord>2 1</coord><coord/><coord>4 3</coord></Track></Placemark></kml>"
	runCases(t, []readCase{{"KML", file, Options{}, `a {"type":"LineString","coordinates":[[2,1],[4,3]]} time=["1","3"]` + "\nnote …no position…"}})
}

func TestDeclaredEncodings(t *testing.T) {
	file := func(encoding, name string) string {
		return `<?xml version="1.0" encoding='` + encoding + `'?><gpx><wpt lat="1" lon="2"><name>` + name + "</name></wpt></gpx>"
	}
	cyrillic, _ := charmap.Windows1251.NewEncoder().String("Мост")
	const note = "\nnote …which the file declares (--encoding…"
	runCases(t, []readCase{
		{"ISO-8859-1", file("ISO-8859-1", "M\xfchle"), Options{}, "Mühle 1,2" + note},
		{"1251", file("windows-1251", cyrillic), Options{}, "Мост 1,2" + note},
		{"from a .NET string", file("utf-16", "Mühle"), Options{}, "Mühle 1,2"},
		{"valid as UTF-8 too", file("GB2312", "\xd0\xa1"), Options{}, "小 1,2" + note},
		{"overruled", file("ISO-8859-1", "Mühle"), Options{Encoding: "utf-8"}, "Mühle 1,2"},
		{"unknown", file("klingon", "a"), Options{}, `error …"klingon"…--encoding…`},
	})
}

// zipped takes names and contents in turn.
func zipped(t *testing.T, files ...string) string {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for i := 0; i < len(files); i += 2 {
		f, err := w.Create(files[i])
		if err == nil {
			_, err = f.Write([]byte(files[i+1]))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return archive.String()
}

// declaring returns an archive of one stored file that claims a size.
func declaring(t *testing.T, name, content string, size uint64) string {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	f, err := w.CreateRaw(&zip.FileHeader{Name: name, CompressedSize64: uint64(len(content)), UncompressedSize64: size})
	if err == nil {
		_, err = f.Write([]byte(content))
	}
	if err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	return archive.String()
}

func TestArchives(t *testing.T) {
	kml := fixture(t, "sites.kml")
	two := zipped(t, "a.shp", "", "more/b.kml", kml)
	runCases(t, []readCase{
		{"KMZ", zipped(t, "images/icon.png", "x", "doc.kml", kml), Options{}, sites},
		{"from a Mac", zipped(t, "__MACOSX/._Map.KML", "x", "Map.KML", kml), Options{}, sites},
		{"two", two, Options{}, `error …["a" "more/b"] with --layer`},
		{"linked", zipped(t, "doc.kml", "<kml><NetworkLink/></kml>", "layers/a.kml", kml), Options{},
			strings.Replace(strings.Replace(sites, "\nnote …GroundOverlay…", "", 1), "\nnote", "\nnote …all read…\nnote …x2 NetworkLink…\nnote", 1)},
		{"one of two", two, Options{Layer: "b"}, sites},
		{"workbook", zipped(t, "xl/workbook.xml", ""), Options{}, "error …save it as CSV"},
		{"cut short", two[:100], Options{}, "error …cut short…"},
		{"too large", declaring(t, "doc.kml", kml, 5<<30), Options{}, "error the archive unpacks to 5.0 GiB, past the limit…"},
		{"packed too well", declaring(t, "a.shp", "x", 100<<20), Options{}, "error the archive unpacks to 100 MiB…"},
		{"larger than it says", declaring(t, "doc.kml", kml, 10), Options{}, "error …zip…"},
	})
}

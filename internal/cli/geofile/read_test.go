package geofile

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

// describe shows an object on a line: its id, its value, and its fields.
func describe(o *Object) string {
	value := string(o.Geometry.AppendJSON(nil))
	if o.IsText {
		value = "string " + quote(o.Text)
	} else if p, z, hasZ, bare := o.Geometry.Bare(); hasZ {
		value = fmt.Sprintf("%.9g,%.9g,%v", p.Lat, p.Lon, z)
	} else if bare {
		value = fmt.Sprintf("%.9g,%.9g", p.Lat, p.Lon)
	}
	line := o.ID + " " + value
	if !o.At.IsZero() {
		line += " at " + timeText(o.At)
	}
	for _, f := range o.Fields {
		line += " " + f.Name + "=" + f.JSON
	}
	return line
}

// transcript has a line for each row, then for each note, then for any error.
func transcript(file string, o Options) (lines []string) {
	notes, err := Read(strings.NewReader(file), o, func(row *Row) error {
		if row.Err != nil {
			lines = append(lines, fmt.Sprintf("bad %d: %v", row.Line, row.Err))
		} else {
			lines = append(lines, describe(&row.Object))
		}
		return nil
	})
	for _, n := range notes {
		lines = append(lines, fmt.Sprintf("note %d x%d %s: %s", n.Line, n.Count, n.First, n.Text))
	}
	if err != nil {
		lines = append(lines, "error "+err.Error())
	}
	return lines
}

// A readCase wants a whole transcript, in which … stands for any text.
type readCase struct {
	name, file string
	options    Options
	want       string
}

func matches(got, want string) bool {
	first, rest, wild := strings.Cut(want, "…")
	got, ok := strings.CutPrefix(got, first)
	for i := 0; ok && wild && i <= len(got); i++ {
		if matches(got[i:], rest) {
			return true
		}
	}
	return ok && !wild && got == ""
}

func runCases(t *testing.T, cases []readCase) {
	t.Helper()
	check(t, cases, func(string) bool { return false })
}

func check(t *testing.T, cases []readCase, ignored func(line string) bool) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			got, want := slices.DeleteFunc(transcript(c.file, c.options), ignored), strings.Split(c.want, "\n")
			same := len(got) == len(want)
			for i := 0; same && i < len(got); i++ {
				same = matches(got[i], want[i])
			}
			if !same {
				t.Errorf("got:\n%.3000s\nwant:\n%s", strings.Join(got, "\n"), c.want)
			}
		})
	}
}

func fixture(t *testing.T, name string) string {
	b, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(b), "\r\n", "\n")
}

const places = `a 52.5,13.4 name="Zoë's café" visitors=1234.5 code="007"
b -33.9,151.2 name="Quay, east" visitors=12 code="x"`

const walk = `Hütte 46.5,8.25,2100.5 link_href="https://example.com/hut" text="Hut \u0026 beds" beds=40
waypoint-2 46.6,8.3
plan {"type":"LineString","coordinates":[[8.25,46.5],[8.3,46.6]]}
walk {"type":"MultiLineString","coordinates":[[[8.25,46.5,2100],[8.26,46.51,2150]],[[8.28,46.55,2300],[8.3,46.6,2400]]]} ` +
	`points=[{"time":"2026-06-07T08:00:00Z"},{},{},{}] type="hiking"
note 3 x1 metadata: …left out
note 10 x1 waypoint-2: …`

func TestEveryFormatHoweverItIsSaved(t *testing.T) {
	for name, want := range map[string]string{"places.csv": places, "places.geojson": places, "places.geojsonl": places, "walk.gpx": walk, "sites.kml": sites} {
		text := fixture(t, name)
		encoded := func(e encoding.Encoding) string {
			s, err := e.NewEncoder().String(text)
			if err != nil {
				t.Fatal(err)
			}
			return s
		}
		accentLine := 1 + strings.Count(text[:strings.IndexAny(text, "ëü")], "\n")
		runCases(t, []readCase{
			{name + " by name", text, Options{Format: FormatOf(strings.ToUpper(name))}, want},
			{name + " by content", text, Options{}, want},
			{name + " BOM", "\ufeff" + text, Options{}, want},
			{name + " CRLF", strings.ReplaceAll(text, "\n", "\r\n"), Options{}, want},
			{name + " CR", strings.ReplaceAll(text, "\n", "\r"), Options{}, want},
			{name + " no last line end", strings.TrimSpace(text), Options{}, want},
			{name + " blank lines", text + "\n  \n", Options{}, want},
			{name + " UTF-16LE", encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)), Options{}, want},
			{name + " UTF-16BE", encoded(unicode.UTF16(unicode.BigEndian, unicode.UseBOM)), Options{}, want},
			{name + " 1252", encoded(charmap.Windows1252), Options{Encoding: "windows-1252"}, want},
			{name + " 1252 unnamed", encoded(charmap.Windows1252), Options{}, fmt.Sprintf("error line %d: …--encoding…", accentLine)},
		})
	}
}

func TestFaultsOfAWholeFile(t *testing.T) {
	runCases(t, []readCase{
		{"empty", " \n", Options{}, "error the file is empty"},
		{"old workbook", "\xd0\xcf\x11\xe0", Options{}, "error …save it as CSV"},
		{"gzip", "\x1f\x8b\x08", Options{}, "error …gunzip…"},
		{"other JSON", strings.Repeat(`{"id":1,"a":1,"b":2}`+"\n", 50), Options{},
			strings.Repeat("bad …neither GeoJSON…\n", maxHopeless-1) + "error line 10: …\"id, a, b\" with --lat…"},
		{"UTF-16 without a mark", "i\x00d\x00", Options{}, "error …--encoding utf-16le"},
		{"late bad byte", "id,lat,lon" + strings.Repeat("\n", headSize) + "a,1,2\n\xe9,1,2\n", Options{},
			fmt.Sprintf("a 1,2\nerror line %d: …--encoding…", headSize+2)},
		{"encoding", "x", Options{Encoding: "klingon"}, "error …klingon…--encoding…"},
		{"part of a shapefile", "\x03", Options{Path: "a.DBF"}, "error …the .shp file…"},
		{"format", "x", Options{Format: "xlsx"}, "error --format…"},
		{"crs", "x", Options{CRS: "http://localhost/crs"}, "error --crs…"},
		{"flag of another format", at(`"id":1`), Options{Lat: "y"}, "error …are for CSV…"},
	})
}

// generated is a file that is never in memory.
type generated struct {
	row     string
	n, rows int
	pending string
}

func (g *generated) Read(p []byte) (int, error) {
	if g.pending == "" {
		if g.n++; g.n > g.rows {
			return 0, io.EOF
		}
		g.pending = fmt.Sprintf(g.row, g.n)
	}
	n := copy(p, g.pending)
	g.pending = g.pending[n:]
	return n, nil
}

// streams are the start, a row and the end of a file in each format.
var streams = map[Format][3]string{
	CSV:          {"id,lat,lon,speed\n", "t%d,52.123456,13.123456,88\n", ""},
	GeoJSON:      {`{"features":[`, streamedFeature + ",\n", `{"type":"Point","id":0,"coordinates":[0,0]}]}`},
	GeoJSONLines: {"", streamedFeature + "\n", ""},
	GPX:          {"<gpx>", `<wpt lat="52.123456" lon="13.123456"><name>t%d</name><speed>88</speed></wpt>` + "\n", "</gpx>"},
}

const streamedFeature = `{"type":"Feature","id":"t%d","properties":{"speed":88},"geometry":{"type":"Point","coordinates":[13.123456,52.123456]}}`

func stream(format Format, rows int) io.Reader { return repeated(streams[format], rows) }

func repeated(s [3]string, rows int) io.Reader {
	return io.MultiReader(strings.NewReader(s[0]), &generated{row: s[1], rows: rows}, strings.NewReader(s[2]))
}

func TestMemoryDoesNotGrowWithTheFile(t *testing.T) {
	const early, late = 4_000, 20_000 // the table of ids does not grow between these
	for format := range streams {
		var rows int
		var heap []int64
		s, perRow := streams[format], int64(6)
		if format == GPX { // it keeps each name, to number the repeats, so its rows are made far longer than that
			s[1], perRow = s[1]+"<!--"+strings.Repeat(" ", 500)+"-->", 100
		}
		_, err := Read(repeated(s, late), Options{Format: format}, func(row *Row) error {
			if rows++; rows == early || rows == late {
				var stats runtime.MemStats
				runtime.GC()
				runtime.ReadMemStats(&stats)
				heap = append(heap, int64(stats.HeapAlloc))
			}
			return row.Err
		})
		if err != nil {
			t.Fatal(err)
		}
		if grown := heap[1] - heap[0]; grown > perRow*(late-early) {
			t.Errorf("%s: the heap grew by %d bytes", format, grown)
		}
	}
}

func BenchmarkRead(b *testing.B) {
	for format := range streams {
		b.Run(string(format), func(b *testing.B) {
			b.ReportAllocs()
			if _, err := Read(stream(format, b.N), Options{Format: format}, func(row *Row) error { return row.Err }); err != nil {
				b.Fatal(err)
			}
		})
	}
}

// FuzzRead holds that whatever is read can be written, and reads back the same.
func FuzzRead(f *testing.F) {
	for format := range streams {
		b, _ := io.ReadAll(stream(format, 2))
		f.Add(string(b))
	}
	f.Add("<kml><Placemark><name>a</name><Polygon><outerBoundaryIs><LinearRing><coordinates>0,0 1,0,nan 1,1</coordinates></LinearRing></outerBoundaryIs></Polygon></Placemark></kml>")
	f.Add("id,lat,N/S,lon (W),geom\na,1 2 3,S,4,\nb,,,,010100000000000000000027400000000000004840\n")
	f.Add(`{"id":1,"gps":{"latE7":1,"lonE7":2}}`)
	f.Add("T\nsep=;\nname;wkt;n;n\na;POINT Z (1 2 3);1.234,5;'=1\n")
	f.Add(`{"type":"Feature","id":1,"geometry":null,"properties":{"z":[1]},"latlng":{"object":{"type":"Feature"},"copied":["z"]}}`)
	f.Fuzz(func(t *testing.T, file string) {
		objects, _ := readObjects(file, "")
		if len(objects) > 0 {
			checkRoundTrip(t, objects)
		}
	})
}

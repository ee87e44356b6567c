package geofile

import (
	"errors"
	"fmt"
	"math"
	"testing"
)

func TestGPX(t *testing.T) {
	const p = `<trkpt lat="1" lon="2"/>`
	runCases(t, []readCase{
		{"some heights", `<gpx><trk><name>t</name><trkseg>` + p + `<trkpt lat="3" lon="4"><ele>5</ele></trkpt></trkseg></trk></gpx>`, Options{},
			`t {"type":"LineString","coordinates":[[2,1],[4,3]]} points=[{},{"ele":5}]` + "\nnote …heights…"},
		{"a lone point", `<gpx><trk><name>t</name><trkseg>` + p + `</trkseg><trkseg/><trkseg>` + p + p + `</trkseg></trk></gpx>`, Options{},
			`t {"type":"GeometryCollection","geometries":[{"type":"Point","coordinates":[2,1]},{"type":"LineString","coordinates":[[2,1],[2,1]]}]}`},
		{"no points", `<gpx><rte><name>007</name></rte></gpx>`, Options{}, `007 {"type":"Feature","geometry":null,"properties":{}}` + "\nnote …"},
		{"--id", `<gpx><wpt lat="1" lon="2"><name>n</name><cmt>c</cmt></wpt></gpx>`, Options{ID: "cmt"}, `c 1,2 name="n"`},
		{"declared encoding", "<?xml version='1.0' encoding='ISO-8859-1'?><gpx><wpt lat='1' lon='2'><name>\xe9</name></wpt></gpx>",
			Options{Encoding: "latin1"}, "é 1,2"},
		{"bad rows", "<gpx>\n<wpt lat='1'/>\n<trk><trkseg>" + p + "\n<trkpt lat='91' lon='0'/></trkseg></trk></gpx>", Options{},
			"bad 2: lon is empty\nbad 3: point 2: …latitude 91…"},
		{"cut short", "<gpx>\n<wpt lat='1' lon='2'>", Options{}, "error …line 2…"},
		{"good until cut short", "<gpx><wpt lat='1' lon='2'><name>a</name></wpt>\n<wpt", Options{}, "a 1,2\nerror …line 2…"},
		{"text around a child", "<gpx><wpt lat='1' lon='2'><name>a<b>x</b>c</name></wpt></gpx>", Options{}, `ac 1,2 b="x"`},
		{"other XML", "<osm/>", Options{}, "error line 1: neither GPX nor KML…<osm>…ogr2ogr…"},
	})
}

func TestGPXKeepsItsOrderAndStopsWhenAsked(t *testing.T) {
	const last = 5000 // several batches in
	enough, n := errors.New("enough"), 0
	_, err := Read(stream(GPX, math.MaxInt), Options{}, func(row *Row) error {
		if n++; row.ID != fmt.Sprint("t", n) || row.Line != n {
			t.Fatalf("row %d is %q, on line %d", n, row.ID, row.Line)
		} else if n == last {
			return enough
		}
		return nil
	})
	if !errors.Is(err, enough) || n != last {
		t.Errorf("after %d rows: %v", n, err)
	}
}

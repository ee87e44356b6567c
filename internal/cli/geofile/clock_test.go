package geofile

import (
	"cmp"
	"strings"
	"testing"
	"time"

	"latlng/internal/spatial/geo"
)

func TestTimesAsPeopleWriteThem(t *testing.T) {
	const want = "2026-01-31T14:05:00Z"
	for _, text := range []string{
		want, "2026-01-31T15:05:00+01:00", "2026-01-31 15:05:00+01", "2026-01-31 09:05:00.000 -0500", "2026-01-31 14:05:00 UTC", "2026-01-31t14:05z",
		"2026-01-31 15:05:00 +0100 CET", "Sat, 31 Jan 2026 14:05:00 GMT", "Sat Jan 31 2026 15:05:00 GMT+0100 (Central European Standard Time)",
		"20260131T140500Z", "1769868300", "1769868300.0", "1769868300000", "1769868300000000", "1769868300000000000",
		"2026-01-31 15:05", "2026/01/31 15:05:00", "2026:01:31 15:05:00", "31.01.2026 15:05", "31.01.26, 15:05:00,0", "31/01/2026 15:05", "1/31/26 3:05 PM",
		"Jan 31, 2026 at 3:05\u202fp.m.", "31-Jan-26 15:05", "31 January 2026 15:05 CET", "20260131150500", "202601311505", "2026-01-31 150500",
	} {
		if got, err := ParseTime(text, "Europe/Berlin"); err != nil || timeText(got) != want {
			t.Errorf("%s: got %s, %v", text, timeText(got), err)
		}
	}
	for text, want := range map[string]string{
		"2026-01-31 12:05 AM": "2026-01-30T23:05:00Z", "2026-01-31 12:05 PM": "2026-01-31T11:05:00Z", "2026-07-01": "2026-06-30T22:00:00Z",
		"2026-10-25 02:30 CEST": "2026-10-25T00:30:00Z", "2026-10-25 02:30 CET": "2026-10-25T01:30:00Z", "1769868300.25": "2026-01-31T14:05:00.25Z",
		"2026-10-25 02:30": "came twice", "2026-03-29 02:30": "skipped", "2026-01-31 15:05 EST": "--timezone", "01/02/2026 10:00": "--date-order dmy or mdy",
		"46053.5": "neither", "1.77E+12": "neither", "15:05": "neither a date, such as", "2026-02-30 10:00": "no date", "2026-01-31 25:00": "no such time",
		"260131093000": "another kind", "639054483000000000": "another kind", "173059200000": "1975-06-27T00:00:00Z", "1970-01-01T00:00:00Z": "not after 1970",
	} {
		got, err := ParseTime(text, "Europe/Berlin")
		if err == nil && timeText(got) != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %s, %v; want %s", text, timeText(got), err, want)
		}
	}
}

func TestRowsWithTimes(t *testing.T) {
	const dates = "id,t,lat,lon\na,01/02/2026 10:00,1,2\n"
	utc, gpx := Options{At: "t", Timezone: "UTC"}, fixture(t, "walk.gpx")
	runCases(t, []readCase{
		{"CSV", "id,T,lat,lon,v\na,1769868300,1,2,5\na,,3,4,5", Options{At: "t"}, "a 1,2 at 2026-01-31T14:05:00Z v=5\nbad 3: the time is empty"},
		{"two columns", "Date;Time;lat;lon\n31.01.2026;15:05;1;2", Options{At: "date,2", Timezone: "+01:00", As: "van"}, "van 1,2 at 2026-01-31T14:05:00Z\nnote …dmy…"},
		{"only the date", "id,t,time,lat,lon\na,2026-01-31,15:05,1,2", utc, "bad 2: …--at date,time…"},
		{"no such column", dates, Options{At: "when"}, `error …"when" among "id, t, lat, lon"`},
		{"no zone", "id,t,lat,lon\na,1769868300,1,2\na,2026-01-31 10:00,1,2", Options{At: "t"}, "error …--timezone UTC…"},
		{"order in doubt", dates, utc, "error …1 February 2026 or 2 January 2026…--date-order…"},
		{"order shown later", dates + "a,01/13/2026 10:00,1,2", utc, "a 1,2 at 2026-01-02T10:00:00Z\na 1,2 at 2026-01-13T10:00:00Z\nnote …mdy…"},
		{"order given", dates, Options{At: "t", Timezone: "UTC", DateOrder: "dmy"}, "a 1,2 at 2026-02-01T10:00:00Z"},
		{"JSON", `{"id":"a","lat":1,"lon":2,"t":1769868300000}`, Options{At: "t"}, "a 1,2 at 2026-01-31T14:05:00Z"},
		{"only a position", `{"id":"a","lat":1,"lon":2}`, Options{At: "t"}, `bad 1: …no "t" beside the position`},
		{"a Feature's own", at(`"id":"a","at":"2026-01-31T14:05:00Z"`) + at(`"id":"b","at":"home"`), Options{}, "a 1,2 at 2026-01-31T14:05:00Z\n" + `b 1,2 at="home"`},
		{"too few times", `{"type":"LineString","id":1,"coordinates":[[1,2],[3,4]],"t":[1769868300]}`, utc, "bad 1: there are 1 times for 2 positions"},
		{"unknown zone", dates, Options{At: "t", Timezone: "Mars"}, "error --timezone…"},
	})
	runRows(t, []readCase{
		{"GPX", gpx, Options{At: "time"}, "walk 46.5,8.25,2100 at 2026-06-07T08:00:00Z" + strings.Repeat("\nbad …there is no \"time\"…", 3)},
		{"KML", fixture(t, "sites.kml"), Options{At: "time", As: "me"}, "me 46,8 at 2026-06-07T08:00:00Z\nme 47,9 at 2026-06-07T08:01:00Z"},
	})
}

func TestATrackReadsBack(t *testing.T) {
	start := time.Date(2026, 1, 31, 14, 5, 0, 250e6, time.UTC)
	track := Track{"=<van>", []Fix{{geo.Point{Lon: 2, Lat: 1}, start}, {geo.Point{Lon: -4, Lat: 3}, start.Add(time.Hour)}}}
	for _, format := range []Format{GeoJSON, GPX, CSV} {
		var file strings.Builder
		write, err := TrackWriter(format)
		if err != nil || write(&file, track) != nil {
			t.Fatal(format, err)
		}
		o := Options{At: cmp.Or(map[Format]string{GeoJSON: "times"}[format], "time")}
		runRows(t, []readCase{{string(format), file.String(), o, "=<van> 1,2 at 2026-01-31T14:05:00.25Z\n=<van> 3,-4 at 2026-01-31T15:05:00.25Z"}})
	}
}

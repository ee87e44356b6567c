package geofile

import (
	"bufio"
	"encoding/csv"
	"encoding/xml"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/tidwall/gjson"

	"latlng/internal/spatial/geo"
)

// A Track is where one object has been, in order of time.
type Track struct {
	ID    string
	Fixes []Fix
}

// A Fix is a position at a time.
type Fix struct {
	geo.Point
	At time.Time
}

// TrackWriter returns the function that writes a track in a format.
func TrackWriter(format Format) (func(io.Writer, Track) error, error) {
	switch format {
	case GeoJSON:
		return writeTrackGeoJSON, nil
	case GPX:
		return writeTrackGPX, nil
	case CSV:
		return writeTrackCSV, nil
	}
	return nil, fmt.Errorf("cannot write a track as %q: give --format geojson, gpx or csv", format)
}

func numberText(x float64) string { return string(geo.AppendNumber(nil, x)) }

// writeTrackGeoJSON writes the Feature that the HTTP API gives.
func writeTrackGeoJSON(w io.Writer, t Track) error {
	points, times, distance := make([]gpxPoint, len(t.Fixes)), []byte{'['}, 0.0
	for i, fix := range t.Fixes {
		points[i].Point, times = fix.Point, gjson.AppendJSONString(appendComma(times), timeText(fix.At))
		distance += geo.Distance(t.Fixes[max(i-1, 0)].Point, geo.FromPoint(fix.Point))
	}
	geometry := []byte("null")
	if len(points) > 0 {
		geometry = linesJSON([][]gpxPoint{points}, false)
	}
	_, err := fmt.Fprintf(w, `{"type":"Feature","id":%s,"geometry":%s,"properties":{"times":%s],"distance_m":%s,"fixes":%d}}`+"\n",
		quote(t.ID), geometry, times, numberText(math.Round(distance*100)/100), len(points))
	return err
}

func writeTrackGPX(out io.Writer, t Track) error {
	w := bufio.NewWriter(out) // which keeps its error
	fmt.Fprint(w, xml.Header, `<gpx version="1.1" creator="latlng" xmlns="http://www.topografix.com/GPX/1/1">`, "\n<trk><name>")
	_ = xml.EscapeText(w, []byte(t.ID))
	fmt.Fprint(w, "</name><trkseg>\n")
	for _, fix := range t.Fixes {
		if fix.Lon == 180 { // which GPX knows only as -180
			fix.Lon = -180
		}
		fmt.Fprintf(w, `<trkpt lat="%s" lon="%s"><time>%s</time></trkpt>`+"\n", numberText(fix.Lat), numberText(fix.Lon), timeText(fix.At))
	}
	fmt.Fprint(w, "</trkseg></trk>\n</gpx>\n")
	return w.Flush()
}

func writeTrackCSV(out io.Writer, t Track) error {
	w, id := csv.NewWriter(out), textCell(t.ID) // w keeps its error
	_ = w.Write([]string{"id", "time", "lat", "lon"})
	for _, fix := range t.Fixes {
		_ = w.Write([]string{id, timeText(fix.At), numberText(fix.Lat), numberText(fix.Lon)})
	}
	w.Flush()
	return w.Error()
}

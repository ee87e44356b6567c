package geofile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"latlng/internal/spatial/geo"
)

var gpxKinds = map[string]string{"wpt": "waypoint", "rte": "route", "trk": "track"}

func (r *reader) readGPX() error {
	r.clock.zone = cmp.Or(r.clock.zone, time.UTC) // as GPX specifies
	for e, err := range readAhead(r.text, GPX, []string{"gpx"}) {
		switch {
		case err != nil:
		case gpxKinds[e.name] == "":
			r.noteAt(e.line, "what describes the GPX file itself is left out", e.name)
		case r.At != "" && e.name != "trk" && e.child(r.At).text == "":
			r.counts[e.name]++
			r.noteAt(e.line, "routes and waypoints without a time are left out, since --at asks for fixes", e.child("name").text)
		default:
			r.counts[e.name]++
			if r.begin(e.line); r.At != "" && e.name == "trk" {
				err = r.gpxFixes(&e.element, r.counts[e.name])
			} else {
				err = r.finish(r.parseGPX(&e.element, r.counts[e.name]))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// appendValues appends every text and attribute below e, at any depth, named for its element.
func (e *element) appendValues(dst []Field) []Field {
	for _, child := range e.children {
		for _, a := range child.attributes {
			if a.Name.Space != "xmlns" && a.Name.Local != "xmlns" {
				dst = append(dst, Field{child.name + "_" + a.Name.Local, typed(a.Value)})
			}
		}
		if child.text != "" {
			dst = append(dst, Field{child.name, typed(child.text)})
		}
		dst = child.appendValues(dst)
	}
	return dst
}

// parseGPX reads the nth waypoint, route or track.
func (r *reader) parseGPX(e *element, n int) (err error) {
	var properties []Field
	switch e.name {
	case "wpt":
		err = r.gpxPoint(e)
	case "rte":
		properties, err = r.gpxLines([][]element{e.take("rtept")})
	case "trk":
		properties, err = r.gpxLines(takeSegments(e))
	}
	if err != nil {
		return err
	}
	if properties, err = r.takeLabel(e.appendValues(properties), gpxKinds[e.name], n); err != nil {
		return err
	}
	return r.addProperties(properties)
}

// takeSegments takes the points out of a track.
func takeSegments(track *element) (segments [][]element) {
	for _, segment := range track.take("trkseg") {
		segments = append(segments, segment.take("trkpt"))
		track.children = append(track.children, segment.children...)
	}
	return segments
}

// gpxFixes hands over a row for each point of the nth track, all with the track's id.
func (r *reader) gpxFixes(track *element, n int) error {
	points := slices.Concat(takeSegments(track)...)
	rest, err := r.takeLabel(track.appendValues(nil), "track", n)
	if err != nil {
		return r.finish(err)
	}
	r.leaveOutTrackFields(rest)
	for i := range points {
		r.row.Line, r.row.Fields = points[i].line, r.row.Fields[:0]
		if err = r.gpxPoint(&points[i]); err == nil {
			err = r.addProperties(points[i].appendValues(nil))
		}
		if err := r.finish(err); err != nil {
			return err
		}
	}
	return nil
}

// gpxPoint sets the row's geometry.
func (r *reader) gpxPoint(e *element) error {
	p, err := parseGPXPoint(e)
	if r.row.Geometry = geo.FromPoint(p.Point); p.hasZ {
		r.row.Geometry = geo.FromPointZ(p.Point, p.z)
	} else if p.unknownZ {
		r.note(unknownHeight, "")
	}
	return err
}

type gpxPoint struct {
	geo.Point
	z        float64
	hasZ     bool
	unknownZ bool // it has an ele, which is no number
}

// parseGPXPoint takes the height out of the element.
func parseGPXPoint(e *element) (p gpxPoint, err error) {
	lat, latErr := parseCoordinate("lat", e.attribute("lat"))
	lon, lonErr := parseCoordinate("lon", e.attribute("lon"))
	for _, ele := range e.take("ele") {
		p.hasZ, p.unknownZ = !isUnknown(ele.text), isUnknown(ele.text) && ele.text != ""
		if p.hasZ {
			p.z, err = parseCoordinate("ele", ele.text)
		}
	}
	if err = cmp.Or(latErr, lonErr, err); err == nil {
		p.Point, err = geo.NewPoint(lat, lon)
	}
	return p, err
}

// gpxLines sets the row's geometry. It returns a field for what else the points hold, if anything.
func (r *reader) gpxLines(segments [][]element) (_ []Field, err error) {
	segments = slices.DeleteFunc(segments, func(s []element) bool { return len(s) == 0 })
	elements := slices.Concat(segments...)
	points := make([]gpxPoint, len(elements))
	for i := range elements {
		if points[i], err = parseGPXPoint(&elements[i]); err != nil {
			return nil, fmt.Errorf("point %d: %w", i+1, err)
		}
	}
	// A line has heights throughout or not at all.
	heights := !slices.ContainsFunc(points, func(p gpxPoint) bool { return !p.hasZ })
	if !heights && slices.ContainsFunc(points, func(p gpxPoint) bool { return p.hasZ || p.unknownZ }) {
		r.note(unknownHeight, "")
	}
	details, detailed := []byte{'['}, false
	for i, p := range points {
		values := elements[i].appendValues(nil)
		if p.hasZ && !heights {
			values = append(values, Field{"ele", string(geo.AppendNumber(nil, p.z))})
		}
		if len(values) > maxFields {
			return nil, fmt.Errorf("point %d: more than %d values", i+1, maxFields)
		}
		details, detailed = appendDetails(appendComma(details), values), detailed || len(values) > 0
	}
	if len(points) == 0 {
		r.noteOnStoring("a track or route without points is stored, but no search by place finds it", "")
	}
	lines := make([][]gpxPoint, len(segments))
	for i, segment := range segments {
		lines[i], points = points[:len(segment)], points[len(segment):]
	}
	if r.row.Geometry, err = geo.Parse(linesJSON(lines, heights)); err != nil || !detailed {
		return nil, err
	}
	return []Field{{"points", string(append(details, ']'))}}, nil
}

// appendDetails appends an object in which a repeated name is numbered.
func appendDetails(dst []byte, values []Field) []byte {
	dst = append(dst, '{')
	for i := range values {
		before := Object{Fields: values[:i]}
		values[i].Name = freeName(values[i].Name, before.hasField)
		dst = append(appendName(dst, values[i].Name), values[i].JSON...)
	}
	return append(dst, '}')
}

// linesJSON returns the simplest geometry that holds the lines, each of which may be a single point.
func linesJSON(lines [][]gpxPoint, heights bool) []byte {
	if len(lines) == 0 {
		return []byte(unlocated)
	}
	var parts []string
	for _, line := range lines {
		path := []byte{'['}
		for _, p := range line {
			path = geo.AppendNumber(append(appendComma(path), '['), p.Lon)
			path = geo.AppendNumber(append(path, ','), p.Lat)
			if heights {
				path = geo.AppendNumber(append(path, ','), p.z)
			}
			path = append(path, ']')
		}
		if len(line) == 1 {
			parts = append(parts, `{"type":"Point","coordinates":`+string(path[1:])+"}")
		} else {
			parts = append(parts, `{"type":"LineString","coordinates":`+string(path)+"]}")
		}
	}
	return []byte(joinShapes(parts))
}

// joinShapes returns the simplest geometry that holds some others, or "" for none.
func joinShapes(parts []string) string {
	if len(parts) < 2 {
		return strings.Join(parts, "")
	}
	kind := gjson.Get(parts[0], "type").Str
	var coordinates []string
	for _, part := range parts {
		if gjson.Get(part, "type").Str != kind || strings.HasPrefix(kind, "Multi") || kind == "GeometryCollection" {
			return `{"type":"GeometryCollection","geometries":[` + strings.Join(parts, ",") + "]}"
		}
		coordinates = append(coordinates, gjson.Get(part, "coordinates").Raw)
	}
	return `{"type":"Multi` + kind + `","coordinates":[` + strings.Join(coordinates, ",") + "]}"
}

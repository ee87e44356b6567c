package geofile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"latlng/internal/spatial/geo"
)

var gpxKinds = map[string]string{"wpt": "waypoint", "rte": "route", "trk": "track"}

func (r *reader) readGPX() error {
	if r.mercator {
		return errors.New("GPX is always in degrees: leave out --crs")
	}
	counts := map[string]int{}
	for e, err := range readAhead(r.text) {
		switch {
		case err != nil:
		case gpxKinds[e.name] == "":
			r.noteAt(e.line, "what describes the GPX file itself is left out", e.name)
		default:
			counts[e.name]++
			r.begin(e.line)
			err = r.finish(r.parseGPX(&e.element, counts[e.name]))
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
		var p gpxPoint
		p, err = parseGPXPoint(e)
		if r.row.Geometry = geo.FromPoint(p.Point); p.hasZ {
			r.row.Geometry = geo.FromPointZ(p.Point, p.z)
		}
	case "rte":
		properties, err = r.gpxLines([][]element{e.take("rtept")})
	case "trk":
		var segments [][]element
		for _, segment := range e.take("trkseg") {
			segments = append(segments, segment.take("trkpt"))
			e.children = append(e.children, segment.children...)
		}
		properties, err = r.gpxLines(segments)
	}
	if err != nil {
		return err
	}
	properties = e.appendValues(properties)
	switch i := r.idProperty(properties); {
	case r.RowIDs:
	case i >= 0:
		r.row.ID = idText(properties[i].JSON)
		properties = slices.Delete(properties, i, i+1)
	case r.ID != "":
		return r.missingID(namesOf(properties))
	default:
		r.row.ID = gpxKinds[e.name] + "-" + strconv.Itoa(n)
		r.note("what has no name is given a numbered id", r.row.ID)
	}
	return r.addProperties(properties)
}

type gpxPoint struct {
	geo.Point
	z    float64
	hasZ bool
}

// parseGPXPoint takes the height out of the element.
func parseGPXPoint(e *element) (p gpxPoint, err error) {
	var latText, lonText string
	for _, a := range e.attributes {
		switch a.Name.Local {
		case "lat":
			latText = a.Value
		case "lon":
			lonText = a.Value
		}
	}
	lat, latErr := parseCoordinate("lat", latText)
	lon, lonErr := parseCoordinate("lon", lonText)
	for _, ele := range e.take("ele") {
		if p.hasZ = ele.text != ""; p.hasZ {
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
		r.note("a track or route without points is stored, but no search by place finds it", "")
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
	var parts, paths []string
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
			paths = append(paths, string(path)+"]")
			parts = append(parts, `{"type":"LineString","coordinates":`+string(path)+"]}")
		}
	}
	switch {
	case len(parts) == 1:
		return []byte(parts[0])
	case len(paths) == len(parts):
		return []byte(`{"type":"MultiLineString","coordinates":[` + strings.Join(paths, ",") + "]}")
	}
	return []byte(`{"type":"GeometryCollection","geometries":[` + strings.Join(parts, ",") + "]}")
}

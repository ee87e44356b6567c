package geofile

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"latlng/internal/spatial/geo"
)

var (
	kmlContainers = []string{"kml", "Document", "Folder"}
	kmlShapes     = []string{"Point", "LineString", "LinearRing", "Polygon", "MultiGeometry", "Track", "MultiTrack", "Model"}
	// kmlLooks say how a Placemark is drawn, and nothing about the place.
	kmlLooks = []string{"styleUrl", "Style", "StyleMap", "LookAt", "Camera", "Region", "visibility", "open", "balloonVisibility"}
	// kmlExtras are content, but not places.
	kmlExtras = []string{"NetworkLink", "GroundOverlay", "PhotoOverlay", "ScreenOverlay", "Tour"}
)

var errOnlyLinks = errors.New("this KML has no Placemark, only a NetworkLink to its data: " +
	"export the data itself, which in My Maps means without keeping it up to date")

func (r *reader) readKML() error {
	for e, err := range readAhead(r.text, KML, kmlContainers) {
		switch {
		case err != nil:
		case e.name == "Placemark":
			if r.counts[e.name]++; r.At == "time" && !e.isTimed() {
				r.noteAt(e.line, "a Placemark without a time is left out, since --at asks for fixes", e.child("name").text)
				continue
			}
			r.begin(e.line)
			err = r.finish(r.parsePlacemark(&e, r.counts[e.name]))
		case slices.Contains(kmlExtras, e.name):
			r.counts[e.name]++
			r.noteAt(e.line, "overlays, tours and network links are left out", e.name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *element) isTimed() bool {
	return e.name == "when" || strings.EqualFold(e.attribute("name"), "time") || slices.ContainsFunc(e.children, func(child element) bool { return child.isTimed() })
}

// placemark gathers the values of one.
type placemark struct {
	*reader
	properties []Field
	times      []string // of its tracks' positions, as JSON
}

func (r *reader) parsePlacemark(e *entry, n int) (err error) {
	p := placemark{reader: r}
	var shapes []element
	for _, child := range e.children {
		switch {
		case slices.Contains(kmlShapes, child.name):
			shapes = append(shapes, child)
		case child.name == "ExtendedData":
			p.addData(&child)
		case child.name == "TimeStamp":
			p.add("time", child.child("when").text)
		case !slices.Contains(kmlLooks, child.name):
			p.properties = (&element{children: []element{child}}).appendValues(p.properties)
		}
	}
	json, err := p.shapeJSON(&element{name: "MultiGeometry", children: shapes})
	if err != nil {
		return err
	}
	if json == "" {
		r.noteOnStoring("a Placemark without coordinates is stored, but no search by place finds it", "")
		json = unlocated
	}
	if r.row.Geometry, err = r.shape(json); err != nil {
		return err
	}
	if p.times != nil {
		p.properties = slices.Insert(p.properties, 0, Field{"time", "[" + strings.Join(p.times, ",") + "]"})
	}
	// Google Earth makes up an id attribute for each, so that counts only if it is asked for, or if there is nothing else.
	if indexOfName(p.properties, "id", anyValue) == none && (strings.EqualFold(r.ID, "id") || indexOfName(p.properties, "name", anyValue) == none) {
		p.add("id", e.attribute("id"))
	}
	p.add("folder", e.folder)
	if p.properties, err = r.takeLabel(p.properties, "placemark", n); err != nil {
		return err
	}
	return r.addProperties(p.properties)
}

// add passes over an empty value, and one that the Placemark has given before: My Maps repeats its description as data.
func (p *placemark) add(name, text string) {
	if f := (Field{name, typed(text)}); text != "" && (len(p.properties) > maxFields || !slices.Contains(p.properties, f)) {
		p.properties = append(p.properties, f)
	}
}

// addData reads the three forms of ExtendedData: untyped, by a schema, and in a namespace of one's own.
func (p *placemark) addData(e *element) {
	for _, child := range e.children {
		switch name := child.attribute("name"); child.name {
		case "Data":
			p.add(name, child.child("value").text)
		case "SimpleData":
			p.add(name, child.text)
		case "SimpleArrayData":
			var values []string
			for _, value := range child.children {
				values = append(values, typed(value.text))
			}
			p.add(name, "["+strings.Join(values, ",")+"]")
		default:
			p.add(child.name, child.text)
			p.addData(&child)
		}
	}
}

// shapeJSON returns a geometry as GeoJSON, or "" if it has no position.
func (p *placemark) shapeJSON(e *element) (string, error) {
	var paths [][][]string
	kind := "LineString"
	switch e.name {
	case "MultiGeometry", "MultiTrack":
		return p.collectionJSON(e)
	case "Model":
		at := e.child("Location")
		kind, paths = "Point", [][][]string{{{at.child("longitude").text, at.child("latitude").text}}}
	case "Track":
		paths = [][][]string{p.track(e)}
	case "Polygon":
		kind = "Polygon"
		for _, boundary := range slices.Concat(e.take("outerBoundaryIs"), e.take("innerBoundaryIs")) {
			for _, ring := range boundary.take("LinearRing") {
				paths = append(paths, kmlTuples(&ring))
			}
		}
	case "LinearRing":
		kind, paths = "Polygon", [][][]string{kmlTuples(e)}
	default:
		kind, paths = e.name, [][][]string{kmlTuples(e)}
	}
	if len(paths) == 0 || len(paths[0]) == 0 {
		return "", nil
	}
	coordinates, err := p.pathsJSON(paths, kind == "Polygon", e.child("altitudeMode").text == "absolute")
	switch {
	case err != nil:
		return "", err
	case kind == "Polygon":
		coordinates = "[" + coordinates + "]"
	case len(paths[0]) == 1:
		kind, coordinates = "Point", coordinates[1:len(coordinates)-1]
	case kind == "Point":
		return "", fmt.Errorf("a Point has %d positions", len(paths[0]))
	}
	return `{"type":"` + kind + `","coordinates":` + coordinates + "}", nil
}

func (p *placemark) collectionJSON(e *element) (string, error) {
	var parts []string
	for _, child := range e.children {
		if slices.Contains(kmlShapes, child.name) {
			if part, err := p.shapeJSON(&child); err != nil {
				return "", err
			} else if part != "" {
				parts = append(parts, part)
			}
		}
	}
	return joinShapes(parts), nil
}

func (p *placemark) track(e *element) (tuples [][]string) {
	p.addData(e.child("ExtendedData"))
	coords := e.take("coord")
	for i, when := range e.take("when") {
		if i < len(coords) && coords[i].text == "" { // which KML allows for a time without a fix
			p.note("a time of a track that has no position is left out", when.text)
		} else {
			p.times = append(p.times, quote(when.text))
		}
	}
	for _, coord := range coords {
		if coord.text != "" {
			tuples = append(tuples, strings.Fields(strings.ReplaceAll(coord.text, ",", " ")))
		}
	}
	return tuples
}

// looseComma is one with spaces around it, which KML forbids and Google Earth takes.
var looseComma = regexp.MustCompile(`\s+,\s*|,[ \t]+`)

func kmlTuples(e *element) (tuples [][]string) {
	for tuple := range strings.FieldsSeq(looseComma.ReplaceAllString(e.child("coordinates").text, ",")) {
		tuples = append(tuples, strings.Split(tuple, ","))
	}
	return tuples
}

// pathsJSON returns each path as an array of positions, with commas between.
// Google writes a height of 0 for what lies on the ground, so those count only if they are absolute.
func (p *placemark) pathsJSON(paths [][][]string, rings, absolute bool) (string, error) {
	heights := absolute || slices.ContainsFunc(slices.Concat(paths...), func(tuple []string) bool {
		return len(tuple) > 2 && strings.Trim(tuple[2], "-0.") != ""
	})
	var arrays []string
	for _, path := range paths {
		positions := make([]string, len(path))
		for i, tuple := range path {
			if len(tuple) < 2 || len(tuple) > 3 {
				return "", fmt.Errorf("the position %.100q is not longitude,latitude or longitude,latitude,altitude", strings.Join(tuple, ","))
			} else if !heights {
				tuple = tuple[:2]
			}
			var err error
			if positions[i], err = kmlPosition(tuple); err != nil {
				return "", err
			}
		}
		if rings && len(path) > 0 && !slices.Equal(strings.SplitN(positions[0], ",", 3)[:2], strings.SplitN(positions[len(path)-1], ",", 3)[:2]) {
			p.note("a ring that was left open is closed", "")
			positions = append(positions, positions[0])
		}
		arrays = append(arrays, "[["+strings.Join(positions, "],[")+"]]")
	}
	return strings.Join(arrays, ","), nil
}

func kmlPosition(tuple []string) (string, error) {
	var json []byte
	for i, text := range tuple {
		if i == 2 && isUnknown(text) {
			return string(json) + "null", nil
		}
		x, err := parseCoordinate([]string{"longitude", "latitude", "altitude"}[i], text)
		if err != nil {
			return "", err
		}
		json = append(geo.AppendNumber(json, x), ',')
	}
	return string(json[:len(json)-1]), nil
}

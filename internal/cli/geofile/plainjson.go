package geofile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	// maxMemberDepth is how far down coordinates are looked for, as in geometry.location.lat.
	maxMemberDepth = 3
	// maxLayouts is how many different lists of members are remembered.
	maxLayouts = 256
)

var errNotGeoJSON = errors.New("this is JSON, but neither GeoJSON nor an object with a position")

// isGeoJSON tells GeoJSON, even with a fault, from a record that happens to have a type.
func isGeoJSON(value gjson.Result) bool {
	switch strings.ToLower(value.Get("type").Str) {
	case "feature", "featurecollection", "geometrycollection":
		return true
	case "point", "multipoint", "linestring", "multilinestring", "polygon", "multipolygon":
		return value.Get("coordinates").Exists()
	}
	return value.Get("geometry").Exists() && value.Get("properties").IsObject()
}

// flatten returns an object as a header and a row. A nested member is named by its path.
func flatten(names, cells []string, prefix string, object gjson.Result, depth int) (_, _ []string) {
	for name, value := range object.ForEach {
		names, cells = append(names, prefix+name.Str), append(cells, trim(value.String()))
		if value.IsObject() && !isGeoJSON(value) {
			cells[len(cells)-1] = ""
			if depth > 1 {
				names, cells = flatten(names, cells, prefix+name.Str+".", value, depth-1)
			}
		}
	}
	return names, cells
}

// layoutOf reads the members as a table would be read whose only sample is this record.
func (r *reader) layoutOf(names, cells []string) (*positions, error) {
	key := strings.Join(names, "\x00")
	if p := r.layouts[key]; p != nil {
		return p, nil
	}
	h, err := parseHeader(names, &r.Options)
	isShape := func(cell string) bool { return strings.HasPrefix(cell, "{") && isGeoJSON(gjson.Parse(cell)) }
	if i := slices.IndexFunc(cells, isShape); errors.Is(err, errNoPosition) && !r.namesColumns() && i >= 0 && !slices.ContainsFunc(cells[i+1:], isShape) {
		h, err = parseHeader(names, &Options{Geometry: names[i]})
	}
	if errors.Is(err, errNoPosition) {
		return nil, fmt.Errorf("%w: name some of its members %.200q with --lat and --lon, or --geometry", errNotGeoJSON, strings.Join(names, ", "))
	} else if err != nil {
		return nil, err
	}
	p, err := r.newPositions(h, sample{cells})
	if err != nil {
		return nil, err
	}
	if p.lats != nil && cellAt(cells, p.geometry) == "" {
		// Until a receiver has a fix, its records show nothing of how the others are written.
		if x, y, err := p.locate(cells); err != nil || x == 0 && y == 0 {
			return p, nil
		}
	}
	if r.layouts == nil || len(r.layouts) == maxLayouts {
		r.layouts = map[string]*positions{}
	}
	r.layouts[key] = p
	return p, nil
}

// parseRecord reads a plain object, whose members give the position as the columns of CSV do.
func (r *reader) parseRecord(record gjson.Result) error {
	names, cells := flatten(nil, nil, "", record, maxMemberDepth)
	p, err := r.layoutOf(names, cells)
	if err != nil {
		return err
	}
	used := p.uses
	if shape := cellAt(cells, p.geometry); shape != "" || p.lats == nil {
		used = func(member int) bool { return member == p.geometry }
		r.row.Geometry, err = r.parseShape(shape)
	} else if x, y, readErr := p.locate(cells); readErr != nil {
		err = readErr
	} else {
		r.row.Geometry, err = p.parsePoint(x, y, cells)
	}
	if err != nil {
		return err
	}
	var properties []Field
	for name, value := range record.ForEach {
		if !used(slices.Index(names, name.Str)) {
			properties = append(properties, Field{name.Str, value.Raw})
		}
	}
	if properties, err = r.takeID(properties); err != nil {
		return err
	}
	return r.addProperties(properties)
}

// wrappedRecords returns the one list of records in an object such as {"count":2,"vehicles":[…]}.
// It returns no name for an object that has a position of its own.
func (r *reader) wrappedRecords(object gjson.Result) (name string, records gjson.Result) {
	if isGeoJSON(object) || r.hasPosition(object, maxMemberDepth) {
		return "", records
	}
	if lists := listsOfRecords(object, "", maxMemberDepth); len(lists) == 1 {
		return lists[0].Name, gjson.Parse(lists[0].JSON)
	}
	return "", records
}

// listsOfRecords returns the arrays of objects that are nearest the top of an object.
func listsOfRecords(object gjson.Result, prefix string, depth int) []Field {
	var own, nested []Field
	for name, value := range object.ForEach {
		if value.IsArray() && value.Get("0").IsObject() {
			own = append(own, Field{prefix + name.Str, value.Raw})
		} else if value.IsObject() && depth > 1 {
			nested = append(nested, listsOfRecords(value, prefix+name.Str+".", depth-1)...)
		}
	}
	if own == nil {
		return nested
	}
	return own
}

// hasPosition reports whether the names of an object's members, down to a depth, give one.
func (r *reader) hasPosition(object gjson.Result, depth int) bool {
	names, _ := flatten(nil, nil, "", object, depth)
	_, err := parseHeader(names, &r.Options)
	return !errors.Is(err, errNoPosition)
}

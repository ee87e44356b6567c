package geofile

import (
	"fmt"

	"github.com/tidwall/gjson"
)

// nesting is how many arrays deep a geometry's positions are.
var nesting = map[string]int{"Point": 0, "MultiPoint": 1, "LineString": 1, "MultiLineString": 2, "Polygon": 2, "MultiPolygon": 3}

// flaw says what is wrong with the form of some GeoJSON's coordinates, or returns "".
// The server's own error does not, and a file may have thousands of positions to look through.
func flaw(value gjson.Result) string {
	kind := value.Get("type").Str
	if depth, ok := nesting[kind]; ok {
		return flawAt(value.Get("coordinates"), kind, depth)
	}
	for _, member := range []string{"geometry", "geometries", "features"} {
		for _, child := range value.Get(member).Array() {
			if found := flaw(child); found != "" {
				return found
			}
		}
	}
	return ""
}

func flawAt(array gjson.Result, kind string, depth int) string {
	items := array.Array()
	for _, item := range items {
		var found string
		switch {
		case item.IsArray() != (depth > 0):
			found = fmt.Sprintf("the numbers of a %s must be %d arrays deep", kind, nesting[kind]+1)
		case depth > 0:
			found = flawAt(item, kind, depth-1)
		case item.Type != gjson.Number:
			found = fmt.Sprintf("%.40s is not a JSON number", item.Raw)
		}
		if found != "" {
			return found
		}
	}
	isRing := depth == 1 && (kind == "Polygon" || kind == "MultiPolygon")
	switch {
	case !array.IsArray():
	case depth == 0 && len(items) < 2:
		return "a position needs a longitude and a latitude"
	case depth == 1 && kind != "MultiPoint" && len(items) < 2:
		return "a line or a ring has fewer than two positions"
	case isRing && !samePlace(items[0], items[len(items)-1]):
		return fmt.Sprintf("a ring must end where it begins, at %.60s", items[0].Get("@ugly").Raw)
	case isRing && len(items) < 4:
		return "a ring has fewer than three corners"
	}
	return ""
}

func samePlace(a, b gjson.Result) bool {
	return a.Get("0").Num == b.Get("0").Num && a.Get("1").Num == b.Get("1").Num
}

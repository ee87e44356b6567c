package geofile

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"latlng/internal/spatial/geo"
)

const unknownHeight = "a point, line or polygon is stored without heights, since not all of them are known"

// unknowns are how programs write that there is no value.
var unknowns = []string{
	"", "nan", "-nan", "nan(ind)", "-nan(ind)", "inf", "-inf", "infinity", "-infinity", "null", "(null)", "nil", "none",
	"na", "n.a.", "n/a", "#n/a", "<na>", `\n`, "-", "--", "\u2013", "\u2014", ".", "?", "unknown", "undefined", "missing",
}

func isUnknown(text string) bool {
	return slices.ContainsFunc(unknowns, func(word string) bool { return strings.EqualFold(text, word) })
}

// mayLackHeights is a quick look at GeoJSON. It is false if all the innermost arrays have as many items, and hold only numbers.
func mayLackHeights(json string) bool {
	commas, usual := none, none // commas is none outside such an array
	for i := range len(json) {
		switch c := json[i]; {
		case c == '[':
			commas = 0
		case commas == none:
		case c == ',':
			commas++
		case c == 'n' || c == '"', c == ']' && usual != none && commas != usual:
			return true
		case c == ']':
			commas, usual = none, commas
		}
	}
	return false
}

// markUnknownHeights writes null for each height that a position lacks. The server then drops those of
// the rest of its line or polygon, where it would otherwise make up zeros or refuse the shape.
// It returns how many heights the shape had, known or not, or 0 if it is left as it is.
func markUnknownHeights(json string) (_ string, heights int) {
	lacking := false
	marked := appendEdited(nil, gjson.Parse(json), func(position []gjson.Result) []gjson.Result {
		if len(position) > 2 {
			if heights++; position[2].Type == gjson.Number || !isUnknown(position[2].String()) {
				return position
			}
		}
		lacking = true
		return append(position[:2], gjson.Result{Raw: "null"})
	})
	if !lacking || heights == 0 {
		return json, 0
	}
	return string(marked), heights
}

func countHeights(g geo.Geometry) (heights int) {
	appendEdited(nil, gjson.ParseBytes(g.AppendJSON(nil)), func(position []gjson.Result) []gjson.Result {
		heights += min(1, len(position)-2)
		return nil
	})
	return heights
}

// Package geofile reads objects from GeoJSON, plain JSON, CSV, GPX and KML, and through
// GDAL from other formats. It writes objects as GeoJSON and CSV, and tracks as GPX too.
//
// Readers stream: they hold one row at a time. Each row comes out as an object
// or as an error with its line, and whatever a reader changes or leaves out on
// the way is counted in a [Note]. What a writer writes reads back as the same
// objects.
//
// A reader notes what it chooses. Where the file casts doubt on a choice, it
// gives no row, and its error names the flag that settles the matter.
package geofile

import (
	"slices"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"latlng/internal/lang/filter"
	"latlng/internal/spatial/geo"
)

// An Object is what a collection holds under one id.
type Object struct {
	ID       string
	Geometry geo.Geometry // unless IsText
	IsText   bool
	Text     string
	At       time.Time // the device's time, or zero
	Fields   []Field   // no two have one name, and none has a reserved name
}

// A Field is a name and a value, which is JSON so that it has a type.
type Field struct{ Name, JSON string }

// absent is the value that a missing field reads as, and that removes one.
const absent = "0"

// Argument returns the value as SET takes it.
func (f Field) Argument() string {
	if nonFinite(f.JSON) {
		return f.JSON[1 : len(f.JSON)-1]
	}
	return f.JSON
}

// nonFinite reports whether a value is a string that the server's JSON uses for a number.
func nonFinite(json string) bool { return json == `"NaN"` || json == `"+Inf"` || json == `"-Inf"` }

func quote(text string) string {
	var room [64]byte
	return string(gjson.AppendJSONString(room[:0], text))
}

// typed returns untyped text as JSON. It is a string unless the server would
// keep its spelling as something else, so 007, "5", inf and 1e999 are strings.
func typed(text string) string {
	if value := filter.ParseValue([]byte(text)); value.Kind() == filter.JSON {
		return string(value.Text())
	} else if value.Kind() != filter.String && string(value.Text()) == text && !nonFinite(`"`+text+`"`) {
		return text
	}
	return quote(text)
}

// freeName returns name, or the nearest that is neither reserved nor taken.
func freeName(name string, taken func(string) bool) string {
	if name == "z" || name == "lat" || name == "lon" {
		name = "_" + name
	}
	free := name
	for n := 2; taken(free); n++ {
		free = name + "_" + strconv.Itoa(n)
	}
	return free
}

func (o *Object) hasField(name string) bool {
	return slices.ContainsFunc(o.Fields, func(f Field) bool { return f.Name == name })
}

package geofile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"latlng/internal/spatial/geo"
)

var errNoTimeField = errors.New("--at names the time")

func anyValue(string) bool { return true }

// takeTime removes the field that --at names from the row, and returns its value.
// A date and a time of day in two fields come back as one string.
func (r *reader) takeTime() (gjson.Result, error) {
	names := []string{r.At}
	if indexOfName(r.row.Fields, r.At, anyValue) == none {
		names = strings.Split(r.At, ",")
	}
	var parts []string
	for _, name := range names {
		i := indexOfName(r.row.Fields, strings.TrimSpace(name), anyValue)
		if len(r.row.Fields) == 0 {
			return gjson.Result{}, fmt.Errorf("%w, but there is no %.60q beside the position", errNoTimeField, name)
		} else if i == none {
			return gjson.Result{}, fmt.Errorf("%w, but there is no %.60q among %.200q", errNoTimeField, name, strings.Join(namesOf(r.row.Fields), ", "))
		}
		value := r.row.Fields[i].JSON
		if r.row.Fields = slices.Delete(r.row.Fields, i, i+1); value[0] == '[' {
			return gjson.Parse(value), nil
		}
		parts = append(parts, idText(value))
	}
	return gjson.Result{Type: gjson.String, Str: trim(strings.Join(parts, " "))}, nil
}

// errNoFixes keeps a file whose rows were all left out from passing for one that was loaded.
var errNoFixes = errors.New("nothing in the file has a time: leave out --at to store its shapes")

// finishTimed hands over a row with the time that --at names. A line with a list of times becomes a row for each position.
func (r *reader) finishTimed() error {
	value, err := r.takeTime()
	if err != nil {
		return r.emit(err)
	}
	if !value.IsArray() {
		r.row.At, err = r.clock.parse(value.Str)
		return r.emit(err)
	}
	var points []geo.Point
	eachPosition(gjson.ParseBytes(r.row.Geometry.AppendJSON(nil)), func(x, y float64) { points = append(points, geo.Point{Lon: x, Lat: y}) })
	times := value.Get("@flatten").Array() // a MultiLineString has a list for each line
	if len(times) != len(points) {
		return r.emit(fmt.Errorf("there are %d times for %d positions", len(times), len(points)))
	}
	r.leaveOutTrackFields(r.row.Fields)
	for i, p := range points {
		r.row.Geometry, r.row.Fields = geo.FromPoint(p), nil
		if r.row.At, err = r.clock.parse(idText(times[i].Raw)); err != nil {
			err = fmt.Errorf("point %d: %w", i+1, err)
		}
		if err := r.emit(err); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) leaveOutTrackFields(fields []Field) {
	if len(fields) > 0 {
		r.note("a track is loaded as its fixes, so what describes the whole of it is left out", fields[0].Name)
	}
}

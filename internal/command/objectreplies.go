package command

import (
	"time"

	"latlng/collection"
	"latlng/internal/lang/filter"
	"latlng/internal/lang/query"
	"latlng/internal/spatial/geo"
	"latlng/resp"
)

const maxHashPrecision = 12

// A display is how GET and RETURN show an object.
type display struct {
	output     query.Output
	withFields bool
	withTime   bool
}

// parse reads WITHFIELDS, WITHTIME and a form, in any order, as far as they go.
func (d *display) parse(p *parser) {
	for {
		switch {
		case p.Keyword("WITHFIELDS"):
			d.withFields = true
		case p.Keyword("WITHTIME"):
			d.withTime = true
		case p.Keyword("OBJECT"):
			d.output = query.Output{Form: query.Objects}
		case p.Keyword("POINT"):
			d.output = query.Output{Form: query.Points}
		case p.Keyword("BOUNDS"):
			d.output = query.Output{Form: query.Bounds}
		case p.Keyword("HASH"):
			d.output = query.Output{Form: query.Hashes, Precision: p.IntIn(1, maxHashPrecision)}
		default:
			return
		}
	}
}

func (d *display) write(w *resp.Writer, o *collection.Object) {
	if !d.withFields && !d.withTime {
		writeValue(w, o, d.output)
		return
	}
	w.Record()
	writeValue(w, o, d.output)
	if d.withFields && len(o.Fields) > 0 {
		writeFields(w.Name("fields"), o.Fields)
	}
	if d.withTime {
		writeDeviceTime(w, o)
	}
	w.End()
}

// writeDeviceTime writes the member at, which is null for an object that no report gave a time.
func writeDeviceTime(w *resp.Writer, o *collection.Object) {
	if w.Name("at"); o.At == 0 {
		w.Null()
		return
	}
	var room [len(time.RFC3339Nano)]byte
	w.Bulk(timeOf(o.At).AppendFormat(room[:0], time.RFC3339Nano))
}

// writeValue writes an object in a form, named object, point, bounds or hash.
// The last three are null for an object without a position, such as a string.
func writeValue(w *resp.Writer, o *collection.Object, out query.Output) {
	switch g := o.Geometry; out.Form {
	case query.Points:
		if positioned(w.Name("point"), o) {
			writePoint(w, g.Center(), g.Z())
		}
	case query.Bounds:
		if positioned(w.Name("bounds"), o) {
			w.Record()
			writePoint(w.Name("sw"), g.Bounds().Min, 0)
			writePoint(w.Name("ne"), g.Bounds().Max, 0)
			w.End()
		}
	case query.Hashes:
		if positioned(w.Name("hash"), o) {
			var room [maxHashPrecision]byte
			w.Bulk(geo.AppendHash(room[:0], g.Center(), out.Precision))
		}
	default:
		if o.IsText {
			w.Name("object").Bulk(o.Text)
		} else {
			w.Name("object").JSON(g.AppendJSON)
		}
	}
}

// positioned reports whether an object has a position, and writes null if not.
func positioned(w *resp.Writer, o *collection.Object) bool {
	if o.IsText || o.Geometry.Empty() {
		w.Null()
		return false
	}
	return true
}

func writePoint(w *resp.Writer, p geo.Point, z float64) {
	w.Record()
	w.Name("lat").Float(p.Lat)
	w.Name("lon").Float(p.Lon)
	if z != 0 {
		w.Name("z").Float(z)
	}
	w.End()
}

// writeFields writes names and values in turn, or in JSON an object.
func writeFields(w *resp.Writer, fields filter.Fields) {
	w.Pairs()
	for name, value := range fields.All() {
		w.Bulk(name)
		writeFieldValue(w, value)
	}
	w.End()
}

// writeFieldValue writes a value as text, or in JSON with its type.
func writeFieldValue(w *resp.Writer, v filter.Value) {
	if w.Format().JSON {
		w.JSON(v.AppendJSON)
	} else {
		w.Bulk(v.Text())
	}
}

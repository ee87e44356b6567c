package geofile

import (
	"bufio"
	"io"
	"iter"
	"slices"

	"github.com/tidwall/gjson"
)

func writeFeatures(out io.Writer, objects iter.Seq2[*Object, error], opening, between, closing string) error {
	w := bufio.NewWriterSize(out, 64<<10)
	_, _ = w.WriteString(opening) // a bufio.Writer keeps its error
	separator := ""
	for o, err := range objects {
		if err != nil {
			return err
		}
		if _, err := w.Write(appendFeature(append(w.AvailableBuffer(), separator...), o)); err != nil {
			return err
		}
		separator = between
	}
	_, _ = w.WriteString(closing)
	return w.Flush()
}

// appendFeature appends an object as a Feature whose properties are its fields. See ownMember for the rest.
func appendFeature(dst []byte, o *Object) []byte {
	geometry, copied, own := splitObject(o)
	dst = gjson.AppendJSONString(append(dst, `{"type":"Feature","id":`...), o.ID)
	dst = append(append(append(dst, `,"geometry":`...), geometry...), `,"properties":{`...)
	for _, f := range slices.Concat(o.Fields, copied) {
		dst = append(appendName(dst, f.Name), f.JSON...)
	}
	dst = append(dst, '}')
	if !o.At.IsZero() {
		dst = append(append(append(dst, `,"at":"`...), timeText(o.At)...), '"')
	}
	if own != nil || o.ID == "" || o.ID != trimNULs(o.ID) || slices.Contains(o.Fields, Field{"type", `"Circle"`}) {
		dst = append(append(append(appendName(dst, ownMember), '{'), own...), '}')
	}
	return append(dst, '}')
}

// splitObject returns what other programs are shown of an object, and the members of ownMember.
func splitObject(o *Object) (geometry []byte, copied []Field, own []byte) {
	if o.IsText {
		return []byte("null"), nil, gjson.AppendJSONString([]byte(`"string":`), o.Text)
	}
	json := o.Geometry.AppendJSON(nil)
	switch o.Geometry.Type() {
	case "FeatureCollection":
		return appendGeometries(nil, gjson.ParseBytes(json)), nil, append([]byte(`"object":`), json...)
	case "Feature":
		members := o.Geometry.Members()
		own = append([]byte(`"object":{"type":"Feature","geometry":null,`), members[1:]...)
		own = append(own, `,"copied":[`...)
		if properties := gjson.Get(members, "properties"); properties.IsObject() {
			shown := map[string]bool{}
			for _, f := range o.Fields {
				shown[f.Name] = true
			}
			for name, value := range properties.ForEach {
				if !shown[name.Str] {
					shown[name.Str] = true
					copied = append(copied, Field{name.Str, value.Raw})
					own = append(appendComma(own), name.Raw...)
				}
			}
		}
		return []byte(gjson.GetBytes(json, "geometry").Raw), copied, append(own, ']')
	}
	return json, nil, nil
}

// appendGeometries appends GeoJSON as a geometry, without the Features in it.
func appendGeometries(dst []byte, value gjson.Result) []byte {
	switch value.Get("type").Str {
	case "Feature":
		return appendGeometries(dst, value.Get("geometry"))
	case "FeatureCollection":
		dst = append(dst, `{"type":"GeometryCollection","geometries":[`...)
		for _, feature := range value.Get("features").ForEach {
			if geometry := appendGeometries(nil, feature); string(geometry) != "null" {
				dst = append(appendComma(dst), geometry...)
			}
		}
		return append(dst, "]}"...)
	}
	return append(dst, value.Raw...)
}

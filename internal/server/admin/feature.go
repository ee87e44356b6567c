package admin

import (
	"time"

	"github.com/tidwall/gjson"

	"latlng/collection"
)

const (
	geoJSON      = "application/geo+json"
	openFeatures = `{"type":"FeatureCollection","features":[`
)

// separate adds the comma that comes before any element or member but the first.
func separate(text []byte) []byte {
	if last := text[len(text)-1]; last == '[' || last == '{' {
		return text
	}
	return append(text, ',')
}

// appendFeature appends an object as a Feature. Map libraries look only at properties, so those
// hold the object's fields, over any properties that it was stored with.
func appendFeature(dst []byte, o *collection.Object) []byte {
	dst = gjson.AppendJSONString(append(dst, `{"type":"Feature","id":`...), string(o.ID))
	if o.At != 0 {
		dst = append(time.Unix(0, o.At).UTC().AppendFormat(append(dst, `,"at":"`...), time.RFC3339Nano), '"')
	}
	dst = append(dst, `,"geometry":`...)
	var properties gjson.Result
	switch kind := o.Geometry.Type(); {
	case o.IsText:
		dst = gjson.AppendJSONString(append(dst, `null,"text":`...), string(o.Text))
	case kind == "Feature" || kind == "FeatureCollection":
		stored := gjson.ParseBytes(o.Geometry.AppendJSON(nil))
		dst, properties = appendGeometry(dst, stored), stored.Get("properties")
	default:
		dst = o.Geometry.AppendJSON(dst)
	}
	dst = append(dst, `,"properties":{`...)
	if properties.IsObject() {
		for name, value := range properties.ForEach {
			if _, hidden := o.Fields.Get([]byte(name.Str)); !hidden {
				dst = append(append(append(separate(dst), name.Raw...), ':'), value.Raw...)
			}
		}
	}
	for name, value := range o.Fields.All() {
		dst = value.AppendJSON(append(gjson.AppendJSONString(separate(dst), string(name)), ':'))
	}
	return append(dst, "}}"...)
}

// appendGeometry appends what may stand as a Feature's geometry, which Features themselves may not.
func appendGeometry(dst []byte, stored gjson.Result) []byte {
	switch stored.Get("type").Str {
	case "Feature":
		return appendGeometry(dst, stored.Get("geometry"))
	case "FeatureCollection":
		dst = append(dst, `{"type":"GeometryCollection","geometries":[`...)
		for _, feature := range stored.Get("features").ForEach {
			if geometry := appendGeometry(nil, feature); string(geometry) != "null" {
				dst = append(separate(dst), geometry...)
			}
		}
		return append(dst, "]}"...)
	}
	return append(dst, stored.Raw...)
}

package positions

import (
	"bytes"
	"cmp"
	"errors"
	"math"

	"github.com/tidwall/gjson"

	"latlng/internal/command"
	"latlng/internal/engine"
	"latlng/internal/spatial/geo"
)

// ReadObjects reads Features, FeatureCollections, geometries and plain positions, each with its id.
func (b *Batch) ReadObjects(body []byte) error {
	if len(bytes.TrimSpace(body)) == 0 {
		return b.fault("", errors.New("the body is empty"))
	}
	b.Sets = make([]engine.Set, 0, min(bytes.Count(body, []byte("{")), 1024))
	return b.eachObject(body, func(item gjson.Result) error { return b.readItem(item, "", true) })
}

// ReadObject reads one object, which need not repeat its id.
func (b *Batch) ReadObject(body []byte, id string) error {
	err := b.eachObject(body, func(item gjson.Result) error { return b.readItem(item, id, false) })
	if err == nil && len(b.Sets) != 1 {
		return &Fault{Err: errors.New("the body must be one object")}
	}
	return err
}

// An object is an item while it is read.
type object struct {
	engine.Set
	id, at         gjson.Result
	idPath, atPath string
}

func (b *Batch) readItem(item gjson.Result, id string, mayBeMany bool) error {
	members, err := b.split(item)
	if err != nil {
		return err
	}
	o := object{idPath: "id", atPath: "at"}
	switch kind := find(members, "type").Str; {
	case kind == "FeatureCollection" && mayBeMany:
		return b.readFeatures(find(members, "features"))
	case kind == "FeatureCollection":
		return b.fault("type", errors.New("must be one object, not a FeatureCollection"))
	case kind == "Feature":
		err = b.readFeature(&o, members)
	case kind != "" && (find(members, "coordinates").Exists() || find(members, "geometries").Exists()):
		err = b.readGeometry(&o, members)
	default:
		err = b.readPlain(&o, members)
	}
	if err != nil {
		return err
	}
	return b.finish(&o, id)
}

func find(members []member, name string) gjson.Result {
	for i := range members {
		if members[i].name == name {
			return members[i].value
		}
	}
	return gjson.Result{}
}

func (b *Batch) readFeatures(features gjson.Result) error {
	if !features.IsArray() {
		return b.fault("features", errors.New("must be an array"))
	}
	for _, feature := range features.ForEach {
		if !feature.IsObject() {
			return b.fault("", errNotObject)
		}
		if err := b.readItem(feature, "", false); err != nil {
			return err
		}
	}
	return nil
}

// readOther reads a member that says nothing about the position.
func (b *Batch) readOther(o *object, m *member) {
	switch m.name {
	case "id":
		o.id = m.value
	case "at":
		o.at = m.value
	default:
		b.addField(&o.Set, m.name, m.value.Raw)
	}
}

func (b *Batch) readPlain(o *object, members []member) error {
	var lat, lon, z *member
	for i := range members {
		switch m := &members[i]; m.name {
		case "lat":
			lat = m
		case "lon":
			lon = m
		case "z":
			z = m
		default:
			b.readOther(o, m)
		}
	}
	if err := cmp.Or(b.needNumber("lat", lat), b.needNumber("lon", lon)); err != nil {
		return err
	}
	p, err := b.point(lat.value.Num, lon.value.Num, "lat", "lon")
	if o.Geometry = geo.FromPoint(p); err != nil || z == nil || z.value.Type == gjson.Null {
		return err
	}
	o.Geometry = geo.FromPointZ(p, z.value.Num)
	return b.needNumber("z", z)
}

func (b *Batch) needNumber(name string, m *member) error {
	if m == nil {
		return b.fault(name, errMissing)
	}
	if m.value.Type != gjson.Number || math.IsInf(m.value.Num, 0) {
		return b.fault(name, errNotNumber)
	}
	return nil
}

func (b *Batch) readGeometry(o *object, members []member) error {
	text, content := []byte("{"), ""
	for i := range members {
		switch m := &members[i]; m.name {
		case "coordinates", "geometries":
			content = m.name
			fallthrough
		case "type":
			text = append(append(append(gjson.AppendJSONString(text, m.name), ':'), m.value.Raw...), ',')
		case "bbox", "crs":
		default:
			b.readOther(o, m)
		}
	}
	text[len(text)-1] = '}'
	return b.parseGeometry(o, content, textOf(text))
}

func (b *Batch) parseGeometry(o *object, member, text string) (err error) {
	if o.Geometry, err = geo.Parse(bytesOf(text)); err != nil {
		return b.fault(member, geo.Explain(err))
	}
	return nil
}

// readFeature takes back what GET gives, a string or a circle included.
func (b *Batch) readFeature(o *object, members []member) error {
	geometry, properties, text := find(members, "geometry"), find(members, "properties"), find(members, "text")
	o.IsText = geometry.Type == gjson.Null && text.Type == gjson.String
	for i := range members {
		switch m := &members[i]; m.name {
		case "type", "geometry", "properties", "bbox", "crs", "distance_m":
		default:
			if m.name != "text" || !o.IsText {
				b.readOther(o, m)
			}
		}
	}
	switch {
	case properties.IsObject():
		if err := b.readProperties(o, properties); err != nil {
			return err
		}
	case properties.Type != gjson.Null && properties.Raw != "[]": // PHP writes an empty object so
		return b.fault("properties", errNotObject)
	}
	switch {
	case o.IsText:
		o.Text = bytesOf(text.Str)
		return nil
	case geometry.Type == gjson.Null:
		return b.fault("geometry", errMissing)
	case properties.Get("type").Str == "Circle" && properties.Get("radius").Exists():
		circle := properties.Get("{type,radius,radius_units}").Raw
		return b.parseGeometry(o, "geometry", `{"type":"Feature","geometry":`+geometry.Raw+`,"properties":`+circle+"}")
	}
	return b.parseGeometry(o, "geometry", geometry.Raw)
}

// readProperties finds the id and the time there, if the Feature itself has none.
func (b *Batch) readProperties(o *object, properties gjson.Result) error {
	members, err := b.split(properties)
	for _, m := range members {
		switch {
		case m.name == "id" && o.id.Type == gjson.Null:
			o.id, o.idPath = m.value, "properties.id"
		case m.name == "at" && o.at.Type == gjson.Null:
			o.at, o.atPath = m.value, "properties.at"
		default:
			b.addField(&o.Set, m.name, m.value.Raw)
		}
	}
	return err
}

// finish checks the id and the time. pathID is the id that the URL gives, if any.
func (b *Batch) finish(o *object, pathID string) (err error) {
	id, ok := word(o.id)
	switch {
	case !ok && o.id.Type != gjson.Null:
		return b.fault(o.idPath, errNotWord)
	case id == "" && pathID == "":
		return b.fault(o.idPath, errMissing)
	case id != "" && pathID != "" && id != pathID:
		return b.fault(o.idPath, errors.New("is not the id in the path"))
	}
	o.ID = bytesOf(cmp.Or(id, pathID))
	if o.at.Type != gjson.Null {
		at, ok := word(o.at)
		if !ok {
			return b.fault(o.atPath, errNotWord)
		}
		if o.At, err = command.ParseDeviceTime(bytesOf(at)); err != nil {
			return b.fault(o.atPath, err)
		}
	}
	return b.add(&o.Set)
}

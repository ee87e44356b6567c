package geofile

import (
	"errors"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// ownMember is where an exported Feature keeps what a geometry and properties cannot say:
//
//	"string"  the object is this string
//	"object"  the object is this FeatureCollection, or this Feature with the geometry put back
//	"copied"  these properties are the stored Feature's own, shown to other programs, and no fields
//
// Even when empty, it says that the id and the properties are to be taken as they are.
const ownMember = "latlng"

const unlocated = `{"type":"Feature","geometry":null}`

const emptyGeometry = "an empty geometry is stored, but no search by place finds it"

// feature is a GeoJSON Feature, or a bare geometry taken as one.
type feature struct {
	id, properties, crs, own gjson.Result
	geometry                 string
	foreign                  []Field
}

func (r *reader) splitFeature(value gjson.Result, bare bool) (f feature) {
	geometry := []byte{'{'}
	for name, member := range value.ForEach {
		switch name := name.Str; {
		case name == "type" || bare && (name == "coordinates" || name == "geometries"):
			geometry = append(appendName(geometry, name), member.Raw...)
		case name == "geometry":
			f.geometry = member.Raw
		case name == "id":
			f.id = member
		case name == "properties":
			f.properties = member
		case name == "crs":
			f.crs = member
		case name == ownMember && member.IsObject():
			f.own = member
		case name == "at" && r.At == "" && r.takeDeviceTime(member.Str):
		case name == "bbox":
			r.noteOnStoring("a bbox is left out, since the server works out bounds", "")
		default:
			f.foreign = append(f.foreign, Field{name, member.Raw})
		}
	}
	if bare {
		f.geometry = string(append(geometry, '}'))
	}
	return f
}

// takeDeviceTime reports whether the text is a time as exports and the HTTP API write it. Any other member "at" is a field.
func (r *reader) takeDeviceTime(text string) bool {
	at, err := time.Parse(time.RFC3339, text)
	if err != nil || at.Unix() <= 0 {
		return false
	}
	r.row.At = at
	return true
}

func (r *reader) parseFeature(value gjson.Result) error {
	if !value.IsObject() {
		return errors.New("not a GeoJSON object")
	}
	bare := value.Get("type").Str != "Feature"
	if bare && !isGeoJSON(value) {
		return r.parseRecord(value)
	} else if r.namesColumns() {
		return ask("%s, and this is GeoJSON", columnFlagsRule)
	}
	r.row.source = value.Raw
	f := r.splitFeature(value, bare)
	if err := r.checkCRSMember(f.crs); err != nil {
		return err
	}
	properties, err := f.fields()
	if err != nil {
		return err
	}
	if err := r.featureValue(&f); err != nil {
		return err
	}
	hasID := f.id.Type == gjson.Number || f.id.Type == gjson.String && (f.id.Str != "" || f.own.Exists())
	if hasID && r.ID == "" && !r.idsAreGiven() {
		if r.row.ID = idText(f.id.Raw); !f.own.Exists() {
			r.row.ID = trimNULs(r.row.ID)
		}
		return r.addProperties(properties)
	}
	if f.id.Type != gjson.Null {
		properties = append(properties, Field{"id", f.id.Raw})
	}
	if properties, err = r.takeID(properties); err != nil {
		return err
	}
	return r.addProperties(properties)
}

// fields returns the properties and the foreign members.
func (f *feature) fields() ([]Field, error) {
	if !f.properties.IsObject() {
		// PHP writes an empty object as [].
		if len(f.properties.Array()) > 0 {
			return nil, errors.New("properties is not an object")
		}
		return f.foreign, nil
	}
	copied := map[string]string{}
	if names := f.own.Get("copied").Array(); len(names) > 0 {
		stored := f.own.Get("object.properties").Map()
		for _, name := range names {
			copied[name.Str] = stored[name.Str].Raw
		}
	}
	fields := make([]Field, 0, 8)
	for name, value := range f.properties.ForEach {
		// A copy that was edited since becomes a field, so that the edit is not lost.
		if stored, ok := copied[name.Str]; !ok || stored != value.Get("@ugly").Raw {
			fields = append(fields, Field{name.Str, value.Raw})
		}
	}
	return append(fields, f.foreign...), nil
}

// featureValue sets the row's geometry or string.
func (r *reader) featureValue(f *feature) (err error) {
	json := f.geometry
	switch text, stored := f.own.Get("string"), f.own.Get("object"); {
	case json == "":
		return errors.New("missing geometry")
	case text.Exists():
		r.row.IsText, r.row.Text = true, text.String()
		return nil
	case stored.Get("type").Str == "Feature":
		json, err = sjson.SetRaw(stored.Raw, "geometry", json)
	case stored.Exists():
		json = stored.Raw
	case json == "null":
		r.noteOnStoring("a Feature with a null geometry is stored, but no search by place finds it", "")
		json = unlocated
	case !f.own.Exists() && f.isCircle():
		json = `{"type":"Feature","geometry":` + json + `,"properties":` + f.properties.Get("{type,radius,radius_units}").Raw + "}"
	}
	if err == nil {
		r.row.Geometry, err = r.shape(json)
	}
	if err == nil && r.row.Geometry.Empty() && json != unlocated && !f.own.Exists() {
		r.noteOnStoring(emptyGeometry, "")
	}
	return err
}

func (f *feature) isCircle() bool {
	return f.properties.Get("type").Str == "Circle" && f.properties.Get("radius").Exists() && gjson.Get(f.geometry, "type").Str == "Point"
}

package geofile

import (
	"io"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// A Feature is a row as GeoJSON in WGS 84.
type Feature struct {
	ID   string
	Line int
	JSON []byte // a Feature or, if that is what the file has, a geometry

	Alone bool // it was GeoJSON already, and in no collection
}

// ReadFeatures reads a whole file as [Read] does, for a caller that needs GeoJSON and no fields.
// It fails at the first bad row. What is GeoJSON already keeps its members as they are.
func ReadFeatures(file io.Reader, o Options) (features []Feature, notes []Note, err error) {
	o.features = true
	notes, err = Read(file, o, func(row *Row) (err error) {
		if row.Err != nil {
			return AtLine(row.Line, row.Err)
		}
		geometry, _, _ := splitObject(&row.Object)
		var json []byte
		switch kind := gjson.Get(row.source, "type").Str; kind {
		case "":
			json = appendFeature(nil, &row.Object)
		case "Feature":
			json, err = sjson.SetRawBytes([]byte(row.source), "geometry", geometry)
		default:
			content := "coordinates"
			if kind == "GeometryCollection" {
				content = "geometries"
			}
			json, err = sjson.SetRawBytes([]byte(row.source), content, []byte(gjson.GetBytes(geometry, content).Raw))
		}
		features = append(features, Feature{row.ID, row.Line, json, row.source != "" && !row.listed})
		return err
	})
	return features, notes, err
}

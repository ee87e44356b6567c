// Package fencefile makes the areas of fences from the Features of a file.
package fencefile

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"

	"latlng/internal/cli/geofile"
	"latlng/internal/lang/query"
	"latlng/internal/spatial/geo"
)

// A File is what [geofile.ReadFeatures] returns.
type File []geofile.Feature

// Area is the whole file as one area.
func (f File) Area() ([]byte, error) {
	var features [][]byte
	for _, feature := range f {
		features = append(features, feature.JSON)
	}
	text := collection(features)
	if len(f) == 1 && f[0].Alone {
		text = f[0].JSON
	}
	g, err := geo.Parse(text)
	if err != nil {
		return nil, geo.Explain(err)
	}
	if g.Empty() {
		return nil, errors.New("it has no geometry")
	}
	return g.AppendJSON(nil), nil
}

// Zones is each Feature as a zone, named by its id. idFlag is the flag that chooses other ids.
func (f File) Zones(idFlag string) ([]query.Zone, error) {
	if len(f) == 0 {
		return nil, errors.New("it has no Feature")
	}
	zones, positions := make([]query.Zone, len(f)), map[string]int{}
	for i, feature := range f {
		var err error
		if earlier, repeated := positions[feature.ID]; repeated {
			err = fmt.Errorf("feature %d is named %q too; choose another property with %s, or give --row-ids", earlier+1, feature.ID, idFlag)
		} else {
			zones[i], err = query.ParseZone(feature.ID, feature.JSON)
		}
		if err != nil {
			return nil, geofile.AtLine(feature.Line, fmt.Errorf("feature %d: %w", i+1, err))
		}
		positions[feature.ID] = i
	}
	return zones, nil
}

// Flat counts the geometries that have no area.
func (f File) Flat() (points, lines int) {
	var count func(value gjson.Result)
	count = func(value gjson.Result) {
		switch value.Get("type").Str {
		case "Point", "MultiPoint":
			points++
		case "LineString", "MultiLineString":
			lines++
		case "GeometryCollection":
			for _, part := range value.Get("geometries").ForEach {
				count(part)
			}
		case "Feature":
			if value.Get("properties.type").Str != "Circle" {
				count(value.Get("geometry"))
			}
		}
	}
	for _, feature := range f {
		count(gjson.ParseBytes(feature.JSON))
	}
	return points, lines
}

// Collection writes zones as a FeatureCollection.
func Collection(zones []query.Zone) []byte {
	features := make([][]byte, len(zones))
	for i, zone := range zones {
		features[i] = zone.Geometry.AppendJSON(nil)
	}
	return collection(features)
}

func collection(features [][]byte) []byte {
	return fmt.Appendf(nil, `{"type":"FeatureCollection","features":[%s]}`, bytes.Join(features, []byte(",")))
}

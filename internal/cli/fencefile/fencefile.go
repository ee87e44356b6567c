// Package fencefile reads the areas of fences from GeoJSON files.
package fencefile

import (
	"errors"
	"fmt"

	"github.com/tidwall/gjson"

	"latlng/internal/lang/query"
	"latlng/internal/spatial/geo"
)

// A File is valid JSON in UTF-8, as geofile.ReadWhole returns it.
type File []byte

// Area is the whole file as one area.
func (f File) Area() ([]byte, error) {
	g, err := geo.Parse(f)
	if err != nil {
		return nil, geo.Explain(err)
	}
	if g.Empty() {
		return nil, errors.New("it has no geometry")
	}
	return g.AppendJSON(nil), nil
}

// Zones is each Feature as a zone, named by the given property or, if that is empty, as ZONES names them.
func (f File) Zones(property string) ([]query.Zone, error) {
	document := gjson.ParseBytes(f)
	features := document.Get("features").Array()
	if document.Get("type").Str == "Feature" {
		features = []gjson.Result{document}
	}
	if len(features) == 0 {
		return nil, errors.New("it has no Feature")
	}
	zones, positions := make([]query.Zone, len(features)), map[string]int{}
	for i, feature := range features {
		name, err := nameOf(feature, property)
		if earlier, repeated := positions[name]; repeated {
			err = fmt.Errorf("feature %d is named %q too; choose another property with --name-from", earlier+1, name)
		}
		if err == nil {
			zones[i], err = query.ParseZone(name, []byte(feature.Raw))
		}
		if err != nil {
			return nil, fmt.Errorf("feature %d: %w", i+1, err)
		}
		positions[name] = i
	}
	return zones, nil
}

func nameOf(feature gjson.Result, property string) (string, error) {
	paths := []string{"id", "properties.id", "properties.name"}
	if property != "" {
		paths = []string{"properties." + gjson.Escape(property)}
	}
	for _, path := range paths {
		switch found := feature.Get(path); {
		case found.Type == gjson.Number:
			return found.Raw, nil
		case found.Str != "":
			return found.Str, nil
		}
	}
	return "", fmt.Errorf("it has no name; choose one of its properties %s with --name-from", feature.Get("properties.@keys").Raw)
}

// Collection writes zones as a FeatureCollection.
func Collection(zones []query.Zone) []byte {
	text := []byte(`{"type":"FeatureCollection","features":[`)
	for i, zone := range zones {
		if i > 0 {
			text = append(text, ',')
		}
		text = zone.Geometry.AppendJSON(text)
	}
	return append(text, "]}"...)
}

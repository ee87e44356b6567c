package query

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"latlng/internal/spatial/geo"
)

// Zone is one named area of a fence.
type Zone struct {
	Name     string
	Geometry geo.Geometry // the Feature, with its properties
	Buffer   float64      // in a listing, the metres by which its fence grows it
}

// ParseZone reads a geometry or a Feature, as SETZONE gives it. The result is a
// Feature whose id is the name, so that a fence's zones can be given to ZONES again.
func ParseZone(name string, geojson []byte) (Zone, error) {
	if name == "" || !utf8.ValidString(name) {
		return Zone{}, errors.New("a zone needs a name, in UTF-8")
	}
	g, err := geo.Parse(geojson)
	if err != nil {
		return Zone{}, geo.Explain(err)
	}
	feature := g.AppendJSON(nil)
	switch g.Type() {
	case "Feature":
	case "FeatureCollection":
		return Zone{}, errors.New("a zone is one Feature or geometry, not a FeatureCollection")
	default:
		feature = fmt.Appendf(nil, `{"type":"Feature","geometry":%s}`, feature)
	}
	if feature, err = sjson.SetBytes(feature, "id", name); err != nil {
		return Zone{}, err
	}
	return newZone(name, feature)
}

func newZone(name string, feature []byte) (Zone, error) {
	g, err := geo.Parse(feature)
	if err == nil && g.Empty() {
		err = errors.New("the zone has no geometry")
	}
	return Zone{Name: name, Geometry: g}, geo.Explain(err)
}

func parseZones(text []byte, buffer Buffer) ([]Zone, error) {
	if !json.Valid(text) {
		return nil, errors.New("ZONES takes a FeatureCollection, and this is " + geo.DescribeBadJSON(text))
	}
	document := gjson.ParseBytes(text)
	features := document.Get("features")
	if document.Get("type").Str != "FeatureCollection" || !features.IsArray() {
		return nil, errors.New("ZONES takes a FeatureCollection")
	}
	var zones []Zone
	positions := map[string]int{}
	for _, feature := range features.ForEach {
		zone, err := featureZone(feature)
		if earlier, repeated := positions[zone.Name]; repeated && err == nil {
			err = fmt.Errorf("the name '%.128s' is repeated from features[%d]", zone.Name, earlier)
		}
		if err == nil {
			err = buffer.Check(zone)
		}
		if err != nil {
			return nil, fmt.Errorf("ZONES features[%d]: %w", len(zones), err)
		}
		positions[zone.Name] = len(zones)
		zones = append(zones, zone)
	}
	return zones, nil
}

func featureZone(feature gjson.Result) (Zone, error) {
	if feature.Get("type").Str != "Feature" {
		return Zone{}, errors.New("not a Feature")
	}
	for _, path := range []string{"id", "properties.id", "properties.name"} {
		found := feature.Get(path)
		name := found.Str
		if found.Type == gjson.Number {
			name = found.Raw
		}
		if name != "" {
			// A substring would keep the whole document alive.
			return newZone(strings.Clone(name), []byte(feature.Raw))
		}
	}
	return Zone{}, errors.New("the name is missing: give the Feature an id, properties.id or properties.name")
}

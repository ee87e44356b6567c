// Package fencefile reads the areas of fences from GeoJSON files.
package fencefile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"latlng/internal/geo"
	"latlng/internal/query"
)

// A File is a JSON document in UTF-8.
type File struct{ text []byte }

// Read takes UTF-8 or, after a byte-order mark, UTF-16.
func Read(r io.Reader) (File, error) {
	text, err := io.ReadAll(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return File{}, err
	}
	if !utf8.Valid(text) {
		return File{}, errors.New("it is not UTF-8; save it again in that encoding")
	}
	err = json.Unmarshal(text, new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + bytes.Count(text[:max(0, syntax.Offset-1)], []byte("\n"))
		return File{}, fmt.Errorf("line %d is not JSON: %w", line, err)
	}
	return File{text}, err
}

// Area is the whole file as one area.
func (f File) Area() ([]byte, error) {
	g, err := geo.Parse(f.text)
	if err != nil {
		return nil, err
	}
	if g.Empty() {
		return nil, errors.New("it has no geometry")
	}
	return g.AppendJSON(nil), nil
}

// Zones is each Feature as a zone, named by the given property or, if that is empty, as ZONES names them.
func (f File) Zones(property string) ([]query.Zone, error) {
	document := gjson.ParseBytes(f.text)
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

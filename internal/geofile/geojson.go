package geofile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/tidwall/gjson"

	"latlng/internal/geo"
)

// document reads JSON a feature at a time, however large its collections are.
type document struct {
	*reader
	decoder *json.Decoder
	lineAt  func(offset int64) int
	value   json.RawMessage
}

func (r *reader) readGeoJSON() error { return r.readDocument(r.text, r.text.lineAt) }

// readDocument reads any number of FeatureCollections, Features, geometries and arrays of Features.
func (r *reader) readDocument(source io.Reader, lineAt func(offset int64) int) error {
	d := document{reader: r, decoder: json.NewDecoder(source), lineAt: lineAt}
	for {
		token, err := d.decoder.Token()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
		case token == json.Delim('{'):
			err = d.object()
		case token == json.Delim('['):
			err = d.features()
		default:
			err = fmt.Errorf("line %d: not a GeoJSON object", d.line())
		}
		if err != nil {
			return d.explain(err)
		}
	}
}

func (d *document) line() int { return d.lineAt(d.decoder.InputOffset()) }

func (d *document) explain(err error) error {
	if _, invalid := errors.AsType[*json.SyntaxError](err); invalid {
		d.decoder.More() // passes over spaces, to the value at fault
		return fmt.Errorf("line %d: invalid JSON in the value that starts here: %w", d.line(), err)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("line %d: the file ends in the middle of its JSON", d.line())
	}
	return err
}

// object reads the rest of a top-level object. Its members may come in any
// order, so they are kept until it is known not to be a collection.
func (d *document) object() error {
	line, collection, members := d.line(), false, []byte{'{'}
	for d.decoder.More() {
		token, err := d.decoder.Token()
		if err != nil {
			return err
		}
		name, _ := token.(string)
		if name == "features" {
			collection = true
			err = d.featuresMember()
		} else if err = d.decoder.Decode(&d.value); err == nil {
			members = append(appendName(members, name), d.value...)
			if name == "crs" {
				err = d.crsMember()
			}
		}
		if err != nil {
			return err
		}
	}
	if _, err := d.decoder.Token(); err != nil {
		return err
	}
	members = append(members, '}')
	if !collection {
		return d.feature(line, string(members))
	}
	for name := range gjson.ParseBytes(members).ForEach {
		if name.Str != "type" && name.Str != "crs" {
			d.noteAt(line, "a member of the FeatureCollection itself is left out", name.Str)
		}
	}
	return nil
}

func (d *document) crsMember() error {
	if err := d.checkCRSMember(gjson.ParseBytes(d.value)); err != nil {
		return fmt.Errorf("line %d: %w", d.line(), err)
	}
	return nil
}

func (d *document) featuresMember() error {
	if token, err := d.decoder.Token(); err != nil {
		return err
	} else if token != json.Delim('[') {
		return fmt.Errorf("line %d: features is not an array", d.line())
	}
	return d.features()
}

// features reads the rest of an array.
func (d *document) features() error {
	for d.decoder.More() {
		if err := d.decoder.Decode(&d.value); err != nil {
			return err
		}
		line := d.lineAt(d.decoder.InputOffset() - int64(len(d.value)))
		if err := d.feature(line, string(d.value)); err != nil {
			return err
		}
	}
	_, err := d.decoder.Token()
	return err
}

// feature reads valid JSON as one row.
func (r *reader) feature(line int, json string) error {
	r.begin(line)
	if err := geo.CheckDepth([]byte(json)); err != nil {
		return r.finish(err)
	}
	return r.finish(r.parseFeature(gjson.Parse(json)))
}

// appendComma ends the item before, if an open object or array has one.
func appendComma(dst []byte) []byte {
	if last := dst[len(dst)-1]; last == '{' || last == '[' {
		return dst
	}
	return append(dst, ',')
}

// appendName starts a member of an open object.
func appendName(dst []byte, name string) []byte {
	return append(gjson.AppendJSONString(appendComma(dst), name), ':')
}

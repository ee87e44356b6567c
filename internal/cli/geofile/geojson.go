package geofile

import (
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"latlng/internal/spatial/geo"
)

// lenient takes the JSON that the server takes: with repeated names, and half a surrogate pair.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// document reads JSON a feature at a time, however large its collections are.
type document struct {
	*reader
	decoder *jsontext.Decoder
	lineAt  func(offset int64) int
}

func (r *reader) readGeoJSON() error { return r.readDocument(r.text, r.text.lineAt) }

// readDocument reads any number of FeatureCollections, Features, geometries and arrays of Features.
func (r *reader) readDocument(source io.Reader, lineAt func(offset int64) int) error {
	d := document{reader: r, decoder: jsontext.NewDecoder(source, lenient), lineAt: lineAt}
	for {
		token, err := d.decoder.ReadToken()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
		case token.Kind() == jsontext.KindBeginObject:
			err = d.object()
		case token.Kind() == jsontext.KindBeginArray:
			err = d.items()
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
	syntax, invalid := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("line %d: the file ends in the middle of its JSON", d.line())
	case invalid:
		return fmt.Errorf("line %d: invalid JSON: %w", d.lineAt(syntax.ByteOffset), syntax.Err)
	case errors.Is(err, d.text.fault):
		return d.text.fault // without the decoder's words around it
	}
	return err
}

// object reads the rest of a top-level object. Its members may come in any
// order, so they are kept until it is known not to be a collection.
func (d *document) object() error {
	line, collection, members := d.line(), false, []byte{'{'}
	for {
		token, err := d.decoder.ReadToken()
		if err != nil {
			return err
		}
		if token.Kind() == jsontext.KindEndObject {
			break
		}
		if name := token.String(); name == "features" {
			collection = true
			err = d.featuresMember()
		} else {
			members, err = d.appendMember(members, name)
		}
		if err != nil {
			return err
		}
	}
	members = append(members, '}')
	if !collection {
		return d.topLevel(line, string(members))
	}
	for name := range gjson.ParseBytes(members).ForEach {
		if name.Str != "type" && name.Str != "crs" && !d.features {
			d.noteAt(line, "a member of the FeatureCollection itself is left out", name.Str)
		}
	}
	return nil
}

// appendMember reads the value of a member. A crs is checked at once, so that no feature after it is stored.
func (d *document) appendMember(members []byte, name string) ([]byte, error) {
	value, err := d.decoder.ReadValue()
	if err != nil {
		return nil, err
	}
	if name == "crs" {
		if err := d.checkCRSMember(gjson.ParseBytes(value)); err != nil {
			return nil, fmt.Errorf("line %d: %w", d.line(), err)
		}
	}
	return append(appendName(members, name), value...), nil
}

func (d *document) featuresMember() error {
	if token, err := d.decoder.ReadToken(); err != nil {
		return err
	} else if token.Kind() != jsontext.KindBeginArray {
		return fmt.Errorf("line %d: features is not an array", d.line())
	}
	return d.items()
}

// items reads the rest of an array.
func (d *document) items() error {
	for n := 1; d.decoder.PeekKind() != jsontext.KindEndArray; n++ {
		value, err := d.decoder.ReadValue()
		if err != nil {
			return err
		}
		line := d.lineAt(d.decoder.InputOffset() - int64(len(value)))
		if err := d.item(line, n, string(value)); err != nil {
			return err
		}
	}
	_, err := d.decoder.ReadToken()
	return err
}

// item reads the nth of a list. A bad one is also numbered, since a whole file may be one line.
func (r *reader) item(line, n int, json string) error {
	err := r.feature(line, json)
	if r.row.listed = true; err != nil {
		err = fmt.Errorf("feature %d: %w", n, err)
	}
	return r.finish(err)
}

// topLevel reads an object that is no FeatureCollection: one row, or a wrapper around a list of them.
func (r *reader) topLevel(line int, json string) error {
	if r.rows > 0 || geo.CheckDepth([]byte(json)) != nil {
		return r.finish(r.feature(line, json))
	}
	name, records := r.wrappedRecords(gjson.Parse(json))
	if name == "" {
		return r.finish(r.feature(line, json))
	}
	r.noteAt(line, "the rows are the items of one member, and the others are left out", name)
	for i, record := range records.Array() {
		if err := r.item(line, i+1, record.Raw); err != nil {
			return err
		}
	}
	return nil
}

// feature begins a row with valid JSON, and returns why it is bad, if it is.
func (r *reader) feature(line int, json string) error {
	r.begin(line)
	if err := geo.CheckDepth([]byte(json)); err != nil {
		return err
	}
	return r.parseFeature(gjson.Parse(json))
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

package command

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"latlng/collection"
	"latlng/internal/access"
	"latlng/internal/engine"
	"latlng/internal/lang/args"
	"latlng/internal/lang/filter"
	"latlng/internal/spatial/geo"
)

func init() {
	register(spec{
		name: "JGET", arity: -3, keys: 1, role: access.Read, mode: modeRead, group: groupObjects,
		syntax: "key id [path [RAW]]", summary: "Return part of a JSON string or of a geometry's GeoJSON, or nil.",
		notes: "A path is dotted: `name.first`, `tags.0`, `tags.#` for a length, `stops.#(id==7).name` for a query. RAW keeps a string's quotes. " +
			"A path has at most 1,024 bytes and 32 parts. Apart from `@this`, `@keys`, `@values`, `@reverse` and `@flatten`, no part starts with `@`, `[`, `{` or `!` unless a backslash escapes it.",
		parse: parseGetJSON,
	}, spec{
		name: "JSET", arity: -5, keys: 1, role: access.Write, mode: modeWrite, flags: flagGrows, group: groupObjects,
		syntax: "key id path value [RAW | STR]", summary: "Set part of a JSON string, creating it if need be, or of a geometry's GeoJSON.",
		notes: "Numbers, `true`, `false` and `null` go in bare and anything else as a string; RAW takes any JSON, and STR makes a string. " +
			"`tags.-1` appends. The path names one place, so `|`, `#`, `@`, `*` and `?` need a backslash. " +
			"The object keeps its fields and expiry, and cannot outgrow `max_request_size`.",
		parse: parseSetJSON,
	}, spec{
		name: "JDEL", arity: 4, keys: 1, role: access.Write, mode: modeWrite, group: groupObjects,
		syntax: "key id path", summary: "Delete part of a JSON string or of a geometry's GeoJSON.",
		notes: "The reply is 0 if there was no such part, else 1 for a string and OK for a geometry.",
		parse: parseDeleteJSON,
	})
}

// maxPadding bounds, in bytes, the nulls that pad an array up to an index past its end.
const maxPadding = 512 << 10

var errPathNotFound = errors.New("path not found")

// path reads a JSON path. One that is to be written must name a single place.
func (p *parser) path(written bool) string {
	word := p.Next()
	path := string(word)
	switch err := filter.CheckPath(path); {
	case err != nil:
		p.Fail(args.InvalidBecause(word, err.Error()))
	case written && path == "":
		p.Fail(errors.New("path cannot be empty"))
	case written && strings.ContainsAny(filter.PathSyntax(path), "|#@*?"):
		p.Fail(args.InvalidBecause(word, `a path must name one place; put \ before | # @ * or ?`))
	}
	return path
}

// copyValue returns an object's value in a form that outlasts the lock.
func copyValue(o *collection.Object) engine.Value {
	return engine.Value{Geometry: o.Geometry, IsText: o.IsText, Text: bytes.Clone(o.Text)}
}

func documentOf(v engine.Value) string {
	if v.IsText {
		return string(v.Text)
	}
	return string(v.Geometry.AppendJSON(nil))
}

// largeDocument is the size of a string that takes about a millisecond to edit.
const largeDocument = 256 << 10

// A documentEdit changes an object's JSON. It does so without the lock if the object is large, and
// keeps the result for as long as the object stays the same.
type documentEdit struct {
	change func(document string) (string, error)

	done     bool
	from, to engine.Value
	err      error
}

// apply is the edit of a Tx.Replace. A missing object counts as an empty string.
func (e *documentEdit) apply(tx *engine.Tx, o *collection.Object) (engine.Value, error) {
	if o == nil {
		o = &collection.Object{IsText: true}
	}
	if e.done && e.from.IsText == o.IsText && e.from.Geometry == o.Geometry && bytes.Equal(e.from.Text, o.Text) {
		return e.to, e.err
	}
	e.from, e.done = copyValue(o), false
	if len(o.Text) > largeDocument || o.Geometry.Large() {
		if delay := tx.Later(e.compute); delay != nil {
			return engine.Value{}, delay
		}
	}
	e.compute()
	return e.to, e.err
}

func (e *documentEdit) compute() {
	var document string
	switch document, e.err = e.change(documentOf(e.from)); {
	case e.err != nil:
	case e.from.IsText:
		e.to = engine.Value{IsText: true, Text: []byte(document)}
	default:
		e.to = engine.Value{}
		e.to.Geometry, e.err = geo.Parse([]byte(document))
	}
	e.done = true
}

func parseGetJSON(p *parser) command {
	key, id, whole := p.Next(), p.Next(), !p.More()
	var path string
	if !whole {
		path = p.path(false)
	}
	raw := p.Keyword("RAW")
	if !raw && p.Len() == 1 {
		p.Reject()
	}
	return runFunc(func(x *call) error {
		o, err := x.find(key, id)
		if err != nil {
			return x.orNull(err)
		}
		value := copyValue(o)
		if x.alone {
			x.unlock()
		}
		document := documentOf(value)
		if whole {
			x.reply.Name("value").String(document)
			return nil
		}
		switch found := gjson.Get(document, path); {
		case !found.Exists():
			x.reply.Null()
		case raw:
			x.reply.Name("value").String(found.Raw)
		default:
			x.reply.Name("value").String(found.String())
		}
		return nil
	})
}

func parseSetJSON(p *parser) command {
	key, id, path := p.Next(), p.Next(), p.path(true)
	value, limit := p.jsonValue(), p.service.settings.Current().MaxRequestSize
	edit := &documentEdit{change: func(old string) (string, error) { return setPath(old, path, value, limit) }}
	return runFunc(func(x *call) error {
		if err := x.allow(key); err != nil {
			return err
		}
		return x.tx.Replace(key, id, func(o *collection.Object) (engine.Value, error) { return edit.apply(x.tx, o) })
	})
}

func setPath(old, path, value string, limit int) (string, error) {
	switch document, err := sjson.SetRaw(old, path, value); {
	case err != nil:
		return "", err
	case len(document)-len(old) > len(value)+maxPadding:
		return "", args.InvalidBecause([]byte(path), "its indexes are too far past the ends of their arrays")
	case len(document) > limit:
		return "", fmt.Errorf("the object would be larger than the limit of %d bytes", limit)
	default:
		return document, nil
	}
}

// jsonValue reads JSET's value and option, and returns the value as JSON.
func (p *parser) jsonValue() string {
	value := p.Next()
	var bare bool
	switch {
	case !p.More():
		bare = len(value) > 0 && !strings.ContainsRune(`"{[`, rune(value[0])) &&
			!bytes.ContainsAny(value, " \t\r\n") && gjson.ValidBytes(value)
	case p.either("RAW", "STR"):
		bare = true
		if err := geo.CheckDepth(value); err != nil {
			p.Fail(err)
		} else if !gjson.ValidBytes(value) {
			p.Fail(args.InvalidBecause(value, "not JSON"))
		}
	}
	if bare {
		return string(value)
	}
	return string(gjson.AppendJSONString(nil, string(value)))
}

func parseDeleteJSON(p *parser) command {
	key, id, path := p.Next(), p.Next(), p.path(true)
	edit := &documentEdit{change: func(old string) (string, error) {
		document, err := sjson.Delete(old, path)
		if err == nil && document == old {
			err = errPathNotFound
		}
		return document, err
	}}
	return runFunc(func(x *call) error {
		_, err := x.find(key, id)
		if err == nil {
			err = x.tx.Replace(key, id, func(o *collection.Object) (engine.Value, error) {
				if o == nil { // its deadline has just passed
					return engine.Value{}, errPathNotFound
				}
				return edit.apply(x.tx, o)
			})
		}
		switch {
		case errors.Is(err, engine.ErrIDNotFound), errors.Is(err, errPathNotFound):
			x.reply.Miss(errPathNotFound).Int(0)
			return nil
		case err == nil && edit.to.IsText:
			x.reply.Int(1)
		}
		return x.orElse(err, 0)
	})
}

// Package positions reads what applications and phones send over HTTP, and turns it into writes.
//
// It does no I/O. What it returns may point into the body, which must then not change.
package positions

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unsafe"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"latlng/internal/command"
	"latlng/internal/engine"
	"latlng/internal/lang/filter"
	"latlng/internal/spatial/geo"
)

// MaxItems bounds a request, since all of it is stored under one hold of the engine's lock.
const MaxItems = 100_000

// ErrTooMany refuses a request that has more items or members than it may.
var ErrTooMany = errors.New("the request is too large")

// A Fault is what is wrong with one item of a request.
type Fault struct {
	Index  int    // of the item, from 0
	Member string // a dotted path in the item; empty if no one member is at fault
	Err    error
}

func (f *Fault) Error() string {
	if f.Member == "" {
		return fmt.Sprintf("item %d: %v", f.Index, f.Err)
	}
	return fmt.Sprintf("item %d: %s: %v", f.Index, f.Member, f.Err)
}

var (
	errMissing   = errors.New("is missing")
	errNotNumber = errors.New("must be a number")
	errNotObject = errors.New("must be a JSON object")
	errNotWord   = errors.New("must be a string or a number")
)

// A Batch gathers the writes of one request. Set MaxMembers, and call one of its methods.
type Batch struct {
	MaxMembers int // of all the items together

	Sets    []engine.Set // without their key
	Ignored int          // messages from phones that have no position

	edits      []filter.Edit // of all the Sets, so that few arrays are allocated
	members    int
	reportText int
	item       []member // scratch space
}

// Size returns about how much memory the batch takes, beside the body.
func (b *Batch) Size() int {
	return cap(b.Sets)*int(unsafe.Sizeof(engine.Set{})) + cap(b.edits)*int(unsafe.Sizeof(filter.Edit{}))
}

// fault blames the item that is being read.
func (b *Batch) fault(member string, err error) error {
	return &Fault{len(b.Sets) + b.Ignored, member, err}
}

func (b *Batch) add(s *engine.Set) error {
	if len(b.Sets) == MaxItems {
		return fmt.Errorf("%w: it may have %d items", ErrTooMany, MaxItems)
	}
	// Fields go into events and listings, whose readers have limits of their own.
	for _, field := range s.Fields {
		if field.Value.Kind() == filter.JSON {
			if err := geo.CheckDepth(field.Value.Text()); err != nil {
				return b.fault(string(field.Name), err)
			}
		}
	}
	b.Sets = append(b.Sets, *s)
	return nil
}

func (b *Batch) countMembers(n int) error {
	if b.members += n; b.members > b.MaxMembers {
		return fmt.Errorf("%w: its items may have %d members in all, by max_arguments", ErrTooMany, b.MaxMembers)
	}
	return nil
}

// addField gives the item that is being read a field, whose value is typed as that of SET is.
func (b *Batch) addField(s *engine.Set, name, value string) {
	edit, err := command.NewEdit(bytesOf(name), bytesOf(value))
	if err != nil { // lat, lon and z name the position, so they are renamed, as latlng import does
		edit, _ = command.NewEdit([]byte("_"+strings.TrimSpace(name)), bytesOf(value))
	}
	b.edits = append(b.edits, edit)
	s.Fields = b.edits[len(b.edits)-len(s.Fields)-1:]
}

type member struct {
	name  string
	value gjson.Result
}

// split returns the members of an object. They are valid until it is called again.
func (b *Batch) split(object gjson.Result) (members []member, err error) {
	b.item = b.item[:0]
	object.ForEach(func(name, value gjson.Result) bool {
		b.item, err = append(b.item, member{name.Str, value}), b.countMembers(1)
		return err == nil
	})
	return b.item, err
}

// eachObject reads JSON objects that stand alone, in an array or one after another.
func (b *Batch) eachObject(body []byte, read func(gjson.Result) error) error {
	dec := jsontext.NewDecoder(bytes.NewBuffer(body))
	for {
		if kind := dec.PeekKind(); kind == jsontext.KindBeginArray && dec.StackDepth() == 0 || kind == jsontext.KindEndArray {
			if _, err := dec.ReadToken(); err != nil {
				return b.syntaxFault(dec, err)
			}
			continue
		}
		value, err := dec.ReadValue()
		switch end := int(dec.InputOffset()); {
		case err == io.EOF: //nolint:errorlint // only a bare EOF is a clean end
			return nil
		case err != nil:
			return b.syntaxFault(dec, err)
		case value.Kind() != jsontext.KindBeginObject:
			return b.fault("", errNotObject)
		default:
			if err := read(gjson.Parse(textOf(body[end-len(value) : end]))); err != nil {
				return err
			}
		}
	}
}

// maxPathDepth bounds the path that an error repeats from a deeply nested body.
const maxPathDepth = 8

func (b *Batch) syntaxFault(dec *jsontext.Decoder, err error) error {
	e, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok {
		return b.fault("", err)
	}
	path := slices.Collect(e.JSONPointer.Tokens())
	path = path[min(dec.StackDepth(), len(path)):] // less the item's place in an array
	return b.fault(strings.Join(path[:min(len(path), maxPathDepth)], "."), fmt.Errorf("invalid JSON at byte %d: %w", e.ByteOffset, e.Err))
}

// word returns a string, or a number as it is spelt.
func word(value gjson.Result) (text string, ok bool) {
	if value.Type == gjson.Number {
		return value.Raw, true
	}
	return value.Str, value.Type == gjson.String
}

// point checks a position, and blames the coordinate that is out of range.
func (b *Batch) point(lat, lon float64, latName, lonName string) (geo.Point, error) {
	p, err := geo.NewPoint(lat, lon)
	if err == nil {
		return p, nil
	}
	if _, err := geo.NewPoint(lat, 0); err != nil {
		return p, b.fault(latName, errors.New("must be from -90 to 90"))
	}
	return p, b.fault(lonName, errors.New("must be from -180 to 180"))
}

// textOf and bytesOf spare a copy of the body, which gjson reads as a string and the engine as bytes.
func textOf(b []byte) string  { return unsafe.String(unsafe.SliceData(b), len(b)) }
func bytesOf(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

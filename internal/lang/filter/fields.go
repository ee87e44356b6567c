package filter

import (
	"bytes"
	"encoding/binary"
	"iter"
	"slices"

	"github.com/tidwall/gjson"
)

// Fields is the fields of one object, packed in byte order of name, with no
// name twice. Nil is no fields. The log stores these bytes as they are:
//
//	repeated { uvarint length | name | kind byte | uvarint length | text }
type Fields []byte

// first unpacks the first field. It fails at the end, and on damaged input.
func (f Fields) first() (name []byte, v Value, rest Fields, ok bool) {
	name, rest, ok = cutCounted(f)
	if !ok || len(rest) == 0 {
		return nil, Value{}, nil, false
	}
	v.kind = Kind(rest[0])
	v.text, rest, ok = cutCounted(rest[1:])
	return name, v, rest, ok
}

func cutCounted(b []byte) (item, rest []byte, ok bool) {
	length, n := binary.Uvarint(b)
	if n <= 0 || length > uint64(len(b)-n) {
		return nil, nil, false
	}
	end := n + int(length)
	return b[n:end:end], b[end:], true
}

func appendField(dst, name []byte, v Value) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(name)))
	dst = append(dst, name...)
	dst = append(dst, byte(v.kind))
	dst = binary.AppendUvarint(dst, uint64(len(v.text)))
	return append(dst, v.text...)
}

// All yields the fields in order of name.
func (f Fields) All() iter.Seq2[[]byte, Value] {
	return func(yield func([]byte, Value) bool) {
		name, v, rest, ok := f.first()
		for ok && yield(name, v) {
			name, v, rest, ok = rest.first()
		}
	}
}

// Get returns the field of exactly that name. A missing one reads as 0.
func (f Fields) Get(name []byte) (Value, bool) {
	for have, v := range f.All() {
		if bytes.Equal(have, name) {
			return v, true
		}
	}
	return Value{}, false
}

// Lookup is Get for a name that may reach into a JSON field, as in "engine.rpm".
// What the path finds takes precedence over a field with a dot in its name.
func (f Fields) Lookup(name []byte) (Value, bool) {
	if head, path, dotted := bytes.Cut(name, []byte(".")); dotted {
		if parent, _ := f.Get(head); parent.kind == JSON {
			if v, ok := valueAt(view(parent.text), view(path)); ok {
				return v, true
			}
		}
	}
	return f.Get(name)
}

// Len counts the fields.
func (f Fields) Len() int {
	n := 0
	for range f.All() {
		n++
	}
	return n
}

// Valid reports whether bytes from outside are properly packed and ordered.
func (f Fields) Valid() bool {
	var previous []byte
	for len(f) > 0 {
		name, v, rest, ok := f.first()
		if !ok || v.kind > JSON || previous != nil && bytes.Compare(previous, name) >= 0 {
			return false
		}
		previous, f = name, rest
	}
	return true
}

// AppendJSON appends the fields as a JSON object.
func (f Fields) AppendJSON(dst []byte) []byte {
	dst = append(dst, '{')
	start := len(dst)
	for name, v := range f.All() {
		if len(dst) > start {
			dst = append(dst, ',')
		}
		dst = append(gjson.AppendJSONString(dst, view(name)), ':')
		dst = v.AppendJSON(dst)
	}
	return append(dst, '}')
}

// Edit sets one field, or removes it if the value is zero.
type Edit struct {
	Name  []byte
	Value Value
}

// SortEdits puts edits in the order that Merge needs. For very many that is most of Merge's work, which a
// caller can thus do before it takes a lock.
func SortEdits(edits []Edit) {
	slices.SortStableFunc(edits, func(a, b Edit) int { return bytes.Compare(a.Name, b.Name) })
}

// Merge packs old with edits applied into dst[:0], which must not overlap old,
// and counts the fields that changed. Of several edits to one name the last
// wins. A number that is only spelt anew keeps its old spelling.
// Merge sorts edits in place, and allocates nothing once dst has room.
func Merge(dst []byte, old Fields, edits []Edit) (merged Fields, changed int) {
	SortEdits(edits)
	dst = dst[:0]
	for i, edit := range edits {
		if i+1 < len(edits) && bytes.Equal(edit.Name, edits[i+1].Name) {
			continue
		}
		name, v, rest, ok := old.first()
		for ok && bytes.Compare(name, edit.Name) < 0 {
			dst = append(dst, old[:len(old)-len(rest)]...)
			old = rest
			name, v, rest, ok = old.first()
		}
		var before Value
		if ok && bytes.Equal(name, edit.Name) {
			before, old = v, rest
		}
		after := edit.Value
		if !before.same(after) || after.IsZero() && !before.IsZero() {
			changed++
		} else if !before.IsZero() {
			after = before
		}
		if !after.IsZero() {
			dst = appendField(dst, edit.Name, after)
		}
	}
	return append(dst, old...), changed
}

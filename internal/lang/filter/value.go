// Package filter holds the fields of objects, and the conditions that searches
// and fences put on them: MATCH, WHERE, WHEREIN and WHEREEVAL.
//
// A [Value] is typed once, when it is written, and keeps its spelling. An
// object's values are packed into [Fields], which is the same in memory and in
// the log. A [Filter] reads them in place.
package filter

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/tidwall/gjson"
)

// Kind is the type of a Value. The numbers are stored in the log.
type Kind byte

// The kinds of value.
const (
	Number Kind = 0
	String Kind = 1
	Null   Kind = 2
	False  Kind = 3
	True   Kind = 4
	JSON   Kind = 5 // an object or an array
)

// rank orders values of different kinds.
var rank = [...]int{Null: 0, False: 1, Number: 2, String: 3, True: 4, JSON: 5}

// Value is the value of a field. It shares the bytes that it was made from.
// The zero Value is the number 0, which is what a missing field reads as.
type Value struct {
	kind Kind
	text []byte
}

// The spellings of the numbers that JSON has none for, and of a missing field.
var (
	textInf      = []byte("+Inf")
	textMinusInf = []byte("-Inf")
	textNaN      = []byte("NaN")
	textZero     = []byte("0")
)

// ParseValue types an argument: as JSON if it is JSON, as a number if it
// spells infinity or NaN, and otherwise as a string.
func ParseValue(arg []byte) Value {
	text := bytes.TrimSpace(arg)
	if special := specialNumber(text); special != nil {
		return Value{Number, special}
	}
	switch {
	case len(text) == 0:
	case text[0] == '{' || text[0] == '[':
		// Unlike gjson, encoding/json bounds the depth of what it accepts.
		var compact bytes.Buffer
		if utf8.Valid(text) && json.Compact(&compact, text) == nil {
			return Value{JSON, compact.Bytes()}
		}
	case gjson.ValidBytes(text):
		return parseScalar(text)
	}
	return Value{String, text}
}

// parseScalar types valid JSON that is neither an object nor an array.
func parseScalar(text []byte) Value {
	switch text[0] {
	case '"':
		return Value{String, []byte(gjson.ParseBytes(text).Str)}
	case 'n':
		return Value{Null, text}
	case 'f':
		return Value{False, text}
	case 't':
		return Value{True, text}
	}
	// Only an exponent or a great many digits can overflow.
	if len(text) > 300 || bytes.ContainsAny(text, "eE") {
		switch n, _ := (Value{Number, text}).Number(); n {
		case math.Inf(1):
			text = textInf
		case math.Inf(-1):
			text = textMinusInf
		}
	}
	return Value{Number, text}
}

// specialNumber returns the normal spelling of an infinity or NaN, else nil.
func specialNumber(text []byte) []byte {
	if len(text) < len("inf") {
		return nil
	}
	if bytes.EqualFold(text, textNaN) {
		return textNaN
	}
	spelling := textInf
	switch text[0] {
	case '-':
		spelling, text = textMinusInf, text[1:]
	case '+':
		text = text[1:]
	}
	if bytes.EqualFold(text, []byte("inf")) || bytes.EqualFold(text, []byte("infinity")) {
		return spelling
	}
	return nil
}

// view reads bytes as a string, for as long as they do not change.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Kind returns the value's type.
func (v Value) Kind() Kind { return v.kind }

// Text returns the value as RESP shows it: a string bare, anything else as spelt.
func (v Value) Text() []byte {
	if v.kind == Number && len(v.text) == 0 {
		return textZero
	}
	return v.text
}

// Number returns the value of a number, which may be infinite or NaN.
func (v Value) Number() (float64, bool) {
	if v.kind != Number {
		return 0, false
	}
	// The text is a number, so the only error is an overflow, which gives the right infinity.
	n, _ := strconv.ParseFloat(view(v.Text()), 64)
	return n, true
}

// IsZero reports whether v is spelt 0. Writing that removes a field; 0.0 stays.
func (v Value) IsZero() bool { return v.kind == Number && string(v.Text()) == "0" }

// same reports whether v and w are one value, as 1.50 and 1.5 are.
func (v Value) same(w Value) bool {
	const exactDigits = 15 // longer numbers, such as ids, can differ and yet round to one float
	switch {
	case v.kind != w.kind:
		return false
	case bytes.Equal(v.Text(), w.Text()):
		return true
	}
	return v.kind == Number && max(len(v.text), len(w.text)) <= exactDigits && v.Compare(w) == 0
}

// AppendJSON appends the value as JSON. Infinities and NaN become strings.
func (v Value) AppendJSON(dst []byte) []byte {
	text := v.Text()
	if v.kind == String || v.kind == Number && text[len(text)-1] > '9' {
		return gjson.AppendJSONString(dst, view(text))
	}
	return append(dst, text...)
}

// Compare orders values: null, false, numbers (NaN first), strings, true, JSON.
// Strings compare ignoring the case of ASCII letters.
func (v Value) Compare(w Value) int { return v.comparand().compare(w.comparand()) }

// comparand is a Value with its number parsed, to be compared many times.
type comparand struct {
	kind   Kind
	number float64
	text   string
}

func (v Value) comparand() comparand {
	n, _ := v.Number()
	return comparand{v.kind, n, view(v.text)}
}

// compare returns -1, 0 or 1.
func (a comparand) compare(b comparand) int {
	switch {
	case a.kind != b.kind:
		return cmp.Compare(rank[a.kind], rank[b.kind])
	case a.kind == Number:
		return cmp.Compare(a.number, b.number)
	case a.kind == String:
		return compareFolded(a.text, b.text)
	}
	return strings.Compare(a.text, b.text)
}

func compareFolded(a, b string) int {
	for i := range min(len(a), len(b)) {
		if order := cmp.Compare(lower(a[i]), lower(b[i])); order != 0 {
			return order
		}
	}
	return cmp.Compare(len(a), len(b))
}

func lower(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}

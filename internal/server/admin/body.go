package admin

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"reflect"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"latlng/internal/budget"
	"latlng/internal/command"
	"latlng/internal/lang/args"
)

// body reads the request's body, within the limits on its size and time.
func (x *exchange) body() ([]byte, error) {
	limit := cmp.Or(x.maxBody, x.settings.HTTPMaxBodySize)
	tooLarge := &failure{status: http.StatusRequestEntityTooLarge, text: fmt.Sprintf("the body is larger than %d bytes", limit)}
	if x.r.ContentLength > limit {
		return nil, tooLarge
	}
	data, err := io.ReadAll(&meteredBody{Reader: http.MaxBytesReader(x.w, x.r.Body, limit), memory: &x.bodyMemory})
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, tooLarge
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return nil, &failure{status: http.StatusRequestTimeout, text: "the body did not arrive in time"}
	}
	// An editor on Windows may have put a byte-order mark on a file that curl then sends.
	return bytes.TrimPrefix(data, []byte("\ufeff")), err
}

// A meteredBody counts what has been read against the budget.
type meteredBody struct {
	io.Reader
	memory *budget.Meter
	size   int
}

func (b *meteredBody) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	b.size += n
	b.memory.Set(b.size)
	return n, err
}

// decode reads the request's body into a struct, refusing unknown and repeated members.
func (x *exchange) decode(into any) error {
	data, err := x.body()
	if err != nil {
		return err
	}
	return decodeStrictly(data, into)
}

func decodeStrictly(data []byte, into any) error {
	return explain(json.Unmarshal(data, into, json.RejectUnknownMembers(true), allOfRFC3339))
}

// allOfRFC3339 has a body's times read as those of commands are.
var allOfRFC3339 = json.WithUnmarshalers(json.UnmarshalFromFunc(func(dec *jsontext.Decoder, t *time.Time) error {
	token, err := dec.ReadToken()
	if err != nil || token.Kind() == jsontext.KindNull {
		return err
	}
	var ok bool
	if *t, ok = args.ParseTime([]byte(token.String())); !ok {
		return errors.New("not a time")
	}
	return nil
}))

// maxPathDepth bounds the path that an error repeats from a deeply nested body.
const maxPathDepth = 8

// explain words a decoder's error for someone who knows the JSON and not our Go types.
func explain(err error) error {
	if e, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return badMember(memberAt(e.JSONPointer), fmt.Errorf("invalid JSON at byte %d: %w", e.ByteOffset, e.Err))
	}
	e, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return err
	}
	member := memberAt(e.JSONPointer)
	if errors.Is(e.Err, json.ErrUnknownName) {
		return badMemberf(member, "unknown member")
	}
	return badMemberf(member, "must be %s", describe(e.GoType))
}

// memberAt spells a place in the body as a dotted path, such as geofence.where.0.min.
func memberAt(p jsontext.Pointer) string {
	var path []string
	for token := range p.Tokens() {
		if path = append(path, token); len(path) == maxPathDepth {
			break
		}
	}
	return strings.Join(path, ".")
}

// describe says what JSON a type takes.
func describe(t reflect.Type) string {
	switch t {
	case reflect.TypeFor[word]():
		return "a string or a number"
	case reflect.TypeFor[command.Retries]():
		return `a count or "forever"`
	case reflect.TypeFor[*time.Time]():
		return "an RFC 3339 time"
	}
	switch t.Kind() {
	case reflect.Bool:
		return "true or false"
	case reflect.Int:
		return "a whole number"
	case reflect.Float64:
		return "a number"
	case reflect.String:
		return "a string"
	case reflect.Slice:
		return "an array"
	case reflect.Array:
		return fmt.Sprintf("an array of %d numbers", t.Len())
	}
	return "an object"
}

// A word is an argument of a command that JSON may give as a string or as a number, whose spelling is kept.
type word string

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (w *word) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	token, err := dec.ReadToken()
	if err != nil {
		return err
	}
	if kind := token.Kind(); kind != jsontext.KindString && kind != jsontext.KindNumber {
		return errors.New("not a string or a number")
	}
	*w = word(token.String())
	return nil
}

// MarshalJSONTo implements json.MarshalerTo.
func (w word) MarshalJSONTo(enc *jsontext.Encoder) error {
	if v := jsontext.Value(w); v.Kind() == jsontext.KindNumber && v.IsValid() {
		return enc.WriteValue(v)
	}
	return enc.WriteToken(jsontext.String(string(w)))
}

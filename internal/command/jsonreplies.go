package command

import (
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"latlng/resp"
)

// Documents are results with JSON tags. HTTP sends one as it is, and writeDocument renders the same
// members for RESP, so the two front ends cannot drift apart.

// MarshalDocument returns a document's JSON. Text that is not UTF-8 gets replacement characters.
func MarshalDocument(document any) ([]byte, error) {
	return json.Marshal(document, json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}

// writeDocument writes a document as one named value, whose objects are maps.
func (x *call) writeDocument(name string, document any) error {
	if x.session == nil {
		return nil // the caller of Service.Do reads the command's fields, and no reply
	}
	text, err := MarshalDocument(document)
	switch w := x.reply.Name(name); {
	case err != nil:
	case w.Format().JSON:
		w.JSON(func(dst []byte) []byte { return append(dst, text...) })
	default:
		writeParsed(w, gjson.ParseBytes(text))
	}
	return err
}

func writeParsed(w *resp.Writer, v gjson.Result) {
	switch {
	case v.IsObject():
		w.Map()
		for name, member := range v.ForEach {
			w.String(name.Str)
			writeParsed(w, member)
		}
		w.End()
	case v.IsArray():
		w.Array()
		for _, element := range v.ForEach {
			writeParsed(w, element)
		}
		w.End()
	case v.IsBool():
		w.Bool(v.Bool())
	case v.Type == gjson.String:
		w.String(v.Str)
	case v.Type == gjson.Null:
		w.Null()
	case v.Num == float64(v.Int()):
		w.Int(v.Int())
	default:
		w.Float(v.Num)
	}
}

// timeOf converts a stored time for a document, where none is the zero time.
func timeOf(unixNano int64) time.Time {
	if unixNano == 0 {
		return time.Time{}
	}
	return time.Unix(0, unixNano).UTC()
}

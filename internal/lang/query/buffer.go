package query

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"latlng/internal/lang/args"
)

// ErrZoneBuffer is the error of a zone that cannot be grown by the property that its fence names.
var ErrZoneBuffer = errors.New("BUFFER needs metres from 0 up")

// A Buffer says how far each zone of a fence is grown. The zero value leaves them as they are.
type Buffer struct {
	Meters   float64
	Property string // if set, each zone's property of this name gives its metres
}

// Of returns the metres for a zone with these properties: 0 if they have no usable number.
func (b Buffer) Of(properties string) float64 {
	if b.Property == "" {
		return b.Meters
	}
	meters, _ := metersIn(gjson.Get(properties, gjson.Escape(b.Property)))
	return meters
}

// metersIn takes a number in quotes too, since that is what a table's column often becomes in GeoJSON.
func metersIn(property gjson.Result) (float64, bool) {
	meters, ok := property.Num, property.Type == gjson.Number
	if property.Type == gjson.String {
		meters, ok = args.ParseFloat([]byte(strings.TrimSpace(property.Str)))
	}
	if !ok || meters < 0 || math.IsInf(meters, 1) {
		return 0, false
	}
	return meters, true
}

// Check refuses a zone whose property is not a distance, and a point that lacks it, which nothing could enter.
func (b Buffer) Check(z Zone) error {
	if b.Property == "" {
		return nil
	}
	property := gjson.Get(z.Geometry.Members(), "properties."+gjson.Escape(b.Property))
	_, usable := metersIn(property)
	switch box := z.Geometry.Bounds(); {
	case usable:
	case property.String() != "":
		return fmt.Errorf("%w: the property '%.128s' of zone '%.128s' is %.128s", ErrZoneBuffer, b.Property, z.Name, property.Raw)
	case box.Min == box.Max:
		return fmt.Errorf("%w: zone '%.128s' is a point with no property '%.128s'", ErrZoneBuffer, z.Name, b.Property)
	}
	return nil
}

// buffer reads the argument of BUFFER. What begins as a number does, such as 50m, is not taken for a name.
func (p *parser) buffer() {
	word := p.Peek(0)
	first, _ := utf8.DecodeRune(word)
	isName := unicode.IsLetter(first) || first == '_'
	if isName && !args.Is(word, "NAN") && !args.Is(word, "INF") && !args.Is(word, "INFINITY") {
		p.fence.Buffer.Property = string(p.Next())
		return
	}
	alone := args.Scan([][]byte{p.Next()})
	if p.query.buffer = meters(&alone); alone.Err() != nil {
		p.refuseBuffer(word)
	}
}

func (p *parser) checkBuffer() {
	if name := p.fence.Buffer.Property; name != "" && !p.fence.Zoned {
		p.refuseBuffer([]byte(name))
	}
}

func (p *parser) refuseBuffer(word []byte) {
	err := args.Invalid(word) // in Tile38's words, for a search
	if p.fenced() {
		err = args.InvalidBecause(word, "BUFFER takes a number of metres from 0 up, or with ZONES the name of a property")
	}
	p.Fail(err)
}

package filter

import (
	"strings"

	"github.com/tidwall/gjson"
)

// A Zone is the zone of a fence that an object is being tested against. Conditions name its parts as
// zone.id and zone.properties. With the zero Zone, those names mean a field called zone.
type Zone struct {
	ID         string
	Properties string // a JSON object, or ""
}

func (z Zone) given() bool { return z.ID != "" }

// A zonePart reads one value of a zone, and fails if the zone lacks it. Null counts as lacking, since
// that is how a table's empty cell is exported, and it would otherwise compare as 0.
type zonePart func(Zone) (Value, bool)

// NamesZone reports whether a word of WHERE names a part of the zone.
func NamesZone(word []byte) bool { return zonePartNamed(word) != nil }

// zonePartNamed returns the part that a word of WHERE or WHEREIN names, or nil.
func zonePartNamed(word []byte) zonePart {
	if string(word) == "zone.id" {
		return func(z Zone) (Value, bool) { return ParseValue([]byte(z.ID)), true }
	}
	path, found := strings.CutPrefix(string(word), "zone.properties.")
	if !found {
		return nil
	}
	return func(z Zone) (Value, bool) {
		v, found := valueAt(z.Properties, path)
		if v.kind == String { // a table's column of numbers often has quotes in GeoJSON
			if unquoted := ParseValue(v.Text()); unquoted.kind == Number {
				v = unquoted
			}
		}
		return v, found && v.kind != Null
	}
}

// A bound is what WHERE compares a field with: a constant, or a part of the zone.
type bound struct {
	constant comparand
	part     zonePart
}

func boundOf(word []byte) bound { return bound{ownValue(word), zonePartNamed(word)} }

func (b *bound) in(z Zone) (comparand, bool) {
	if b.part == nil || !z.given() {
		return b.constant, true
	}
	v, found := b.part(z)
	return v.comparand(), found
}

// operand returns zone.id or zone.properties, for an expression.
func (z Zone) operand(name string) operand {
	if name == "id" {
		return text(z.ID)
	}
	return operand{kind: isJSON, text: z.Properties, ofZone: true}
}

// zoneMember is one of a zone's properties, or a member of one, for an expression.
func zoneMember(of operand, name string, optional bool) operand {
	found := member(of.text, name)
	switch {
	case found.Type != gjson.Null:
		v := fromJSON(found)
		v.ofZone = true
		return v
	case optional:
		return operand{kind: isUndefined}
	}
	return operand{kind: isFault, ofZone: true}
}

package filter

import (
	"bytes"
	"slices"

	"latlng/internal/lang/glob"
	"latlng/internal/spatial/geo"
)

// Filter is the MATCH and WHERE options of a search or a fence. A nil Filter
// passes everything. Once built it is safe for concurrent use.
type Filter struct {
	Patterns   []string    // alternatives: one must match, if there are any
	Conditions []Condition // all must hold
}

// Condition is one WHERE, WHEREIN or WHEREEVAL. It keeps none of its
// arguments, and only a script can fail.
type Condition func(id []byte, g geo.Geometry, f Fields, z Zone) (bool, error)

// MatchID reports whether id passes MATCH.
func (f *Filter) MatchID(id []byte) bool {
	if f == nil || len(f.Patterns) == 0 {
		return true
	}
	for _, pattern := range f.Patterns {
		if glob.Match(pattern, id) {
			return true
		}
	}
	return false
}

// Where reports whether an object meets every condition.
func (f *Filter) Where(id []byte, g geo.Geometry, fields Fields) (bool, error) {
	return f.WhereIn(Zone{}, id, g, fields)
}

// WhereIn is Where for one zone of a fence.
func (f *Filter) WhereIn(z Zone, id []byte, g geo.Geometry, fields Fields) (bool, error) {
	if f == nil {
		return true, nil
	}
	for _, holds := range f.Conditions {
		if ok, err := holds(id, g, fields, z); !ok || err != nil {
			return false, err
		}
	}
	return true, nil
}

// Range is "WHERE name min max". A bound is inclusive unless it starts with "(".
func Range(name, low, high []byte) Condition {
	low, lowOpen := bytes.CutPrefix(low, []byte("("))
	high, highOpen := bytes.CutPrefix(high, []byte("("))
	least, most := boundOf(low), boundOf(high)
	return onValue(name, func(v comparand, z Zone) bool {
		from, hasFrom := least.in(z)
		to, hasTo := most.in(z)
		above, below := v.compare(from), v.compare(to)
		return hasFrom && hasTo && (above > 0 || above == 0 && !lowOpen) && (below < 0 || below == 0 && !highOpen)
	})
}

// comparisons lists, for each operator, whether less, equal and greater pass.
var comparisons = map[string][3]bool{
	"<":  {true, false, false},
	"<=": {true, true, false},
	"==": {false, true, false},
	"!=": {true, false, true},
	">=": {false, true, true},
	">":  {false, false, true},
}

// Comparison is "WHERE name operator value". It fails if operator is not one.
func Comparison(name, operator, value []byte) (Condition, bool) {
	passes, ok := comparisons[string(operator)]
	if !ok {
		return nil, false
	}
	other := boundOf(value)
	return onValue(name, func(v comparand, z Zone) bool {
		want, found := other.in(z)
		return found && passes[v.compare(want)+1]
	}), true
}

// In is "WHEREIN name count value…".
func In(name []byte, values [][]byte) Condition {
	set := make([]comparand, len(values))
	for i, value := range values {
		set[i] = ownValue(value)
	}
	slices.SortFunc(set, comparand.compare)
	return onValue(name, func(v comparand, _ Zone) bool {
		_, found := slices.BinarySearchFunc(set, v, comparand.compare)
		return found
	})
}

func ownValue(arg []byte) comparand { return ParseValue(bytes.Clone(arg)).comparand() }

// onValue applies test to what name stands for: the object's z, a path into
// its GeoJSON properties, a part of the zone, or a field.
func onValue(name []byte, test func(comparand, Zone) bool) Condition {
	name = bytes.Clone(name)
	if string(name) == "z" {
		return func(_ []byte, g geo.Geometry, _ Fields, z Zone) (bool, error) {
			return test(comparand{kind: Number, number: g.Z()}, z), nil
		}
	}
	property := string(name) == "properties" || bytes.HasPrefix(name, []byte("properties."))
	part := zonePartNamed(name)
	return func(_ []byte, g geo.Geometry, fields Fields, z Zone) (bool, error) {
		if part != nil && z.given() {
			v, found := part(z)
			return found && test(v.comparand(), z), nil
		}
		if property {
			if v, ok := valueAt(g.Members(), view(name)); ok {
				return test(v.comparand(), z), nil
			}
		}
		v, _ := fields.Lookup(name)
		return test(v.comparand(), z), nil
	}
}

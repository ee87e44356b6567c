// Package query is the grammar of searches, fences and TEST, and runs a search
// on a collection.
//
//	SCAN|SEARCH key [options] [output]
//	NEARBY key [options] [output] POINT lat lon [metres]
//	NEARBY key FENCE [options] [output] ROAM key glob metres [SCAN suffix]
//	WITHIN|INTERSECTS key [options] [output] area [CLIPBY rect]…
//	WITHIN|INTERSECTS key FENCE [options] [output] ZONES (featurecollection | FROM key)
//
// A fence is stored as its words, which every later start and release parses
// again. So [Parse] depends on nothing but the words and [Options.Script], and
// what it accepts as a fence it must accept for ever.
package query

import (
	"latlng/internal/lang/filter"
	"latlng/internal/lang/script"
	"latlng/internal/spatial/geo"
)

// Verb is the kind of a search.
type Verb int

// The verbs.
const (
	Scan Verb = iota
	Search
	Nearby
	Within
	Intersects
)

var verbNames = [...]string{"SCAN", "SEARCH", "NEARBY", "WITHIN", "INTERSECTS"}

// String returns the verb's keyword.
func (v Verb) String() string { return verbNames[v] }

// Form is what a reply or an event shows of each object.
type Form int

// The forms. Tile is chosen by the MVT area, and the others by their keywords.
const (
	Objects Form = iota
	IDs
	Points
	Bounds
	Hashes
	Count
	Tile
)

var formNames = [...]string{"OBJECTS", "IDS", "POINTS", "BOUNDS", "HASHES", "COUNT", "MVT"}

// String returns the form's keyword.
func (f Form) String() string { return formNames[f] }

// Output is a form and its argument.
type Output struct {
	Form      Form
	Precision int // of Hashes
}

// Ref names a stored object.
type Ref struct{ Key, ID []byte }

// Query is a parsed search or fence. A fence owns its memory; a search points into its words.
type Query struct {
	Verb     Verb
	Key      []byte
	Filter   *filter.Filter // nil without MATCH and WHERE
	Output   Output
	NoFields bool
	WithTime bool // each result ends with the device's time
	Distance bool // only for Nearby, and for a fence without ZONES

	// Area includes BUFFER and CLIPBY. For Nearby it is the circle of a fence or
	// of SPARSE. It is nil for ROAM and ZONES, and for GET until Resolve.
	Area   geo.Area
	Stored *Ref      // the object that GET names
	Center geo.Point // what DISTANCE measures from
	Radius float64   // in metres; +Inf if none was given

	Scripted bool     // it has a WHEREEVAL or a WHEREEVALSHA
	Scripts  []string // the sources of its WHEREEVALSHAs
	Fence    *Fence   // nil without FENCE
	// Clauses, with Options.Fence, holds the index in the words of each option, of the
	// output, of the area and of each CLIPBY, in order.
	Clauses []int

	cursor int
	limit  int
	after  []byte // nil without AFTER
	desc   bool
	sparse int
	buffer float64
	clipBy []geo.Rect
	clip   []geo.Rect // what CLIP trims each result to
	tile   tile
	limits script.Limits // of its WHEREEVALs
}

// Resolve gives a search with a GET area the geometry of q.Stored.
func (q *Query) Resolve(g geo.Geometry) { q.setArea(geo.AreaOf(g)) }

func (q *Query) setArea(area geo.Area) {
	if q.buffer > 0 {
		area = geo.Buffer(area, q.buffer)
	}
	for _, rect := range q.clipBy {
		area = geo.ClipArea(area, rect)
	}
	q.Area = area
}

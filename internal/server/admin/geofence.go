package admin

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"latlng/internal/lang/args"
	"latlng/internal/lang/filter"
	"latlng/internal/lang/query"
)

// A geofence is a fence's search as JSON. It is only another spelling of the search's words: package
// query owns the grammar and its rules, and this side knows which member stands for which clause.
type geofence struct {
	Mode     string      `json:"mode,omitzero"`
	Detect   []string    `json:"detect,omitzero"`
	Commands []string    `json:"commands,omitzero"`
	Match    []string    `json:"match,omitzero"`
	Where    []condition `json:"where,omitzero"`

	MarginM        *float64 `json:"margin_m,omitzero"`
	MarginField    string   `json:"margin_field,omitzero"`
	DwellS         *float64 `json:"dwell_s,omitzero"`
	SilentS        *float64 `json:"silent_s,omitzero"`
	BufferM        *float64 `json:"buffer_m,omitzero"`
	BufferProperty string   `json:"buffer_property,omitzero"`

	NoDwell   bool   `json:"no_dwell,omitzero"`
	NoFields  bool   `json:"no_fields,omitzero"`
	Distance  bool   `json:"distance,omitzero"`
	Clip      bool   `json:"clip,omitzero"`
	Output    string `json:"output,omitzero"`
	Precision *int   `json:"precision,omitzero"`

	// A fence has one of Area, Zones, ZonesFrom and Roam.
	Area      jsontext.Value `json:"area,omitzero"` // GeoJSON or a rectangle
	RadiusM   *float64       `json:"radius_m,omitzero"`
	Bearings  *[2]float64    `json:"bearings,omitzero"`
	ClipBy    []rectangle    `json:"clip_by,omitzero"`
	Zones     jsontext.Value `json:"zones,omitzero"`
	ZonesFrom *string        `json:"zones_from,omitzero"`
	Roam      *roam          `json:"roam,omitzero"`
}

// A condition is one WHERE, WHEREIN or WHEREEVAL.
type condition struct {
	Field      *string `json:"field,omitzero"`
	Min        *word   `json:"min,omitzero"`
	Max        *word   `json:"max,omitzero"`
	Op         string  `json:"op,omitzero"`
	Value      *word   `json:"value,omitzero"`
	In         []word  `json:"in,omitzero"`
	Expression string  `json:"expression,omitzero"`
	Script     string  `json:"script,omitzero"`
	Args       []word  `json:"args,omitempty"`
}

type roam struct {
	Collection string   `json:"collection"`
	Match      string   `json:"match,omitzero"`
	RadiusM    *float64 `json:"radius_m"`
	Scan       string   `json:"scan,omitzero"`
}

var (
	modes     = []string{"intersects", "within", "nearby"}
	outputs   = []string{"objects", "ids", "points", "bounds", "hashes", "count"}
	operators = []string{"<", "<=", ">", ">=", "==", "!="}
)

// A clause is the words that one member stands for.
type clause struct {
	member string
	words  []string
}

// A search is a search's words, split into parts that each name the JSON member they came from.
type search struct {
	head    []string // the verb and the key, then FENCE in a fence
	options []clause
	area    []clause
}

func (s *search) fenced() bool { return len(s.head) > 2 }

func (s *search) option(member string, words ...string) {
	s.options = append(s.options, clause{member, words})
}

func (s *search) words() []string {
	words := slices.Clone(s.head)
	for _, c := range slices.Concat(s.options, s.area) {
		words = append(words, c.words...)
	}
	return words
}

func parse(words []string, o query.Options) (*query.Query, error) {
	raw := make([][]byte, len(words))
	for i, text := range words {
		raw[i] = []byte(text)
	}
	return query.Parse(raw, o)
}

// blame finds the member that makes parse fail with err, by trying each clause without the others.
// A fault that takes two members together belongs to neither.
func (s *search) blame(err error, o query.Options) string {
	var anywhere clause
	switch s.head[0] {
	case "NEARBY":
		anywhere.words = []string{"POINT", "0", "0", "1"}
	case "WITHIN", "INTERSECTS":
		anywhere.words = []string{"BOUNDS", "0", "0", "1", "1"}
	}
	fails := func(clauses ...clause) bool {
		_, alone := parse((&search{head: s.head, area: clauses}).words(), o)
		return alone != nil && alone.Error() == err.Error()
	}
	for i, c := range s.area {
		if fails(s.area[:i+1]...) {
			return c.member
		}
	}
	for _, c := range s.options {
		if fails(c, anywhere) {
			return c.member
		}
	}
	return ""
}

// search spells the geofence as a search of the collection key. Its errors name members of the geofence.
func (g *geofence) search(key string) (*search, error) {
	mode := cmp.Or(g.Mode, modes[0])
	if g.Mode == "" && g.Roam != nil {
		mode = "nearby"
	}
	if err := oneOf("mode", mode, modes); err != nil {
		return nil, err
	}
	s := &search{head: []string{strings.ToUpper(mode), key, "FENCE"}}
	for _, spell := range []func(*search) error{g.spellFilters, g.spellOptions, g.spellOutput, g.spellArea} {
		if err := spell(s); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (g *geofence) spellFilters(s *search) error {
	// An empty list filters nothing, like an absent one.
	if len(g.Detect) > 0 {
		s.option("detect", "DETECT", strings.Join(g.Detect, ","))
	}
	if len(g.Commands) > 0 {
		s.option("commands", "COMMANDS", strings.Join(g.Commands, ","))
	}
	for i, pattern := range g.Match {
		s.option("match."+strconv.Itoa(i), "MATCH", pattern)
	}
	for i, c := range g.Where {
		member := "where." + strconv.Itoa(i)
		words, err := c.words()
		if err != nil {
			return under(member, err)
		}
		s.option(member, words...)
	}
	return nil
}

func (g *geofence) spellOptions(s *search) error {
	if g.MarginField != "" {
		if g.MarginM != nil {
			return badMemberf("margin_field", "cannot be given with margin_m")
		}
		s.option("margin_field", "MARGIN", g.MarginField)
	}
	if g.BufferProperty != "" {
		if g.BufferM != nil {
			return badMemberf("buffer_property", "cannot be given with buffer_m")
		}
		if _, isNumber := args.ParseFloat([]byte(g.BufferProperty)); isNumber {
			return badMemberf("buffer_property", "is the name of a property: give metres as buffer_m")
		}
		s.option("buffer_property", "BUFFER", g.BufferProperty)
	}
	for _, o := range g.amounts() {
		if *o.value != nil {
			s.option(o.member, o.keyword, number(**o.value))
		}
	}
	for _, o := range g.switches() {
		if *o.value {
			s.option(o.member, o.keyword)
		}
	}
	return nil
}

// A binding ties a member to the keyword that stands for it.
type binding[T any] struct {
	member, keyword string
	value           *T
}

func (g *geofence) amounts() []binding[*float64] {
	return []binding[*float64]{{"margin_m", "MARGIN", &g.MarginM}, {"dwell_s", "DWELL", &g.DwellS}, {"silent_s", "SILENT", &g.SilentS}, {"buffer_m", "BUFFER", &g.BufferM}}
}

func (g *geofence) switches() []binding[bool] {
	return []binding[bool]{
		{"no_dwell", "NODWELL", &g.NoDwell}, {"no_fields", "NOFIELDS", &g.NoFields},
		{"distance", "DISTANCE", &g.Distance}, {"clip", "CLIP", &g.Clip},
	}
}

func (g *geofence) spellOutput(s *search) error {
	switch {
	case (g.Output == "hashes") != (g.Precision != nil):
		return badMemberf("precision", `goes with the output "hashes", which needs it`)
	case g.Precision != nil:
		s.option("precision", "HASHES", strconv.Itoa(*g.Precision))
	case g.Output != "":
		s.option("output", strings.ToUpper(g.Output))
		return oneOf("output", g.Output, outputs)
	}
	return nil
}

func (c *condition) words() ([]string, error) {
	ranged, compared := c.Min != nil || c.Max != nil, c.Op != "" || c.Value != nil
	onField := count(ranged, compared, c.In != nil)
	scripted := c.Script != ""
	if onField+count(c.Expression != "", scripted) != 1 || onField != count(c.Field != nil) || c.Args != nil && !scripted {
		return nil, badMemberf("", "give a field with min and max, with op and value, or with in; or an expression; or a script and its args")
	}
	switch {
	case ranged:
		low := string(*cmp.Or(c.Min, new(word("-inf"))))
		if beginsWithLetter(low) && !strings.EqualFold(low, "inf") && !filter.NamesZone([]byte(low)) {
			// The grammar would take it for the next keyword.
			return nil, badMemberf("min", `text needs quotes of its own, as in "\"a\""`)
		}
		return []string{"WHERE", *c.Field, low, string(*cmp.Or(c.Max, new(word("+inf"))))}, nil
	case compared && c.Value == nil:
		return nil, missing("value")
	case compared:
		return []string{"WHERE", *c.Field, c.Op, string(*c.Value)}, oneOf("op", c.Op, operators)
	case c.In != nil:
		return appendCounted([]string{"WHEREIN", *c.Field}, c.In), nil
	case scripted:
		return appendCounted([]string{"WHEREEVAL", c.Script}, c.Args), nil
	}
	return []string{"WHERE", c.Expression}, nil
}

func beginsWithLetter(s string) bool { return s != "" && 'a' <= s[0]|0x20 && s[0]|0x20 <= 'z' }

func appendCounted(words []string, values []word) []string {
	words = append(words, strconv.Itoa(len(values)))
	for _, v := range values {
		words = append(words, string(v))
	}
	return words
}

// count returns how many of the conditions hold.
func count(conditions ...bool) (n int) {
	for _, holds := range conditions {
		if holds {
			n++
		}
	}
	return n
}

func number(f float64) string { return strconv.FormatFloat(f, 'f', -1, 64) }

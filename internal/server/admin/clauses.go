package admin

import (
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"latlng/hooks"
	"latlng/internal/lang/query"
	"latlng/internal/spatial/geo"
)

// readGeofence is the reverse of geofence.search. The fence has been parsed, so its words are valid.
func readGeofence(h *hooks.Hook, zones []query.Zone) *geofence {
	q, f := h.Query, h.Query.Fence
	g := &geofence{Mode: strings.ToLower(q.Verb.String()), Commands: f.Commands, MarginField: f.MarginField}
	g.BufferProperty = f.Buffer.Property
	for d := query.Enter; d != 0; d <<= 1 {
		if f.Detect&d != 0 {
			g.Detect = append(g.Detect, d.String())
		}
	}
	if q.Output.Form != query.Objects {
		g.Output = strings.ToLower(q.Output.Form.String())
	}
	if q.Output.Form == query.Hashes {
		g.Precision = &q.Output.Precision
	}
	if f.ZonesFrom != "" {
		g.ZonesFrom = &f.ZonesFrom
	} else if f.Zoned {
		g.Zones = zonesJSON(zones)
	}
	if r := f.Roam; r != nil {
		g.Roam = &roam{r.Key, r.Pattern, &r.Meters, r.Scan}
	}
	scripts, ends := h.Scripts, slices.Concat(q.Clauses[1:], []int{len(h.Search)})
	for i, start := range q.Clauses {
		keyword, rest := strings.ToUpper(h.Search[start]), h.Search[start+1:ends[i]]
		if keyword == "WHEREEVALSHA" {
			keyword, rest, scripts = "WHEREEVAL", slices.Concat(scripts[:1], rest[1:]), scripts[1:]
		}
		g.readOption(keyword, rest)
		g.readArea(keyword, rest)
	}
	return g
}

// readOption leaves out LIMIT and SPARSE, which a fence accepts and ignores.
func (g *geofence) readOption(keyword string, rest []string) {
	for _, o := range g.switches() {
		if o.keyword == keyword {
			*o.value = true
		}
	}
	named := keyword == "MARGIN" && g.MarginField != "" || keyword == "BUFFER" && g.BufferProperty != ""
	for _, o := range g.amounts() {
		if o.keyword == keyword && !named {
			*o.value = &numbers(rest)[0]
		}
	}
	switch keyword {
	case "MATCH":
		g.Match = append(g.Match, rest[0])
	case "WHERE":
		g.Where = append(g.Where, readWhere(rest))
	case "WHEREIN":
		g.Where = append(g.Where, condition{Field: &rest[0], In: asWords(rest[2:])})
	case "WHEREEVAL":
		g.Where = append(g.Where, condition{Script: rest[0], Args: asWords(rest[2:])})
	}
}

func readWhere(rest []string) condition {
	switch {
	case len(rest) == 1:
		return condition{Expression: rest[0]}
	case slices.Contains(operators, rest[1]):
		return condition{Field: &rest[0], Op: rest[1], Value: new(word(rest[2]))}
	}
	return condition{Field: &rest[0], Min: new(word(rest[1])), Max: new(word(rest[2]))}
}

func (g *geofence) readArea(keyword string, rest []string) {
	switch keyword {
	case "OBJECT":
		g.Area = []byte(rest[0])
	case "POINT", "CIRCLE", "SECTOR":
		n := numbers(rest)
		g.Area = geo.FromPoint(geo.Point{Lat: n[0], Lon: n[1]}).AppendJSON(nil)
		if len(n) > 2 {
			g.RadiusM = &n[2]
		}
		if keyword == "SECTOR" {
			g.Bearings = (*[2]float64)(n[3:])
		}
	case "CLIPBY":
		r, _ := readRectangle(strings.ToUpper(rest[0]), rest[1:])
		g.ClipBy = append(g.ClipBy, r)
	default:
		if r, ok := readRectangle(keyword, rest); ok {
			g.Area, _ = json.Marshal(r) // its numbers are finite, and its text is ASCII
		}
	}
}

func readRectangle(keyword string, rest []string) (r rectangle, ok bool) {
	switch {
	case keyword == "BOUNDS" && len(rest) > 0: // alone, it is an output
		n := numbers(rest)
		r.BBox = &[4]float64{n[1], n[0], n[3], n[2]}
	case keyword == "TILE":
		n := numbers(rest)
		r.Tile = &[3]int{int(n[0]), int(n[1]), int(n[2])}
	case keyword == "HASH":
		r.Geohash = rest[0]
	case keyword == "QUADKEY":
		r.Quadkey = rest[0]
	default:
		return r, false
	}
	return r, true
}

func numbers(words []string) []float64 {
	all := make([]float64, len(words))
	for i, text := range words {
		all[i], _ = strconv.ParseFloat(text, 64)
	}
	return all
}

func asWords(texts []string) []word {
	all := make([]word, len(texts))
	for i, text := range texts {
		all[i] = word(text)
	}
	return all
}

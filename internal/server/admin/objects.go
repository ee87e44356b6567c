package admin

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"latlng/collection"
	"latlng/internal/command"
	"latlng/internal/lang/query"
	"latlng/internal/lang/script"
	"latlng/internal/spatial/geo"
)

func listCollections(x *exchange) error {
	c := &command.ListCollections{Pattern: cmp.Or(x.query.Get("match"), "*"), Fenced: x.query.Has("include")}
	if c.Fenced {
		if err := oneOf("include", x.query.Get("include"), []string{"fenced"}); err != nil {
			return err
		}
	}
	return answerAs(x, c, "collections", &c.Collections)
}

func getObject(x *exchange) error {
	var text []byte
	err := x.do(&command.ViewObject{
		Key: []byte(x.r.PathValue("key")), ID: []byte(x.r.PathValue("id")),
		Visit: func(o *collection.Object) { text = appendFeature(nil, o) },
	})
	if err != nil {
		return err
	}
	return x.send(http.StatusOK, geoJSON, text)
}

func listVisits(x *exchange) error {
	c := &command.Visits{Key: []byte(x.r.PathValue("key")), ID: []byte(x.r.PathValue("id"))}
	if err := x.do(c); err != nil || c.Missing != nil {
		return cmp.Or(err, c.Missing)
	}
	return x.reply(http.StatusOK, map[string][]command.Visit{"visits": c.Visits})
}

// A searchRequest is a search as JSON. Its members mean what they do in a geofence. With no area it
// is a SCAN.
type searchRequest struct {
	Mode     string         `json:"mode"`
	Area     jsontext.Value `json:"area"`
	RadiusM  *float64       `json:"radius_m"`
	Bearings *[2]float64    `json:"bearings"`
	BufferM  *float64       `json:"buffer_m"`
	ClipBy   []rectangle    `json:"clip_by"`
	Match    []string       `json:"match"`
	Where    []condition    `json:"where"`
	Sparse   int            `json:"sparse"`
	Cursor   int            `json:"cursor"`
	Limit    int            `json:"limit"`
}

func searchObjects(x *exchange) error {
	var r searchRequest
	if err := x.decode(&r); err != nil {
		return err
	}
	return x.search(&r)
}

// listObjects is the part of searchObjects that fits in a URL.
func listObjects(x *exchange) error {
	var r searchRequest
	var errs [3]error
	r.Sparse, errs[0] = x.intParameter("sparse", 1, math.MaxInt)
	r.Cursor, errs[1] = x.intParameter("cursor", 0, math.MaxInt)
	r.Limit, errs[2] = x.intParameter("limit", 1, math.MaxInt)
	if err := cmp.Or(errs[:]...); err != nil {
		return err
	}
	if x.query.Has("bbox") {
		var box [4]float64
		if json.Unmarshal([]byte("["+x.query.Get("bbox")+"]"), &box) != nil {
			return badMemberf("bbox", "must be four numbers: west,south,east,north")
		}
		r.Area, _ = json.Marshal(rectangle{BBox: &box}) // they have just been read from JSON
	}
	if x.query.Has("where") {
		r.Where = []condition{{Expression: x.query.Get("where")}}
	}
	r.Match = x.query["match"]
	err := x.search(&r)
	if f, ok := errors.AsType[*failure](err); ok {
		f.member = cmp.Or(map[string]string{"area": "bbox", "where.0": "where", "match.0": "match"}[f.member], f.member)
	}
	return err
}

func (r *searchRequest) search(key string) (*search, error) {
	g := &geofence{Area: r.Area, RadiusM: r.RadiusM, Bearings: r.Bearings, BufferM: r.BufferM, ClipBy: r.ClipBy, Match: r.Match, Where: r.Where}
	s := &search{head: []string{"SCAN", key}}
	for _, o := range []binding[int]{{"sparse", "SPARSE", &r.Sparse}, {"cursor", "CURSOR", &r.Cursor}, {"limit", "LIMIT", &r.Limit}} {
		if *o.value != 0 {
			s.option(o.member, o.keyword, strconv.Itoa(*o.value))
		}
	}
	if err := cmp.Or(g.spellFilters(s), g.spellOptions(s)); err != nil {
		return nil, err
	}
	if count(r.Mode != "", r.Area != nil, r.RadiusM != nil, r.Bearings != nil, r.BufferM != nil, r.ClipBy != nil) == 0 {
		return s, nil
	}
	mode := cmp.Or(r.Mode, modes[0])
	s.head[0] = strings.ToUpper(mode)
	return s, cmp.Or(oneOf("mode", mode, modes), g.spellArea(s))
}

// search replies with a page of a search, as a FeatureCollection.
func (x *exchange) search(r *searchRequest) error {
	s, err := r.search(x.r.PathValue("key"))
	if err != nil {
		return err
	}
	options := query.Options{Limits: script.Limits{Memory: x.settings.ScriptMaxMemory}}
	q, err := parse(s.words(), options)
	if err != nil {
		return badMember(s.blame(err, options), err)
	}
	text, limit := []byte(openFeatures), x.settings.MaxReplyBuffer
	c := &command.Search{Query: q, Each: func(o *collection.Object) bool {
		if text = appendFeature(separate(text), o); q.Verb == query.Nearby {
			text = append(geo.AppendNumber(append(text[:len(text)-1], `,"distance_m":`...), geo.Distance(q.Center, o.Geometry)), '}')
		}
		return x.fits(text)
	}}
	if err := x.do(c); err != nil {
		return classify(err, http.StatusBadRequest) // such as a fault in a script
	}
	if len(text) > limit {
		return badMemberf("limit", "the reply would be larger than %d bytes: ask for fewer objects", limit)
	}
	return x.send(http.StatusOK, geoJSON, fmt.Appendf(text, `],"cursor":%d}`, c.Page.Cursor))
}

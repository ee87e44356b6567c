package command

import (
	"latlng/collection"
	"latlng/internal/access"
	"latlng/internal/engine"
	"latlng/internal/lang/query"
	"latlng/internal/lang/script"
	"latlng/internal/spatial/geo"
)

// The parts of the searches' syntax.
const (
	searchFilters = "[CURSOR start] [LIMIT count] [MATCH pattern]... " +
		"[WHERE (field min max | field operator value | expression)]... [WHEREIN field count value...]... " +
		"[WHEREEVAL script numargs [arg...]]... [WHEREEVALSHA sha1 numargs [arg...]]... [NOFIELDS] [WITHTIME]"
	searchFence = " [FENCE] [DETECT events] [COMMANDS commands] [MARGIN metres] [DWELL seconds] [SILENT seconds]"
	searchForms = " [OBJECTS | IDS | POINTS | BOUNDS | HASHES precision | COUNT]"
	searchRects = "BOUNDS minlat minlon maxlat maxlon | HASH geohash | TILE x y z | QUADKEY quadkey"
	searchAreas = searchRects + " | CIRCLE lat lon metres | POINT lat lon | OBJECT geojson | GET key id" +
		" | SECTOR lat lon metres bearing1 bearing2"
	searchPlace = " (" + searchAreas + " | MVT x y z | ZONES (featurecollection | FROM key)) [CLIPBY (" + searchRects + ")]..."
)

func init() {
	for _, s := range []spec{{
		name: "SCAN", syntax: "key " + searchFilters + " [AFTER id] [ASC | DESC]" + searchForms,
		summary: "List a collection's objects in order of id.",
		notes:   "Paging with `AFTER` and the last id seen skips nothing, whatever is written between the pages.",
	}, {
		name: "SEARCH", syntax: "key " + searchFilters + " [ASC | DESC]" + searchForms,
		summary: "List a collection's strings in order of value.",
	}, {
		name: "NEARBY",
		syntax: "key " + searchFilters + " [DISTANCE] [SPARSE level] [BUFFER metres]" + searchFence + " [NODWELL]" + searchForms +
			" (POINT lat lon [metres] | ROAM key pattern metres [SCAN suffix])",
		summary: "List the objects nearest to a point, nearest first.",
	}, {
		name: "WITHIN", syntax: "key " + searchFilters + " [SPARSE level] [BUFFER (metres | property)]" + searchFence + searchForms + searchPlace,
		summary: "List the objects that lie wholly in an area.",
	}, {
		name:    "INTERSECTS",
		syntax:  "key " + searchFilters + " [SPARSE level] [BUFFER (metres | property)] [CLIP]" + searchFence + searchForms + searchPlace,
		summary: "List the objects that touch an area.",
	}} {
		s.arity, s.keys, s.role, s.mode, s.group = -2, 1, access.Read, modeRead, groupSearches
		s.parse = parseSearch
		register(s)
	}
	register(spec{
		name: "TEST", arity: -2, role: access.Read, mode: modeRead, group: groupSearches,
		syntax:  "(" + searchAreas + ") (WITHIN | INTERSECTS) [CLIP] (" + searchAreas + ")",
		summary: "Tell whether one area is within, or intersects, another.",
		notes:   "Each side may combine areas with `AND`, `OR`, `NOT` and parentheses.",
		parse:   parseRelation,
	})
}

func parseSearch(p *parser) command {
	words := p.step.words[len(p.step.words)-p.Len()-1:] // from the verb on
	p.Rest()
	q, err := query.Parse(words, query.Options{
		Script:    p.service.scripts.Source,
		CompileBy: p.deadline,
		Limits:    script.Limits{Memory: p.service.settings.Current().ScriptMaxMemory},
	})
	if err != nil {
		p.Fail(err)
		return nil
	}
	if q.Fence != nil {
		p.step.mode = modeSession
		return liveFence{q}
	}
	return typedSearch{q}
}

// A typedSearch is a search that answers in its reply.
type typedSearch struct{ query *query.Query }

func (s typedSearch) run(x *call) error {
	found, err := x.searchAnyShapes(s.query)
	if err != nil {
		return err
	}
	defer found.free()
	return found.write(x.reply)
}

// searchAnyShapes is search, on a moment if comparing the area with one object could take long. A
// search looks at the clock only between objects, which would be too late to let go of the lock.
func (x *call) searchAnyShapes(q *query.Query) (*results, error) {
	if q.Area == nil && q.Stored == nil {
		return x.search(q)
	}
	if view, _ := x.view(q.Key); view != nil { // search reports any error
		stats := view.Stats()
		// One object has at most the positions that are left when each of the others has one.
		most := stats.Points - (stats.Objects - stats.Strings)
		if most > 0 && (q.Stored != nil || geo.SearchIsCostly(q.Area, most)) {
			x.enterMoment()
		}
	}
	return x.search(q)
}

// Search is a search that hands its results to the caller.
type Search struct {
	Query *query.Query // not a fence
	// Each is called with each result in turn, until it returns false. A result is valid only
	// during the call, which must not block.
	Each func(*collection.Object) bool
	Page query.Page // the outcome
}

func (s *Search) row() string { return s.Query.Verb.String() }

func (s *Search) run(x *call) error {
	found, err := x.searchAnyShapes(s.Query)
	if err != nil {
		return err
	}
	defer found.free()
	s.Page = found.page
	for id := range found.ids.all {
		if !s.Each(found.object(id)) {
			break
		}
	}
	return nil
}

// A liveFence sends its events down the connection that asked for it.
type liveFence struct{ query *query.Query }

func (f liveFence) run(x *call) error {
	if member := x.service.member; member != nil { // a follower evaluates no fence
		if err := member.Writable(); err != nil {
			return err
		}
	}
	if roam := f.query.Fence.Roam; roam != nil {
		if err := x.allow([]byte(roam.Key)); err != nil {
			return err
		}
	}
	if key := f.query.Fence.ZonesFrom; key != "" {
		if err := x.allow([]byte(key)); err != nil {
			return err
		}
	}
	x.session.goLive(f.query)
	return nil
}

// storedArea returns the geometry that a GET area names. A string has none.
func (x *call) storedArea(ref query.Ref) (geo.Geometry, error) {
	view, err := x.holding(ref.Key, ref.ID)
	switch {
	case err != nil:
		return geo.Geometry{}, err
	case !view.Get(ref.ID, &x.object):
		return geo.Geometry{}, engine.ErrIDNotFound
	case x.object.IsText:
		return geo.Geometry{}, nil
	}
	return x.object.Geometry, nil
}

func parseRelation(p *parser) command {
	relation, err := query.ParseRelation(p.Rest())
	p.Fail(err)
	return runFunc(func(x *call) error {
		if err := relation.Resolve(x.storedArea); err != nil {
			return err
		}
		if x.alone {
			x.unlock() // geometries are immutable
		}
		holds := relation.Holds(x.expired)
		if !holds || !relation.Clips() {
			x.reply.Name("result").Bool(holds)
			return nil
		}
		x.reply.Record()
		x.reply.Name("result").Bool(true)
		x.reply.Name("object").JSON(relation.Clipped().AppendJSON)
		x.reply.End()
		return nil
	})
}

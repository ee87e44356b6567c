package command

import (
	"time"

	"latlng/collection"
	"latlng/internal/access"
	"latlng/internal/lang/redisgeo"
	"latlng/internal/spatial/geo"
	"latlng/resp"
)

func init() {
	const (
		unit    = " (" + unitSyntax + ")"
		options = " [ASC | DESC] [COUNT count [ANY]] [WITHCOORD] [WITHDIST] [WITHHASH]"
	)
	registerRedisGeo(spec{
		name: "GEOSEARCH", arity: -7, role: access.Read, mode: modeRead,
		syntax:  "key (FROMMEMBER member | FROMLONLAT lon lat) (BYRADIUS radius" + unit + " | BYBOX width height" + unit + ")" + options,
		summary: "List the members in a circle or a box, nearest first unless DESC is given.",
		parse:   parseGeoSearch(redisgeo.GeoSearch),
	})
	for _, s := range []spec{{
		name: "GEORADIUS", arity: -6, syntax: "key lon lat radius" + unit + options,
		summary: "Search as GEOSEARCH does with FROMLONLAT and BYRADIUS.", parse: parseGeoSearch(redisgeo.GeoRadius),
	}, {
		name: "GEORADIUSBYMEMBER", arity: -5, syntax: "key member radius" + unit + options,
		summary: "Search as GEOSEARCH does with FROMMEMBER and BYRADIUS.", parse: parseGeoSearch(redisgeo.GeoRadiusByMember),
	}} {
		s.role, s.mode = access.Read, modeRead
		readOnly := s
		readOnly.name, readOnly.summary = s.name+"_RO", "The same as "+s.name+"."
		registerRedisGeo(s, readOnly)
	}
}

// A geoSearch is GEOSEARCH, or one of its older forms.
type geoSearch struct {
	redisgeo.Search
	key []byte

	// The state of one attempt to answer.
	steps   int
	until   time.Time // when to give up; zero for never
	stopped bool
}

func parseGeoSearch(form redisgeo.Form) func(*parser) command {
	return func(p *parser) command {
		verb := p.step.words[len(p.step.words)-p.Len()-1]
		s := &geoSearch{key: p.Next()}
		s.Parse(&p.Scanner, form, verb)
		return s
	}
}

func (s *geoSearch) run(x *call) error {
	view, err := x.view(s.key)
	if view == nil {
		x.reply.Name("members").Array()
		x.reply.End()
		return err
	}
	if err := s.Locate(view, &x.object); err != nil {
		return err
	}
	// Like any search, one that runs long starts again on a snapshot.
	if s.answer(x, view, time.Now().Add(lockedTime)) {
		return nil
	}
	if x.reply.Restart(); !s.answer(x, x.detach(view), x.deadline) {
		return ErrTimeout
	}
	return nil
}

// answer writes the reply, and reports whether it could do so in time.
func (s *geoSearch) answer(x *call, view *collection.View, until time.Time) bool {
	w := x.reply
	s.until, s.stopped = until, false
	var found idList // for DESC, which has to wait for the last
	w.Name("members").Array()
	s.Run(view.Interruptible(s.stop), func(id []byte, at geo.Point) bool {
		if s.Desc {
			found.add(id)
		} else {
			s.write(w, id, at)
		}
		return !w.Full() && !s.stop()
	})
	if s.Desc {
		s.writeFarthest(x, view, &found)
	}
	w.End()
	return !s.stopped
}

func (s *geoSearch) writeFarthest(x *call, view *collection.View, found *idList) {
	written := 0
	for id := range found.backward {
		at, _ := x.position(view, id)
		s.write(x.reply, id, at)
		if written++; written == s.Count || x.reply.Full() || s.stop() {
			return
		}
	}
}

// stop is called after each small step. A look at the clock costs as much as one, so it looks after several.
func (s *geoSearch) stop() bool {
	const stepsPerLook = 32
	if s.steps++; s.steps%stepsPerLook == 0 && !s.until.IsZero() && time.Now().After(s.until) {
		s.stopped = true
	}
	return s.stopped
}

func (s *geoSearch) write(w *resp.Writer, id []byte, at geo.Point) {
	if !s.WithDist && !s.WithHash && !s.WithCoord {
		w.Bulk(id)
		return
	}
	w.Record()
	w.Name("member").Bulk(id)
	if s.WithDist {
		writeDistance(w.Name("distance"), redisgeo.Distance(s.Center, at, s.Unit))
	}
	if s.WithHash {
		w.Name("score").Int(redisgeo.Score(at))
	}
	if s.WithCoord {
		writeLonLat(w.Name("position"), at)
	}
	w.End()
}

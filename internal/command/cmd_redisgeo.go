package command

import (
	"strconv"

	"latlng/collection"
	"latlng/internal/access"
	"latlng/internal/engine"
	"latlng/internal/lang/args"
	"latlng/internal/lang/redisgeo"
	"latlng/internal/spatial/geo"
	"latlng/resp"
)

const unitSyntax = "M | KM | FT | MI"

func init() {
	registerRedisGeo(spec{
		name: "GEOADD", arity: -5, role: access.Report, mode: modeWrite, flags: flagGrows,
		syntax: "key [NX | XX] [CH] (lon lat member)...", summary: "Store points as SET does, and return how many are new.",
		notes: "It stores all of them or none. With CH, those that moved are counted too. The report role may not use NX, XX or CH.\n\n" +
			"[Redis GEO](redis.md) lists what differs from Redis in this group.",
		parse: parseGeoAdd,
	}, spec{
		name: "ZREM", arity: -3, role: access.Write, mode: modeWrite,
		syntax: "key member...", summary: "Delete objects as DEL does, all or none, and return how many there were.",
		parse: parseRemove,
	}, spec{
		name: "ZCARD", arity: 2, role: access.Read, mode: modeRead,
		syntax: "key", summary: "Count a collection's objects.",
		parse: parseCardinality,
	}, spec{
		name: "GEOPOS", arity: -2, role: access.Read, mode: modeRead,
		syntax: "key [member...]", summary: "Return each member's longitude and latitude, or nil.",
		parse: parseLookup("positions", writeLonLat, (*resp.Writer).NullArray),
	}, spec{
		name: "GEOHASH", arity: -2, role: access.Read, mode: modeRead,
		syntax: "key [member...]", summary: "Return each member's geohash of 11 characters, or nil.",
		parse: parseLookup("hashes", writeGeohash, (*resp.Writer).Null),
	}, spec{
		name: "GEODIST", arity: -4, role: access.Read, mode: modeRead,
		syntax: "key member1 member2 [" + unitSyntax + "]", summary: "Return the distance between two members, or nil.",
		parse: parseGeoDistance,
	})
}

// registerRedisGeo adds commands that have one key. As in Redis, a bad argument is their reply, and does
// not abort a transaction that queues them.
func registerRedisGeo(specs ...spec) {
	for _, s := range specs {
		parse := s.parse
		s.keys, s.group = 1, groupRedisGeo
		s.parse = func(p *parser) command {
			c := parse(p)
			if err := p.End(); err != nil {
				p.Scanner = args.Scanner{}
				return runFunc(func(*call) error { return err })
			}
			return c
		}
		register(s)
	}
}

// A geoAdd is GEOADD.
type geoAdd struct {
	key    []byte
	one    *Set            // if it has one member: from the arena, so that a pipeline treats it as a SET
	many   *engine.SetList // otherwise
	only   engine.Condition
	counts bool // CH: moves are counted, as well as new members
}

func parseGeoAdd(p *parser) command {
	g := p.arena.newGeoAdd()
	g.key = p.Next()
	for options := true; options; {
		switch {
		case g.only != engine.IfPresent && p.Keyword("NX"):
			g.only = engine.IfMissing
		case g.only != engine.IfMissing && p.Keyword("XX"):
			g.only = engine.IfPresent
		case p.Keyword("NX"), p.Keyword("XX"):
			p.Fail(redisgeo.ErrSyntax)
		case p.Keyword("CH"):
			g.counts = true
		default:
			options = false
		}
	}
	read := func(s *engine.Set) {
		s.Key, s.Only, s.Geometry, s.ID = g.key, g.only, geo.FromPoint(redisgeo.ReadPoint(&p.Scanner)), p.Next()
	}
	switch words := p.Len(); {
	case words == 0 || words%3 != 0:
		p.Fail(redisgeo.ErrSyntax)
	case words == 3:
		g.one = p.arena.newSet()
		read(&g.one.Set)
	default:
		sets := make([]engine.Set, words/3)
		for i := range sets {
			read(&sets[i])
		}
		g.many = engine.NewSetList(sets)
	}
	return g
}

func (g *geoAdd) run(x *call) error {
	var n int64
	count := func(effect engine.Effect) {
		if effect == engine.Created || effect == engine.Changed && g.counts {
			n++
		}
	}
	err := x.allowStoring(g.key, g.only == engine.Always && !g.counts) // the options tell what is stored
	switch {
	case err != nil:
	case g.one != nil:
		var effect engine.Effect
		effect, err = x.tx.Place(&g.one.Set)
		count(effect)
	default:
		err = x.tx.PlaceAll(g.many, count)
	}
	x.reply.Name("count").Int(n)
	return err
}

func parseRemove(p *parser) command {
	key, ids := p.Next(), p.Rest()
	return runFunc(func(x *call) error {
		if err := x.allow(key); err != nil {
			return err
		}
		n, err := x.tx.DeleteAll(key, ids)
		x.reply.Name("count").Int(int64(n))
		return err
	})
}

func parseCardinality(p *parser) command {
	key := p.Next()
	return runFunc(func(x *call) error {
		view, err := x.view(key)
		n := 0
		if view != nil {
			n = view.Len()
		}
		x.reply.Name("count").Int(int64(n))
		return err
	})
}

// viewOf is view for a command that reads only some objects. Only a large delete of one of them delays it.
func (x *call) viewOf(key []byte, ids [][]byte) (*collection.View, error) {
	if err := x.allow(key); err != nil {
		return nil, err
	}
	for _, id := range ids {
		if err := x.collections().SettledID(key, id); err != nil {
			return nil, err
		}
	}
	return x.collections().Collection(key), nil
}

// position finds a member in a view, which may be nil.
func (x *call) position(view *collection.View, id []byte) (geo.Point, bool) {
	if view == nil || !view.Get(id, &x.object) {
		return geo.Point{}, false
	}
	return redisgeo.Position(&x.object)
}

// parseLookup returns the parse function of a command that replies with something for each member.
func parseLookup(name string, write func(*resp.Writer, geo.Point), writeMissing func(*resp.Writer)) func(*parser) command {
	return func(p *parser) command {
		key, ids := p.Next(), p.Rest()
		return runFunc(func(x *call) error {
			view, err := x.viewOf(key, ids)
			if err != nil {
				return err
			}
			if view != nil && len(ids) > manyKeys {
				view = x.detach(view)
			}
			x.reply.Name(name).Array()
			for _, id := range ids {
				if at, ok := x.position(view, id); ok {
					write(x.reply, at)
				} else {
					writeMissing(x.reply)
				}
			}
			x.reply.End()
			return nil
		})
	}
}

func parseGeoDistance(p *parser) command {
	key, ids, unit := p.Next(), [][]byte{p.Next(), p.Next()}, redisgeo.Meter
	if p.Len() > 1 {
		p.Fail(redisgeo.ErrSyntax)
	} else if p.More() {
		unit = redisgeo.ReadUnit(&p.Scanner)
	}
	return runFunc(func(x *call) error {
		view, err := x.viewOf(key, ids)
		from, hasFrom := x.position(view, ids[0])
		if to, hasTo := x.position(view, ids[1]); hasFrom && hasTo {
			writeDistance(x.reply.Name("distance"), redisgeo.Distance(from, to, unit))
		} else {
			x.reply.Name("distance").Null()
		}
		return err
	})
}

func writeLonLat(w *resp.Writer, at geo.Point) {
	w.Array()
	w.Double(at.Lon)
	w.Double(at.Lat)
	w.End()
}

func writeGeohash(w *resp.Writer, at geo.Point) {
	var room [11]byte
	w.Bulk(redisgeo.AppendHash(room[:0], at))
}

// writeDistance writes four decimals. Redis sends them as a string, even in RESP3.
func writeDistance(w *resp.Writer, distance float64) {
	w.JSON(func(dst []byte) []byte { return strconv.AppendFloat(dst, distance, 'f', 4, 64) })
}

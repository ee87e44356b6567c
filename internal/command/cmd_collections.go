package command

import (
	"cmp"

	"latlng/internal/access"
	"latlng/internal/engine"
	"latlng/internal/spatial/geo"
	"latlng/resp"
)

func init() {
	register(spec{
		name: "KEYS", arity: 2, role: access.Read, mode: modeRead, group: groupCollections,
		syntax: "pattern", summary: "List the user's collections that match a glob, in order.",
		parse: parseKeys,
	}, spec{
		name: "DBSIZE", arity: 1, role: access.Read, mode: modeRead, group: groupCollections,
		summary: "Count the user's collections.",
		parse:   plain(countKeys),
	}, spec{
		name: "TYPE", arity: 2, keys: 1, role: access.Read, mode: modeRead, group: groupCollections,
		syntax: "key", summary: "Return `hash` if a collection exists, else `none`.",
		parse: parseType,
	}, spec{
		name: "BOUNDS", arity: 2, keys: 1, role: access.Read, mode: modeRead, group: groupCollections,
		syntax: "key", summary: "Return the box around a collection's geometries, or nil.",
		notes: "The corners are south-west and north-east, each with its longitude first. JSON has a Polygon.",
		parse: parseBounds,
	}, spec{
		name: "STATS", arity: -2, keys: allKeys, role: access.Read, mode: modeRead, group: groupCollections,
		syntax: "key...", summary: "Return the size in memory and the numbers of objects, positions and strings of collections.",
		parse: parseStats,
	}, spec{
		name: "DROP", arity: 2, keys: 1, role: access.Write, mode: modeWrite, group: groupCollections,
		syntax: "key", summary: "Delete a collection and its history, and return 1 if there was either.",
		parse: parseDrop,
	}, spec{
		name: "RENAME", arity: 3, keys: 2, role: access.Write, mode: modeWrite, group: groupCollections,
		syntax: "key newkey", summary: "Rename a collection, replacing any of the new name.",
		notes: "It is refused if either name has a hook or a channel.",
		parse: parseRename(engine.Always),
	}, spec{
		name: "RENAMENX", arity: 3, keys: 2, role: access.Write, mode: modeWrite, group: groupCollections,
		syntax: "key newkey", summary: "Rename a collection if the new name is free, and return 1 if it was.",
		parse: parseRename(engine.IfMissing),
	}, spec{
		name: "FLUSHDB", arity: -1, role: access.Admin, mode: modeWrite, flags: flagGlobal | flagNoScript, group: groupCollections,
		syntax: "[SYNC | ASYNC]", summary: "Delete every collection, history, hook, channel, subscription, consumer group and webhook job.",
		notes: "The option is accepted for Redis clients, and changes nothing.",
		parse: parseFlush,
	})
}

// manyKeys is about as many as can be listed in a millisecond.
const manyKeys = 4096

// eachKey visits the user's collections that match a pattern, in order.
func (x *call) eachKey(pattern string, visit func(key string)) {
	if x.db != nil && x.db.CountKeys() > manyKeys {
		x.enterMoment()
	}
	x.collections().Keys(pattern, func(key string) bool {
		if x.user.SeesKey([]byte(key)) {
			visit(key)
		}
		return true
	})
}

func parseKeys(p *parser) command {
	pattern := string(p.Next())
	return runFunc(func(x *call) error {
		x.reply.Name("keys").Array()
		x.eachKey(pattern, x.reply.String)
		x.reply.End()
		return nil
	})
}

func countKeys(x *call) error {
	var n int64
	x.eachKey("*", func(string) { n++ })
	x.reply.Name("count").Int(n)
	return nil
}

func parseType(p *parser) command {
	key := p.Next()
	return runFunc(func(x *call) error {
		if err := x.allow(key); err != nil {
			return err
		}
		// A collection stays until a large delete has taken its last object, so this need not wait for one.
		if x.collections().Collection(key) == nil {
			x.reply.Miss(engine.ErrKeyNotFound).Status("none")
		} else {
			x.reply.Name("type").Status("hash")
		}
		return nil
	})
}

func parseBounds(p *parser) command {
	key := p.Next()
	return runFunc(func(x *call) error {
		view, err := x.existing(key)
		if err != nil {
			return x.orNull(err)
		}
		switch box, ok := view.Bounds(); {
		case !ok:
			x.reply.Name("bounds").Null()
		case x.reply.Format().JSON:
			x.reply.Name("bounds").JSON(geo.FromRect(box).AppendJSON)
		default:
			writeCorners(x.reply, box)
		}
		return nil
	})
}

func writeCorners(w *resp.Writer, box geo.Rect) {
	w.Array()
	for _, corner := range []geo.Point{box.Min, box.Max} {
		w.Array()
		w.Float(corner.Lon)
		w.Float(corner.Lat)
		w.End()
	}
	w.End()
}

func parseStats(p *parser) command {
	keys := p.Rest()
	return runFunc(func(x *call) error {
		w := x.reply
		w.Name("stats").Array()
		for _, key := range keys {
			view, err := x.view(key)
			if err != nil {
				return err
			}
			if view == nil {
				w.Null()
				continue
			}
			stats := view.Stats()
			figure := func(name string, n int) {
				w.String(name)
				w.Float(float64(n)) // Tile38's are strings in RESP
			}
			w.Pairs()
			figure("in_memory_size", stats.Size)
			figure("num_objects", stats.Objects)
			figure("num_points", stats.Points)
			figure("num_strings", stats.Strings)
			w.End()
		}
		w.End()
		return nil
	})
}

func parseDrop(p *parser) command {
	key := p.Next()
	return runFunc(func(x *call) error {
		if err := x.allow(key); err != nil {
			return err
		}
		dropped, err := x.tx.Drop(key)
		x.reply.Bool(dropped)
		return err
	})
}

type rename struct {
	from, to []byte
	only     engine.Condition
}

func parseRename(only engine.Condition) func(*parser) command {
	return func(p *parser) command { return rename{p.Next(), p.Next(), only} }
}

func (c rename) allowed(x *call) error { return cmp.Or(x.allow(c.from), x.allow(c.to)) }

func (c rename) run(x *call) error {
	if err := c.allowed(x); err != nil {
		return err
	}
	renamed, err := x.tx.Rename(c.from, c.to, c.only)
	if c.only == engine.IfMissing {
		x.reply.Bool(renamed)
	}
	return err
}

func parseFlush(p *parser) command {
	if !p.Keyword("SYNC") {
		p.Keyword("ASYNC")
	}
	return runFunc(func(x *call) error { return x.tx.Flush() })
}

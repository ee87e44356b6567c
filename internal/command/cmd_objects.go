package command

import (
	"errors"
	"slices"
	"time"

	"latlng/collection"
	"latlng/internal/access"
	"latlng/internal/engine"
)

func init() {
	register(spec{
		name: "GET", arity: -3, keys: 1, role: access.Read, mode: modeRead, group: groupObjects,
		syntax: "key id " + displaySyntax, summary: "Return an object, or nil.",
		notes: "POINT is the centre of the bounding box, as `lat lon` and any `z`. HASH has 1 to 12 characters. An object without a position, such as a string, has nil for those forms. " +
			"WITHTIME makes the reply an array that ends with the device's time, or with nil if no report gave one.",
		parse: parseGet,
	}, spec{
		name: "EXISTS", arity: 3, keys: 1, role: access.Read, mode: modeRead, group: groupObjects,
		syntax: "key id", summary: "Tell whether a collection has an object.",
		parse: parseExists,
	}, spec{
		name: "DEL", arity: -3, keys: 1, role: access.Write, mode: modeWrite, group: groupObjects,
		syntax: "key id [ERRON404]", summary: "Delete an object, and return 1 if there was one.",
		notes: "With ERRON404, a missing object is an error. A collection vanishes with its last object.",
		parse: parseDelete,
	}, spec{
		name: "PDEL", arity: 3, keys: 1, role: access.Write, mode: modeWrite, group: groupObjects,
		syntax: "key pattern", summary: "Delete the objects whose ids match a glob, and return their number.",
		notes: "It deletes all of them or none. A large one works in steps, during which searches of the collection, and commands on ids that it matches, wait.",
		parse: parseDeleteMatching,
	}, spec{
		name: "EXPIRE", arity: 4, keys: 1, role: access.Write, mode: modeWrite, group: groupObjects,
		syntax: "key id seconds", summary: "Have an object deleted after a time, and return 1 if it exists.",
		notes: "The seconds may be fractional. The deadline is absolute, so it passes even while the server is down.",
		parse: parseExpire,
	}, spec{
		name: "PERSIST", arity: 3, keys: 1, role: access.Write, mode: modeWrite, group: groupObjects,
		syntax: "key id", summary: "Remove an object's expiry, and return 1 if it had one.",
		parse: parsePersist,
	}, spec{
		name: "TTL", arity: 3, keys: 1, role: access.Read, mode: modeRead, group: groupObjects,
		syntax: "key id", summary: "Return the whole seconds that an object has left: -1 if it does not expire, -2 if it is missing.",
		parse: parseTTL,
	})
}

// find reads an object into x.object.
func (x *call) find(key, id []byte) (*collection.Object, error) {
	view, err := x.holding(key, id)
	if err == nil && !view.Get(id, &x.object) {
		err = engine.ErrIDNotFound
	}
	return &x.object, err
}

// missing reports whether an error says only that an object is not there.
func missing(err error) bool {
	return errors.Is(err, engine.ErrKeyNotFound) || errors.Is(err, engine.ErrIDNotFound)
}

// orElse turns the error for a missing object into RESP's integer for that.
func (x *call) orElse(err error, n int64) error {
	if missing(err) {
		x.reply.Miss(err).Int(n)
		return nil
	}
	return err
}

// orNull is orElse for a reply of nil.
func (x *call) orNull(err error) error {
	if missing(err) {
		x.reply.Miss(err).Null()
		return nil
	}
	return err
}

// show replies with an object, or nil.
func (x *call) show(key, id []byte, d *display) error {
	o, err := x.find(key, id)
	if err != nil {
		return x.orNull(err)
	}
	// A geometry is immutable, so a large one can be written without the lock.
	if x.alone && x.tx == nil && !o.IsText && o.Geometry.NumPoints() > largeGeometry {
		o.Fields = slices.Clone(o.Fields)
		x.unlock()
	}
	d.write(x.reply, o)
	return nil
}

const largeGeometry = 1000 // positions

func parseGet(p *parser) command {
	key, id := p.Next(), p.Next()
	var d display
	d.parse(p)
	return runFunc(func(x *call) error { return x.show(key, id, &d) })
}

func parseExists(p *parser) command {
	key, id := p.Next(), p.Next()
	return runFunc(func(x *call) error {
		view, err := x.holding(key, id)
		if err != nil {
			return err
		}
		x.reply.Name("exists").Bool(view.Get(id, &x.object))
		return nil
	})
}

func parseDelete(p *parser) command {
	key, id, strict := p.Next(), p.Next(), false
	for p.More() {
		if strict = p.Keyword("ERRON404"); !strict {
			p.Reject()
		}
	}
	return runFunc(func(x *call) error {
		if err := x.allow(key); err != nil {
			return err
		}
		err := x.tx.Delete(key, id)
		if err != nil && (strict || !missing(err)) {
			return err
		}
		x.reply.Bool(err == nil)
		return nil
	})
}

func parseDeleteMatching(p *parser) command {
	key, pattern := p.Next(), string(p.Next())
	return runFunc(func(x *call) error {
		if err := x.allow(key); err != nil {
			return err
		}
		n, err := x.deleteMatching(key, pattern)
		x.reply.Int(int64(n))
		return err
	})
}

func (x *call) deleteMatching(key []byte, pattern string) (int, error) {
	if x.atomic {
		return x.tx.DeleteMatching(key, pattern)
	}
	if n, done, err := x.tx.DeleteFewMatching(key, pattern); done {
		return n, err
	}
	x.unlock()
	n, err := x.service.engine.DeleteMatching(x.user.Account, key, pattern)
	x.dependOn(x.service.engine.Last())
	return n, err
}

func parseExpire(p *parser) command {
	key, id, ttl := p.Next(), p.Next(), p.Seconds()
	return runFunc(func(x *call) error {
		if err := x.allow(key); err != nil {
			return err
		}
		if err := x.tx.Expire(key, id, ttl); err != nil {
			return x.orElse(err, 0)
		}
		x.reply.Int(1)
		return nil
	})
}

func parsePersist(p *parser) command {
	key, id := p.Next(), p.Next()
	return runFunc(func(x *call) error {
		if err := x.allow(key); err != nil {
			return err
		}
		had, err := x.tx.Persist(key, id)
		if err != nil {
			return x.orElse(err, 0)
		}
		x.reply.Bool(had)
		return nil
	})
}

func parseTTL(p *parser) command {
	key, id := p.Next(), p.Next()
	return runFunc(func(x *call) error {
		o, err := x.find(key, id)
		if err != nil {
			return x.orElse(err, -2)
		}
		seconds := int64(-1)
		if o.Deadline != 0 {
			seconds = max(0, o.Deadline-x.service.engine.Now()) / int64(time.Second)
		}
		x.reply.Name("ttl").Int(seconds)
		return nil
	})
}

package command

import (
	"errors"

	"latlng/internal/access"
	"latlng/internal/engine"
	"latlng/internal/lang/args"
	"latlng/internal/lang/filter"
)

func init() {
	register(spec{
		name: "FSET", arity: -5, keys: 1, role: access.Write, mode: modeWrite, flags: flagGrows, group: groupObjects,
		syntax:  "key id [XX] (name value)... [RETURN " + displaySyntax + "]",
		summary: "Set fields of an object, and return how many changed.",
		notes: "A value that is JSON keeps its type, and anything else is a string. Writing `0` removes a field. " +
			"The names `z`, `lat` and `lon` are reserved. With XX, a missing object is not an error.",
		parse: parseSetFields,
	}, spec{
		name: "FGET", arity: 4, keys: 1, role: access.Read, mode: modeRead, group: groupObjects,
		syntax: "key id name", summary: "Return a field, or 0 if the object has none of that name.",
		notes: "A name such as `engine.rpm` reaches into a JSON value.",
		parse: parseGetField,
	}, spec{
		name: "FEXISTS", arity: 4, keys: 1, role: access.Read, mode: modeRead, group: groupObjects,
		syntax: "key id name", summary: "Tell whether an object has a field.",
		parse: parseFieldExists,
	})
}

type setFields struct {
	key, id  []byte
	edits    []filter.Edit
	ifExists bool
	returns  bool
	display  display
}

func parseSetFields(p *parser) command {
	s := &setFields{key: p.Next(), id: p.Next()}
	for p.More() {
		switch {
		case p.Keyword("XX"):
			s.ifExists = true
		case p.Keyword("RETURN"):
			s.returns = true
			s.display.parse(p)
		default:
			s.edits = p.arena.appendEdit(s.edits, p.edit())
		}
	}
	if len(s.edits) == 0 {
		p.Fail(args.ErrCount)
	}
	presort(s.edits)
	return s
}

func (s *setFields) run(x *call) error {
	if err := x.allow(s.key); err != nil {
		return err
	}
	changed, err := x.tx.SetFields(s.key, s.id, s.edits)
	switch {
	case err != nil && (!s.ifExists || !errors.Is(err, engine.ErrIDNotFound)):
		return err
	case s.returns:
		return x.show(s.key, s.id, &s.display)
	}
	x.reply.Int(int64(changed))
	return nil
}

func parseGetField(p *parser) command {
	key, id, name := p.Next(), p.Next(), p.Next()
	return runFunc(func(x *call) error {
		o, err := x.find(key, id)
		if err != nil {
			return err
		}
		value, _ := o.Fields.Lookup(name)
		writeFieldValue(x.reply.Name("value"), value)
		return nil
	})
}

func parseFieldExists(p *parser) command {
	key, id, name := p.Next(), p.Next(), p.Next()
	return runFunc(func(x *call) error {
		o, err := x.find(key, id)
		if err != nil {
			return err
		}
		_, exists := o.Fields.Lookup(name)
		x.reply.Name("exists").Bool(exists)
		return nil
	})
}

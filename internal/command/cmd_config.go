package command

import (
	"bytes"

	"latlng/internal/access"
)

func init() {
	register(spec{
		name: "CONFIG GET", arity: -3, role: access.Admin, mode: modeFree, flags: flagGlobal | flagNoScript,
		group: groupServer, syntax: "pattern [pattern ...]", summary: "List the settings whose names match.",
		notes: "A secret that is set reads `(hidden)`.",
		parse: parseConfigGet,
	}, spec{
		name: "CONFIG SET", arity: -3, role: access.Admin, mode: modeUnlocked, flags: flagGlobal,
		group: groupServer, syntax: "name [value]", summary: "Change a live setting, or without a value restore its default.",
		notes: "[Configuration](configuration.md) says which settings are live.",
		parse: parseConfigSet,
		// Counted from the end, since some clients send the command's name as one word.
		redact: func(words [][]byte) [][]byte { return redactFrom(len(words) - 1)(words) },
	}, spec{
		name: "CONFIG REWRITE", arity: 2, role: access.Admin, mode: modeUnlocked, flags: flagGlobal,
		group: groupServer, summary: "Save what CONFIG SET changed, for the next start.",
		parse: plain(func(x *call) error { return x.service.settings.Rewrite() }),
	})
}

func parseConfigGet(p *parser) command {
	var patterns []string
	for _, word := range p.Rest() {
		patterns = append(patterns, string(bytes.ToLower(word)))
	}
	return runFunc(func(x *call) error {
		x.reply.Name("properties").Map()
		for _, entry := range x.service.settings.Get(patterns...) {
			x.reply.String(entry.Name)
			x.reply.String(entry.Value)
		}
		x.reply.End()
		return nil
	})
}

func parseConfigSet(p *parser) command {
	name, value := string(p.Next()), ""
	if p.More() {
		value = string(p.Next())
	}
	return runFunc(func(x *call) error {
		if err := x.service.settings.Set(name, value); err != nil {
			return err
		}
		x.service.logger.Info("setting changed", "name", name, "user", x.user.Name)
		return nil
	})
}

package command

import (
	"regexp"
	"strings"

	"latlng/resp"
)

// An argument is a part of a command's syntax, in the terms of COMMAND DOCS.
type argument struct {
	name     string
	kind     string // string, pure-token, block or oneof
	optional bool
	multiple bool
	parts    []argument // of a block or a oneof
}

var syntaxToken = regexp.MustCompile(`[][()|…]|\.\.\.|[^][()|…\s.]+`)

// parseSyntax reads spec.syntax, and reports whether its brackets match.
func parseSyntax(syntax string) (arguments []argument, ok bool) {
	r := syntaxReader{tokens: syntaxToken.FindAllString(syntax, -1)}
	arguments = r.sequence()
	return arguments, len(r.tokens) == 0 && !r.unclosed
}

type syntaxReader struct {
	tokens   []string
	unclosed bool
}

func (r *syntaxReader) take(token string) bool {
	if len(r.tokens) == 0 || r.tokens[0] != token {
		return false
	}
	r.tokens = r.tokens[1:]
	return true
}

func (r *syntaxReader) sequence() (arguments []argument) {
	for len(r.tokens) > 0 && !strings.ContainsAny(r.tokens[0], "])|") {
		var a argument
		switch word := r.tokens[0]; {
		case r.take("["):
			a = r.alternatives("]")
			a.optional = true
		case r.take("("):
			a = r.alternatives(")")
		case r.take(word) && word == strings.ToUpper(word):
			a = argument{name: strings.ToLower(word), kind: "pure-token"}
		default:
			a = argument{name: word, kind: "string"}
		}
		if r.take("...") || r.take("…") {
			a.multiple = true
		}
		arguments = append(arguments, a)
	}
	return arguments
}

func (r *syntaxReader) alternatives(closer string) argument {
	choices := []argument{combine("block", r.sequence())}
	for r.take("|") {
		choices = append(choices, combine("block", r.sequence()))
	}
	if !r.take(closer) {
		r.unclosed = true
	}
	return combine("oneof", choices)
}

func combine(kind string, parts []argument) argument {
	if len(parts) == 1 {
		return parts[0]
	}
	names := make([]string, len(parts))
	for i, part := range parts {
		names[i] = part.name
	}
	return argument{name: strings.Join(names, "-"), kind: kind, parts: parts}
}

func writeArguments(w *resp.Writer, arguments []argument) {
	w.Array()
	for _, a := range arguments {
		w.Map()
		w.String("name")
		w.String(a.name)
		w.String("type")
		w.String(a.kind)
		if a.kind == "pure-token" {
			w.String("token")
			w.String(strings.ToUpper(a.name))
		}
		w.String("flags")
		w.Array()
		if a.optional {
			w.Status("optional")
		}
		if a.multiple {
			w.Status("multiple")
		}
		w.End()
		if a.parts != nil {
			w.String("arguments")
			writeArguments(w, a.parts)
		}
		w.End()
	}
	w.End()
}

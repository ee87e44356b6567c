package command

import (
	"bytes"
	"errors"
	"reflect"
	"strings"
	"testing"

	"latlng/internal/access"
	"latlng/resp"
)

func TestRowsAreComplete(t *testing.T) {
	for _, s := range rows {
		if _, ok := parseSyntax(s.syntax); !ok {
			t.Errorf("%s: the brackets of its syntax do not match", s.name)
		}
		if s.name != strings.ToUpper(s.name) || s.parse == nil || s.arity == 0 || !strings.HasSuffix(s.summary, ".") {
			t.Errorf("%s lacks capitals, a parse function, an arity or a summary", s.name)
		}
		if s.keys > 0 && s.accepts(s.keys-1) {
			t.Errorf("%s: its arity does not cover its keys", s.name)
		}
		if s.role == access.Anyone && (s.mode == modeRead || s.mode == modeWrite) {
			t.Errorf("%s reaches the data without a sign-in", s.name)
		}
		if s.mode == modeWrite && s.role < access.Write && s.role != access.Report && !s.is(flagScript) {
			t.Errorf("%s lets a reader write", s.name)
		}
	}
}

// example makes a request from a row's syntax: no options, and the first of each choice.
func example(s *spec) [][]byte {
	words := bytes.Fields([]byte(s.name))
	var add func(...argument)
	add = func(arguments ...argument) {
		for _, a := range arguments {
			switch {
			case a.optional:
			case a.kind == "oneof":
				add(a.parts[0])
			case a.kind == "block":
				add(a.parts...)
			case a.kind == "pure-token":
				words = append(words, []byte(strings.ToUpper(a.name)))
			default:
				words = append(words, []byte("1"))
			}
		}
	}
	arguments, _ := parseSyntax(s.syntax)
	add(arguments...)
	return words
}

func TestArityAllowsTheSyntax(t *testing.T) {
	for _, s := range rows {
		if n := len(example(s)) - len(strings.Fields(s.name)); !s.accepts(n) {
			t.Errorf("%s: arity %d refuses %q", s.name, s.arity, example(s))
		}
	}
}

// The table's check of keys is skipped by Do, so each command has its own.
func TestCommandsCheckTheirCollections(t *testing.T) {
	s := start(t)
	root := &access.User{Role: access.Admin}
	confined := &access.User{Role: access.Admin, Collections: []string{"other"}}
	for _, row := range rows {
		p := parser{service: s.Service, user: root}
		st := p.prepare(example(row))
		if row.keys == 0 || st.err != nil {
			continue
		}
		x := call{service: s.Service, user: confined, reply: resp.NewWriter(resp.Format{}, 0)}
		x.reply.Begin()
		x.lock(st.mode)
		err := x.execute(&st)
		x.finish()
		if !errors.Is(err, access.ErrDenied) {
			t.Errorf("%s: got %v", row.name, err)
		}
	}
}

func TestSyntaxBecomesArguments(t *testing.T) {
	got, _ := parseSyntax("key... [FIELD name]... (A | b)")
	want := []argument{
		{name: "key", kind: "string", multiple: true},
		{name: "field-name", kind: "block", optional: true, multiple: true,
			parts: []argument{{name: "field", kind: "pure-token"}, {name: "name", kind: "string"}}},
		{name: "a-b", kind: "oneof", parts: []argument{{name: "a", kind: "pure-token"}, {name: "b", kind: "string"}}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
	for _, syntax := range []string{"[a", "a]", "(a]", "a | b"} {
		if _, ok := parseSyntax(syntax); ok {
			t.Errorf("%q passed", syntax)
		}
	}
}

package command

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"latlng/internal/access"
)

var update = flag.Bool("update", false, "rewrite docs/commands.md")

const referencePath = "../../docs/commands.md"

const referenceIntro = `# Commands

<!-- Made from the command table by: go test ./internal/command -run Reference -update -->

Any Redis client can send these commands. This stores a position with a field, and reads the field back:

~~~console
$ redis-cli -p 9851 SET fleet van7 FIELD speed 12 POINT 51.5 -0.12
OK
$ redis-cli -p 9851 FGET fleet van7 speed
"12"
~~~

A *key* names a collection of objects. Each has an *id*, a geometry or a string, and may have fields and an expiry.
Keywords ignore case; keys, ids and field names do not. Arguments are ~lat lon~, GeoJSON is ~lon,lat~, and distances are metres;
only [Redis's commands](#redis-geo) take ~lon lat~ and a unit.
A glob knows ~*~, ~?~, ~[a-c]~ and ~[^a]~.

Below, ~[ ]~ is optional, ~|~ separates choices, ~( )~ groups, and ~...~ follows what may repeat.
Each command names the least role that may run it.

A request is a RESP array of strings, or a line of up to 64 KiB. On a line, a word may be quoted with ~'~ or ~"~, and a JSON
object needs no quotes. Until a client has authenticated, a request is at most 16 KiB and 16 words. A reply is sent only once
what it depends on is in the log, and the commands of a pipeline share that wait.

`

var groupTitles = [len(groupNames)]string{
	groupObjects:       "Objects",
	groupCollections:   "Collections",
	groupSearches:      "Searches",
	groupRedisGeo:      "Redis GEO",
	groupFences:        "Hooks and channels",
	groupSubscriptions: "Event subscriptions",
	groupQueue:         "The webhook queue",
	groupPubSub:        "Publish and subscribe",
	groupTransactions:  "Transactions",
	groupScripts:       "Scripts",
	groupConnection:    "The connection",
	groupServer:        "The server",
}

func reference() string {
	var index, body strings.Builder
	index.WriteString("| Group | Commands |\n|---|---|\n")
	for g, title := range groupTitles {
		var links []string
		fmt.Fprintf(&body, "\n## %s\n", title)
		for _, s := range sortedRows() {
			if s.group != group(g) {
				continue
			}
			links = append(links, fmt.Sprintf("[%s](#%s)", s.name, strings.ToLower(strings.ReplaceAll(s.name, " ", "-"))))
			fmt.Fprintf(&body, "\n### %s\n\n```\n%s\n```\n\n%s %s\n", s.name, wrapSyntax(s.name+" "+s.syntax), s.summary, rights(s))
			if s.notes != "" {
				fmt.Fprintf(&body, "\n%s\n", s.notes)
			}
		}
		fmt.Fprintf(&index, "| %s | %s |\n", title, strings.Join(links, ", "))
	}
	return strings.ReplaceAll(referenceIntro, "~", "`") + index.String() + body.String()
}

func rights(s *spec) string {
	switch {
	case s.role == access.Report:
		return "Role: report or write."
	case s.role == access.Anyone:
		return "Needs no sign-in."
	case s.is(flagGlobal):
		return fmt.Sprintf("Role: %s, with every collection and no account.", s.role)
	}
	return fmt.Sprintf("Role: %s.", s.role)
}

// wrapSyntax breaks lines between arguments, or failing that between choices.
func wrapSyntax(syntax string) string {
	const width = 100
	var pieces []string
	depth := 0
	for word := range strings.FieldsSeq(syntax) {
		if depth == 0 || depth == 1 && word == "|" {
			pieces = append(pieces, word)
		} else {
			pieces[len(pieces)-1] += " " + word
		}
		depth += strings.Count(word, "[") + strings.Count(word, "(") - strings.Count(word, "]") - strings.Count(word, ")")
	}
	lines := []string{pieces[0]}
	for _, piece := range pieces[1:] {
		if len(lines[len(lines)-1])+1+len(piece) > width {
			lines = append(lines, "   ")
		}
		lines[len(lines)-1] += " " + piece
	}
	return strings.Join(lines, "\n")
}

func TestReferenceIsCurrent(t *testing.T) {
	if *update {
		if err := os.WriteFile(referencePath, []byte(reference()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	have, err := os.ReadFile(referencePath)
	if err != nil || strings.ReplaceAll(string(have), "\r\n", "\n") != reference() {
		t.Errorf("docs/commands.md is out of date (%v); run: go test ./internal/command -run Reference -update", err)
	}
}

package filter

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	maxPathBytes = 1024
	maxPathParts = 32
)

var (
	pathEscape = regexp.MustCompile(`(?s)\\.`)
	// These modifiers return no more than they are given.
	pathModifier = regexp.MustCompile(`(^|[.|])@(this|keys|values|reverse|flatten)\b([^:]|$)`)
	// Other modifiers, multipaths and literals build values, and each can double the last.
	pathBuilder = regexp.MustCompile(`(^|[.|(\[])[\x00- ]*[@[{!]`)
)

// CheckPath refuses a gjson path whose cost the size of the document does not bound.
func CheckPath(path string) error {
	if len(path) > maxPathBytes {
		return fmt.Errorf("a path has at most %d bytes", maxPathBytes)
	}
	syntax := PathSyntax(path)
	if strings.Count(syntax, ".")+strings.Count(syntax, "|") >= maxPathParts {
		return fmt.Errorf("a path has at most %d parts", maxPathParts)
	}
	// Twice, since a match takes the separator that the next one starts with.
	for range 2 {
		syntax = pathModifier.ReplaceAllString(syntax, "${1}_$3")
	}
	if pathBuilder.MatchString(syntax) {
		return errPathBuilds
	}
	return nil
}

var errPathBuilds = errors.New(`put \ before a part that starts with one of @ [ { ! to use it as a name`)

// PathSyntax blanks the escaped characters of a path, so that those left have their special meaning.
func PathSyntax(path string) string { return pathEscape.ReplaceAllString(path, "_") }

// valueAt returns the value that a path leads to in a JSON document.
func valueAt(document, path string) (Value, bool) {
	switch found := follow(document, path); {
	case !found.Exists():
		return Value{}, false
	case found.Type == gjson.JSON:
		return Value{JSON, []byte(found.Raw)}, true
	default:
		return parseScalar([]byte(found.Raw)), true
	}
}

// follow takes a path with a query, such as tags.#(=="red"), as gjson does, and any other as plain names between dots.
func follow(document, path string) (found gjson.Result) {
	if strings.Contains(path, "#(") && CheckPath(path) == nil {
		return gjson.Get(document, path)
	}
	for name := range strings.SplitSeq(path, ".") {
		if found = member(document, name); !found.Exists() {
			break
		}
		document = found.Raw
	}
	return found
}

// member returns one member or element of a JSON document, or for "#" the length of an array.
func member(document, name string) gjson.Result {
	if document == "" || document[0] != '{' && document[0] != '[' {
		return gjson.Result{}
	}
	if name != "#" {
		name = gjson.Escape(name)
	}
	return gjson.Get(document, name)
}

package config

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// readFile turns a TOML file into assignments.
func readFile(path string) ([]assignment, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var doc map[string]any
	if err := toml.Unmarshal(data, &doc); err != nil {
		return nil, syntaxError(path, data, err)
	}
	var list []assignment
	for _, name := range slices.Sorted(maps.Keys(doc)) {
		s := find(name)
		if s == nil {
			return nil, fmt.Errorf("%s: unknown setting %q", path, name)
		}
		text, err := textOf(s.kind(), doc[name])
		if err != nil {
			return nil, fmt.Errorf("%s: %s: %w", path, name, err)
		}
		list = append(list, assignment{s, text, path})
	}
	return list, nil
}

// syntaxError names the line and its setting. It keeps the parser's own words
// only for a setting that is not secret, because they may quote the value.
func syntaxError(path string, data []byte, err error) error {
	bad, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return fmt.Errorf("%s: %w", path, err)
	}
	row, column := bad.Position()
	lines := bytes.Split(data, []byte("\n"))
	name, _, _ := bytes.Cut(lines[min(row, len(lines))-1], []byte("="))
	where := fmt.Sprintf("%s:%d:%d", path, row, column)
	s := find(string(bytes.TrimSpace(name)))
	switch {
	case s == nil:
		return fmt.Errorf(`%s: not valid TOML: want name = value, with text in "quotes", on lines that end in LF or CRLF`, where)
	case s.is(secret):
		return fmt.Errorf(`%s: %s: not valid TOML: want it once, with text in "quotes"`, where, s.name)
	}
	return fmt.Errorf(`%s: %s: %w (text goes in "quotes")`, where, s.name, err)
}

// textOf writes a TOML value as the environment or a flag would give it.
func textOf(kind string, v any) (string, error) {
	if s, ok := v.(string); ok {
		return s, nil
	}
	switch kind {
	case kindText:
		return "", errors.New(`want text in "quotes"`)
	case kindUsers:
		var inline strings.Builder
		err := toml.NewEncoder(&inline).SetTablesInline(true).Encode(map[string]any{"users": v})
		return strings.TrimPrefix(inline.String(), "users = "), err
	case kindNetworks, kindOrigins, kindPairs:
		return strings.Join(flatten("", v), ","), nil
	}
	return fmt.Sprint(v), nil
}

// flatten lists the items of an array, or those of a table as name=value.
// TOML reads an unquoted name with a dot as a table within a table, so names are joined again.
func flatten(name string, v any) (list []string) {
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			list = append(list, flatten(name, item)...)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			list = append(list, flatten(strings.TrimPrefix(name+"."+key, "."), v[key])...)
		}
	default:
		list = []string{strings.TrimPrefix(fmt.Sprintf("%s=%v", name, v), "=")}
	}
	return list
}

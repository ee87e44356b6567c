package filter

import (
	"bytes"
	"strings"
	"testing"

	"latlng/internal/spatial/geo"
)

// meets asks a condition about one van.
func meets(t *testing.T, c Condition) bool {
	g, err := geo.Parse([]byte(`{"type":"Feature","geometry":{"type":"Point","coordinates":[1,2,30]},` +
		`"properties":{"tier":2,"owner":{"city":"Porto"},"none":null}}`))
	if err != nil {
		t.Fatal(err)
	}
	ok, err := c([]byte("v1"), g, pack("score", "12", "driver", "Ana", "cold", "true", "info", `{"tags":["x","y"]}`, "two words", "2"), Zone{})
	if err != nil {
		t.Fatal(err)
	}
	return ok
}

func TestClauses(t *testing.T) {
	for clause, want := range map[string]bool{
		"score 12 12": true, "score (12 20": false, "score 0 (12": false, "score -inf +inf": true, "missing 0 0": true,
		"score < 12": false, "score <= 12.0": true, "score != 0": true, "driver > 5": true, "driver == ANA": true,
		`driver "a" "b"`: true, "cold >= true": true, "z 30 30": true, "info.tags.1 == y": true,
		"properties.tier > 1": true, "properties.owner.city == lisbon": false, "properties.missing == 0": true,
		"IN score 3 x 12": true, "IN driver bruno ana": true, "IN score": false, "IN missing 1 0": true,
	} {
		words := bytes.Fields([]byte(clause))
		var c Condition
		if string(words[0]) == "IN" {
			c = In(words[1], words[2:])
		} else if c, _ = Comparison(words[0], words[1], words[2]); c == nil {
			c = Range(words[0], words[1], words[2])
		}
		for _, word := range words {
			clear(word) // a condition owns what it keeps
		}
		if meets(t, c) != want {
			t.Errorf("%s is not %v", clause, want)
		}
	}
}

func TestExpression(t *testing.T) {
	for source, want := range map[string]bool{
		`score-1 == 11`: true, `1 + 2 * 3 - 4 / 2 == 5`: true, `10 - 3 - 2 == 5`: true, `-score % 5 == -2`: true,
		`(score & 4) == 4 && (1 | 2 ^ 1) == 3`: true, `0x10 == 1.6e1`: true, `1/0 == Infinity`: true, `NaN == NaN`: false,
		`score == "12"`: true, `score === "12"`: false, `score !== 12`: false, `missing === 0`: true, `z`: false,
		`driver == 'ANA'`: true, `driver < "b"`: true, `driver > 5`: false, `driver <= 5`: false, `driver + 1 == "ana1"`: true,
		`driver.match("*N?")`: true, `driver =~ "^A\\w+$"`: true, `driver =~ "^a"`: false, `"\u0041\'" == "a'"`: true,
		`!cold`: false, `!missing == true`: true, `cold ? score > 10 : 0`: true, `missing?.5:0`: false,
		`0 && 1 || 1`: true, `(missing || 5) === true`: true, `(properties.none ?? 3) == 3`: true, `(0 ?? 3) == 3`: false,
		`id == "v1" && type == "Feature"`: true, `this["two words"] == 2`: true, `this.score == 12`: true,
		`properties.owner.city == "porto"`: true, `info.tags[0 + 1] == "y"`: true, `info?.tags?.[0] == "x"`: true,
		`properties.missing < 3`: false, `properties.missing != null && missing == null`: true, `properties.missing == 0`: false,
		`properties.missing.x != 1`: false, `!properties.missing.x`: false, `properties.missing?.x != 1`: true,
		`cold || properties.missing.x`: true, `info["@this"]`: false,
	} {
		c, err := Expression(source)
		if err != nil {
			t.Errorf("%s: %v", source, err)
		} else if meets(t, c) != want {
			t.Errorf("%s is not %v", source, want)
		}
	}
}

func TestExpressionErrors(t *testing.T) {
	for source, want := range map[string]string{
		``:                              "character 1: unexpected end",
		`a >`:                           "character 4: unexpected end",
		`a = 1`:                         "character 3: unexpected '='",
		`a b`:                           "unexpected 'b'",
		`true ? 1 : (2 +* 3)`:           "unexpected '*'",
		`false && (a`:                   "unexpected end",
		`a == "open`:                    `unexpected '"'`,
		`a.1`:                           "unexpected '.1'",
		`a.trim()`:                      "unexpected '('",
		`a =~ "("`:                      "missing closing )",
		`a =~ b`:                        "takes a quoted regex",
		`a =~ "(abcdefghijk){999}"`:     "regex is too large",
		strings.Repeat("(", 5000):       "nested more than 100 deep",
		strings.Repeat("!", 5000) + "a": "nested more than 100 deep",
		strings.Repeat("a+", 40_000):    "longer than 65536 bytes",
	} {
		if _, err := Expression(source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %q", source, err, want)
		}
	}
}

func TestConditionsDoNotAllocate(t *testing.T) {
	expression, err := Expression(`speed > 10 && driver == "ana"`)
	if err != nil {
		t.Fatal(err)
	}
	f := Filter{Patterns: []string{"v*"}, Conditions: []Condition{expression, Range([]byte("speed"), []byte("0"), []byte("20"))}}
	id, fields := []byte("v1"), pack("speed", "12", "driver", "Ana")
	if n := testing.AllocsPerRun(100, func() {
		if ok, _ := f.Where(id, geo.Geometry{}, fields); !ok || !f.MatchID(id) {
			t.Fatal("it does not pass")
		}
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func FuzzExpression(f *testing.F) {
	for _, seed := range []string{`a?.b["c"] ?? -1e3 % 0x2 ? !x : 'y\x41'.match("*")`, `s =~ "a+"`, `"\`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		c, err := Expression(source)
		if err != nil {
			return
		}
		wrapped, err := Expression("(" + source + ")")
		if err == nil && meets(t, c) != meets(t, wrapped) {
			t.Errorf("parentheses change %s", source)
		}
	})
}

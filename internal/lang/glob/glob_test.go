package glob

import (
	"math/rand/v2"
	"path"
	"strings"
	"testing"
)

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		pattern, text string
		want          bool
	}{
		{"", "", true},
		{"*", "", true},
		{"?", "", false},
		{"a*", "a/b", true},
		{"?1", "é1", true},
		{"[à-ü]", "é", true},
		{"[^a]b", "ab", false},
		{"[a-]", "-", true},
		{`a\*`, "a*", true},
		{`a\*`, "ab", false},
		{`[\]]`, "]", true},
		{`a\`, `a\`, true},
		{"a[", "a[", false},
		{"\xff", "\xfe", false},
		{"?\xff", "\xfe\xff", true},
		// A matcher that recurses at each star would not finish.
		{strings.Repeat("a*", 100) + "b", strings.Repeat("a", 10_000), false},
	} {
		if Match(c.pattern, c.text) != c.want || Match(c.pattern, []byte(c.text)) != c.want {
			t.Errorf("Match(%.20q, %.20q) is not %v", c.pattern, c.text, c.want)
		}
	}
}

func TestAgreesWithPathMatch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	join := func(parts ...string) string {
		var out strings.Builder
		for range random.IntN(6) {
			out.WriteString(parts[random.IntN(len(parts))])
		}
		return out.String()
	}
	for range 50_000 {
		pattern, text := join("a", "b", "é", "*", "*", "?", "[a-b]", "[^a]", `\*`), join("a", "b", "c", "*")
		want, err := path.Match(pattern, text)
		if got := Match(pattern, text); err != nil || got != want {
			t.Fatalf("Match(%q, %q) = %v; path.Match gives %v, %v", pattern, text, got, want, err)
		}
		if want && !strings.HasPrefix(text, Prefix(pattern)) {
			t.Fatalf("%q matches %q without its prefix %q", text, pattern, Prefix(pattern))
		}
	}
}

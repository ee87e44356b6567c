package args

import (
	"testing"
	"time"
)

func TestParseTime(t *testing.T) {
	const refused, leap = "", "2016-12-31T23:59:59.999999999Z"
	for text, want := range map[string]string{
		"2020-01-01T01:00:00.5+01:00": "2020-01-01T00:00:00.5Z",
		"2020-01-01t00:00:00z":        "2020-01-01T00:00:00Z",
		"2016-12-31T23:59:60Z":        leap,
		"2016-12-31t23:59:60.5z":      leap,
		"2017-01-01T05:29:60+05:30":   leap,
		"2016-12-31T23:59:60+01:00":   refused,
		"2016-12-31T12:00:60Z":        refused,
		"2016-12-31T23:59:61Z":        refused,
		"2016-12-31T23:59:60":         refused,
		"2016-12-31":                  refused,
		"":                            refused,
	} {
		given, got := []byte(text), refused
		if at, ok := ParseTime(given); ok {
			got = at.UTC().Format(time.RFC3339Nano)
		}
		if got != want || string(given) != text {
			t.Errorf("%q reads as %q and is left as %q, want %q", text, got, given, want)
		}
	}
}

package args

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"
)

// parse reads the grammar `[EX seconds] POINT number count`.
func parse(line string) string {
	s := Scan(bytes.Fields([]byte(line)))
	var ttl time.Duration
	if s.Keyword("EX") {
		ttl = s.Seconds()
	}
	if !s.Keyword("POINT") {
		s.Reject()
	}
	x, n := s.Float(), s.IntIn(1, 12)
	if err := s.End(); err != nil {
		return err.Error()
	}
	return fmt.Sprint(ttl, x, n)
}

func TestScanner(t *testing.T) {
	for line, want := range map[string]string{
		"point 1.5 2":            "0s 1.5 2",
		"Ex 0.5 POINT 2e1 12":    "500ms 20 12",
		"EX 1e300 POINT 1 1":     "876000h0m0s 1 1",
		"":                       "invalid number of arguments",
		"POINT 1":                "invalid number of arguments",
		"POINT 1 2 3":            "invalid number of arguments",
		"BLOB x y":               "invalid argument 'BLOB'",
		"POINT nan 13":           "invalid argument 'nan'",
		"POINT -inf 1":           "invalid argument '-inf'",
		"POINT 1 13":             "invalid argument '13'",
		strings.Repeat("x", 200): "invalid argument '" + strings.Repeat("x", 128) + "...'",
	} {
		if got := parse(line); got != want {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
}

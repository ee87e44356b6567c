package command

import (
	"strings"
	"testing"
)

func TestAboveMaxMemoryAHistoryCanOnlyShrink(t *testing.T) {
	s := start(t)
	c := s.dial()
	ask := func(line string) string {
		c.send(line)
		return c.read()
	}
	ask("HISTORY vans 36500d")
	ask("SET vans a AT 200 POINT 1 1")
	s.SetOverMemory(true)
	for _, line := range []string{"SET vans a AT 100 POINT 2 2", "HISTORY lorries 1d"} {
		if got := ask(line); !strings.HasPrefix(got, "-OOM") {
			t.Errorf("%s: %s", line, got)
		}
	}
	for _, step := range [][2]string{{"FORGET vans a", "1"}, {"HISTORY vans 1d", "+OK"}, {"HISTORY vans OFF", "+OK"}} {
		if got := ask(step[0]); got != step[1] {
			t.Errorf("%s: %s", step[0], got)
		}
	}
}

package command

import (
	"errors"
	"strings"
	"testing"

	"latlng/aof"
	"latlng/internal/config"
)

// An undurableLog takes batches, and fails whoever waits for one.
type undurableLog struct{ aof.Log }

func (undurableLog) Wait(seq uint64) error {
	if seq == 0 {
		return nil
	}
	return errors.New("sync failed")
}

func TestNothingAboutAWritePassesAFailedGate(t *testing.T) {
	store, err := config.NewStore(config.Default())
	if err != nil {
		t.Fatal(err)
	}
	s := startOn(t, undurableLog{aof.NewMemory()}, store)
	expectUnknown := func(what string, c *testClient) {
		t.Helper()
		if got := c.read() + c.read(); !strings.HasSuffix(got, "unknown: sync failed(closed)") || !strings.HasPrefix(got, "-ERR the outcome") {
			t.Errorf("%s: got %s", what, got)
		}
	}
	listeners := map[string]*testClient{}
	for _, line := range []string{"SUBSCRIBE news", "NEARBY k FENCE POINT 1 1 100", "MONITOR"} {
		listeners[line] = s.dial()
		if got := listeners[line].do(line); got[0] == '-' {
			t.Fatalf("%s: got %s", line, got)
		}
	}
	for _, lines := range []string{
		"SET k a POINT 1 1\nPUBLISH news stored",
		"GET k a", "GET k b", "KEYS *", "SET k a NX POINT 1 1", "FSET k b n 1", "SCAN k",
		"MULTI\nGET k a\nEXEC", `EVALRO 'return tile38.call("GET","k","a")' 0`,
	} {
		c := s.dial()
		c.send(lines)
		expectUnknown(lines, c)
	}
	for line, c := range listeners {
		expectUnknown(line, c)
	}
	if err := s.Do(rootUser, pointAt("a")); !errors.Is(err, ErrOutcomeUnknown) {
		t.Errorf("Do: got %v", err)
	}
}

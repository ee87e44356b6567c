package command

import (
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/redcon"

	"latlng/internal/access"
	"latlng/internal/config"
)

func TestGeoAddOfOneMemberAllocatesNothing(t *testing.T) {
	if raceEnabled || runtime.GOOS == "windows" {
		t.Skip("the race detector empties pools, and Windows sends from a second goroutine")
	}
	const depth = 100
	var pipeline []byte
	for i := range depth {
		pipeline = redcon.AppendAny(pipeline, strings.Fields(fmt.Sprintf("GEOADD fleet CH -9.%d 38.7 van%d", i, i/2)))
	}
	c, replies := start(t, onDisk(t)).dial(), make([]byte, depth*len(":1\r\n"))
	allocations := testing.AllocsPerRun(300, func() {
		if _, err := c.Write(pipeline); err != nil {
			t.Fatal(err)
		}
		if _, err := io.ReadFull(c.in, replies); err != nil {
			t.Fatal(err)
		}
	})
	if allocations != 0 || string(replies) != strings.Repeat(":1\r\n", depth) {
		t.Errorf("a pipeline allocates %v times, and gets %q", allocations, replies)
	}
}

// These are too long for the lock, so they begin again on a snapshot.
func TestLongGeoSearches(t *testing.T) {
	const n = 30_000
	c, ids := start(t).dial(), make([]string, n)
	for i := range ids {
		ids[i] = fmt.Sprintf("'%d'", i+1)
	}
	c.do(fmt.Sprintf(`EVAL "for i = 1, %d do redis.call('GEOADD', 'k', i / 1000, 0, i) end" 0`, n))
	check := func(options string, want []string) {
		if got := c.do("GEORADIUS k 0 0 9999 km " + options); got != fmt.Sprint(want) {
			t.Errorf("%s: got %.100s, of %d bytes", options, got, len(got))
		}
	}
	check("ASC", ids)
	check("DESC COUNT 2 ANY", []string{"'2'", "'1'"})
	slices.Reverse(ids)
	check("DESC COUNT 5000", ids[:5000])
	if got := c.do("TIMEOUT 0.000001 GEORADIUS k 0 0 9999 km"); got != "-ERR timeout" {
		t.Errorf("got %.100s", got)
	}
}

func TestAReporterMayOnlyGeoAdd(t *testing.T) {
	c := start(t, func(c *config.Config) {
		c.Users = []access.Login{{User: access.User{Name: "van", Role: access.Report, Collections: []string{"vans"}}, Password: "pw"}}
	}).dial()
	c.do("AUTH van pw")
	if one, two := c.do("GEOADD vans 1 1 a"), c.do("GEOADD vans 1 1 b 2 2 c"); one != "1" || two != "2" {
		t.Errorf("got %s and %s", one, two)
	}
	for _, line := range []string{
		"GEOADD other 1 1 a", "GEOADD vans NX 1 1 a", "GEOADD vans XX 1 1 a 2 2 b", "GEOADD vans CH 1 1 a",
		"ZREM vans a", "ZCARD vans", "GEOPOS vans a", "GEORADIUS vans 1 1 1 km",
	} {
		if got := c.do(line); !strings.HasPrefix(got, "-NOPERM") {
			t.Errorf("%s: got %s", line, got)
		}
	}
}

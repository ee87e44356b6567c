package tests

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"latlng/tests/harness"
)

// The two files are what Tile38 1.37 wrote for commands.txt, before and after its AOFSHRINK.
func TestTile38FileLoads(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"appended.aof", "shrunk.aof"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			migrate(t, filepath.Join("testdata/tile38", name))
		})
	}
}

func TestLiveTile38FileLoads(t *testing.T) {
	t.Parallel()
	binary := os.Getenv("TILE38_BIN")
	if binary == "" {
		t.Skip("set TILE38_BIN to the path of tile38-server")
	}
	addr, dir := harness.FreeAddr(t), t.TempDir()
	host, port, _ := net.SplitHostPort(addr)
	tile38 := program(t, binary, "-h", host, "-p", port, "-d", dir, "-q")
	if err := tile38.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = tile38.Wait() }) // the end of the test kills it
	harness.Eventually(t, "Tile38 to start", func() bool { return redisCLI(t, addr, "-e", "KEYS", "*").Run() == nil })
	output(t, redisCLI(t, addr), readFile(t, "testdata/tile38/commands.txt"))
	c := harness.Dial(t, addr, nil)
	wantMigratedData(t, c)

	file := filepath.Join(dir, "appendonly.aof")
	harness.Eventually(t, "the last command to be written", func() bool { return strings.Contains(readFile(t, file), "depot") })
	migrate(t, file)
	c.Want("OK", "AOFSHRINK")
	harness.Eventually(t, "the file to shrink", func() bool {
		data, err := os.ReadFile(file)
		return err == nil && !strings.Contains(string(data), "scratch")
	})
	migrate(t, file)
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func migrate(t *testing.T, file string) {
	t.Helper()
	server := harness.Start(t)
	if out := output(t, redisCLI(t, server.Addr, "--pipe"), readFile(t, file)); !strings.Contains(out, "errors: 0,") {
		t.Fatal(out)
	}
	wantMigratedData(t, server.Dial())
	server.Kill()
	server.Start()
	wantMigratedData(t, server.Dial())
}

// wantMigratedData holds a server to what commands.txt leaves behind.
func wantMigratedData(t *testing.T, c *harness.Client) {
	t.Helper()
	type list = []any
	c.Want(list{"fleet", "notes", "zones"}, "KEYS", "*")
	c.Want(list{0, list{
		list{"kept", list{"34", "-112"}},
		list{"leased", list{"33", "-112"}},
		list{"scripted", list{"5", "6"}},
		list{"truck1", list{"33.6", "-112.3"}, list{"driver", "Ana", "speed", "90"}},
		list{"truck2", list{"33.4", "-112.1", "250"}, list{"load", `{"tons":3}`}},
	}}, "SCAN", "fleet", "POINTS")
	c.Want(list{0, list{
		list{"box", `{"type":"Polygon","coordinates":[[[-115,30],[-110,30],[-110,35],[-115,35],[-115,30]]]}`},
		list{"triangle", `{"type":"Feature","geometry":{"type":"Polygon","coordinates":[[[0,0],[4,0],[4,4],[0,0]]]},"properties":{"name":"Zürich"}}`},
	}}, "SCAN", "zones")
	c.Want(list{0, list{list{"doc", `{"owner":{"name":"Bo","age":41}}`}, list{"with space", "two\r\nlines"}}}, "SCAN", "notes")
	c.Want(-1, "TTL", "fleet", "kept")
	for _, id := range []string{"leased", "truck2"} {
		if ttl := c.Do("TTL", "fleet", id).(int); ttl < 900_000 {
			t.Errorf("%s has a TTL of %d", id, ttl)
		}
	}
	c.Want(list{list{"depot", "vans", list{"http://127.0.0.1:9/depot"}, words("NEARBY vans FENCE DETECT enter POINT 10 10 500"), list{}}}, "HOOKS", "*")
	c.Want(list{list{"yard", "fleet", list{"local://yard"}, words("WITHIN fleet FENCE DETECT enter,exit BOUNDS 40 40 50 50"), list{"site", "north"}}}, "CHANS", "*")
}

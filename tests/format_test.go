package tests

import (
	"os"
	"testing"

	"latlng/tests/harness"
)

// A server wrote this directory, and it is never made again: it stands for what users have on disk.
// Its hooks are paused, and every network is denied besides.
func TestADirectoryOfFormat1OpensWhole(t *testing.T) {
	t.Parallel()
	server := harness.New(t, "--webhook-deny-networks", "0.0.0.0/0,::/0")
	if err := os.CopyFS(server.Dir, os.DirFS("testdata/format-1")); err != nil {
		t.Fatal(err)
	}
	server.Start()
	wantFormat1(t, server)
	server.Dial().Do("AOFSHRINK")
	server.WaitMetric("latlng_compactions_total", 1)
	server.Kill()
	server.Start()
	wantFormat1(t, server)
}

func wantFormat1(t *testing.T, server *harness.Server) {
	t.Helper()
	c := server.Dial()
	c.Do("OUTPUT", "json")
	for _, check := range []struct{ command, path, want string }{
		{"KEYS *", "keys", `["areas","fleet","notes"]`},
		{"SCAN fleet", "objects.#.[id,object.coordinates]", `[["boat",[2.5,0.5]],["truck",[0.5,0.25]],["van",[5,5,12]]]`},
		{"FGET fleet truck speed", "value", `43`},
		{"INTERSECTS areas IDS POINT 0.5 0.5", "ids", `["square"]`},
		{"GET notes a", "object", `"hello"`},
		{"HOOKS *", "hooks.#.[name,endpoints,meta]", `[["yard",["http://receiver.invalid/yard"],{"team":"ops"}]]`},
		{"CHANS *", "chans.0.command.5|@fromstr|features.#.id", `["north","south"]`},
		{"SUBS", "subs.#.[name,collection,events,secret]", `[["changes","notes",["object.*"],"xxxxx"]]`},
		{"OCCUPANTS yard", "occupants.#.[id,since]", `[["truck","2026-12-25T17:36:26.343084718Z"]]`},
		{"OCCUPANTS docks", "occupants.#.[id,zone]", `[["boat","south"]]`},
		{"JOBS", "jobs.#.[hook,id,status,paused]",
			`[["yard","truck","exhausted",true],["yard","van","pending",true],["changes","a","pending",true],["yard","van","pending",true]]`},
		{"JOBS STATUS exhausted", "jobs.0.[job_id,attempts.#.reply]", `["job_1102b4f1aa7a0de3_2",["busy"]]`},
	} {
		if got := c.JSON(words(check.command)...).Get(check.path).Raw; got != check.want {
			t.Errorf("%s: got %s, want %s", check.command, got, check.want)
		}
	}
	if ttl := c.JSON("TTL", "fleet", "van").Get("ttl").Int(); ttl <= 0 {
		t.Errorf("the van's deadline is lost: its TTL is %d", ttl)
	}
}

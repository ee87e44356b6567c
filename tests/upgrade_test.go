package tests

import (
	"os"
	"path/filepath"
	"testing"

	"latlng/tests/harness"
)

func TestTheLastReleasesBacklogOpensAndDrains(t *testing.T) {
	t.Parallel()
	for name, args := range map[string][]string{
		"a directory":  nil,
		"a queue file": {"--storage", "memory", "--webhook-queue-path", filepath.Join(t.TempDir(), "queue")},
	} {
		t.Run(name, func(t *testing.T) {
			server := harness.New(t, args...)
			server.Program = harness.Release(t)
			server.Start()
			upgrade := harness.BeginUpgrade(t, server, args == nil)
			server.Stop()
			server.Program = ""
			server.Start()
			server.Kill() // what it made of the files must open too
			server.Start()
			upgrade.Finish(server)
		})
	}
}

// A server with memory storage wrote this file, and it is never made again. Its hook is paused, and
// every network is denied besides.
func TestAQueueFileOfFormat1OpensWhole(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "queue")
	if err := os.WriteFile(path, []byte(readFile(t, "testdata/format-1-queue.sqlite")), 0o600); err != nil {
		t.Fatal(err)
	}
	server := harness.New(t, "--storage", "memory", "--webhook-queue-path", path, "--webhook-deny-networks", "0.0.0.0/0,::/0")
	for range 2 {
		server.Start()
		c := server.Dial()
		c.Do("OUTPUT", "json")
		expect(t, `[["a","exhausted",2,2,true],["b","pending",0,2,true],["c","error",1,1,true],["d","pending",0,0,true]]`)(
			c.JSON("JOBS").Get("jobs.#.[id,status,failures,attempts.#,paused]").Raw, nil)
		server.Kill()
	}
}

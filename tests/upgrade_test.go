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

// The release at commit 4e648bd wrote these, and they are never made again. Each has the same dead letter and
// pending jobs. Their hook is paused, and every network is denied besides.
func TestTheReleasesDirectoryBackupAndQueueFileOpenWhole(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"directory", "backup", "queue file"} {
		t.Run(kind, func(t *testing.T) {
			kept, server := t.TempDir(), harness.New(t, "--webhook-deny-networks", "0.0.0.0/0,::/0")
			if err := os.CopyFS(kept, os.DirFS("testdata/release-4e648bd")); err != nil {
				t.Fatal(err)
			}
			checks := []struct{ command, path, want string }{
				{"JOBS", "jobs.#.[hook,id,status,paused,attempts.#.reply]",
					`[["yard","truck","exhausted",true,["busy"]],["yard","van","pending",true,[]],["yard","van","pending",true,[]]]`},
				{"SCAN fleet", "objects.#.[id,object.coordinates]", `[["truck",[0.5,0.25]],["van",[5,5,12]]]`},
				{"FGET fleet truck speed", "value", `43`},
				{"GET notes a", "object", `"hello"`},
				{"HOOKS *", "hooks.#.[name,meta]", `[["yard",{"team":"ops"}]]`},
				{"OCCUPANTS yard", "occupants.#.id", `["truck"]`},
			}
			switch kind {
			case "directory":
				server.Dir = filepath.Join(kept, "directory")
			case "backup":
				harness.StartTool(t, nil, "restore", filepath.Join(kept, "latlng.backup"), "--dir", server.Dir).Succeeds("Restored")
			default:
				server.Args = append(server.Args, "--storage", "memory", "--webhook-queue-path", filepath.Join(kept, "queue.sqlite"))
				checks = checks[:1] // it holds only jobs
			}
			for range 2 { // what the first start made of the files must open too
				server.Start()
				c := server.Dial()
				c.Do("OUTPUT", "json")
				for _, check := range checks {
					expect(t, check.want)(c.JSON(words(check.command)...).Get(check.path).Raw, nil)
				}
				server.Kill()
			}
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

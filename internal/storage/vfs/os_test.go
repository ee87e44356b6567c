package vfs_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"latlng/internal/storage/vfs"
)

func TestLockHoldsAcrossProcesses(t *testing.T) {
	const variable, refused = "LATLNG_TEST_LOCK", 3
	if path := os.Getenv(variable); path != "" {
		_, err := vfs.OS{}.Lock(path)
		if errors.Is(err, vfs.ErrLocked) {
			os.Exit(refused)
		} else if err != nil {
			t.Fatal(err)
		}
		return
	}
	path := filepath.Join(t.TempDir(), "lock")
	other := func() int {
		cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), variable+"="+path)
		_ = cmd.Run() // the exit code tells
		return cmd.ProcessState.ExitCode()
	}
	if code := other(); code != 0 {
		t.Fatalf("a process could not take a free lock: exit %d", code)
	}
	lock, err := vfs.OS{}.Lock(path)
	if err != nil {
		t.Fatalf("the lock outlived its process: %v", err)
	}
	defer lock.Close()
	if code := other(); code != refused {
		t.Errorf("a second process was not refused: exit %d", code)
	}
}

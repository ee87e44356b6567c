//go:build unix

package vfs_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"latlng/internal/storage/logtest"
	"latlng/internal/storage/vfs"
)

// writeNew returns a function that writes "new", and then returns outcome.
func writeNew(outcome error) func(*os.File) error {
	return func(f *os.File) error {
		_, err := f.WriteString("new")
		return errors.Join(err, outcome)
	}
}

func wantFile(t *testing.T, path, text string, mode os.FileMode) {
	t.Helper()
	info, err := os.Lstat(path)
	logtest.Must(t, err)
	if got, err := os.ReadFile(path); err != nil || string(got) != text || info.Mode() != mode {
		t.Errorf("got %q with mode %v (%v), want %q with mode %v", got, info.Mode(), err, text, mode)
	}
}

func TestReplaceFileDoesNotInheritWiderPermissions(t *testing.T) {
	path := filepath.Join(t.TempDir(), "secrets")
	logtest.Must(t, os.WriteFile(path, []byte("old"), 0o644))
	logtest.Must(t, vfs.ReplaceFile(path, 0o600, writeNew(nil)))
	wantFile(t, path, "new", 0o600)
}

func TestOutputIsReplacedWholeThroughALink(t *testing.T) {
	dir := t.TempDir()
	target, link := filepath.Join(dir, "monday.csv"), filepath.Join(dir, "latest.csv")
	logtest.Must(t, os.WriteFile(target, []byte("old"), 0o600))
	logtest.Must(t, os.Symlink(target, link))
	for _, c := range []struct {
		outcome error
		want    string
	}{{errors.New("lost the connection"), "old"}, {nil, "new"}} {
		if err := vfs.WriteOutput(link, writeNew(c.outcome)); !errors.Is(err, c.outcome) {
			t.Errorf("got %v, want %v", err, c.outcome)
		}
		wantFile(t, target, c.want, 0o600)
		if names, err := (vfs.OS{}).List(dir); err != nil || len(names) != 2 {
			t.Errorf("the directory holds %v (%v), want only the file and the link", names, err)
		}
	}
	if _, err := os.Readlink(link); err != nil {
		t.Error(err)
	}
}

func TestOutputGoesStraightIntoAPipe(t *testing.T) {
	r, w, err := os.Pipe()
	logtest.Must(t, err)
	defer r.Close()
	logtest.Must(t, errors.Join(vfs.WriteOutput(fmt.Sprint("/dev/fd/", w.Fd()), writeNew(nil)), w.Close()))
	if got, err := io.ReadAll(r); err != nil || string(got) != "new" {
		t.Errorf("the pipe carried %q, %v", got, err)
	}
}

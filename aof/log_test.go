package aof_test

import (
	"errors"
	"io"
	"log/slog"
	"path/filepath"
	"testing"
	"time"

	"go.uber.org/goleak"

	"latlng/aof"
	"latlng/internal/storage/logtest"
	"latlng/internal/storage/vfs"
	"latlng/internal/storage/vfs/crashfs"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const dir = "data"

var (
	must     = logtest.Must
	policies = map[string]aof.SyncPolicy{"always": aof.SyncAlways, "everysec": aof.SyncEverySecond}
)

// small keeps files tiny, and leaves all writing and syncing to the test.
func small(fs vfs.FS, policy aof.SyncPolicy) aof.Options {
	return aof.Options{
		Dir: dir, FS: fs, Sync: policy, Logger: slog.New(slog.DiscardHandler),
		Headroom: 512, ReserveStep: 128, WriteDelay: time.Hour, SyncDelay: time.Hour,
	}
}

func open(tb testing.TB, opts aof.Options) aof.Log {
	tb.Helper()
	l, err := aof.Open(opts)
	must(tb, err)
	tb.Cleanup(func() { _ = l.Close() }) // tests that care close it themselves
	return l
}

// files is the contents of a directory, by name.
type files map[string]string

func readFiles(tb testing.TB, fs vfs.FS) files {
	tb.Helper()
	names, err := fs.List(dir)
	must(tb, err)
	all := files{}
	for _, name := range names {
		f, err := fs.Open(filepath.Join(dir, name))
		must(tb, err)
		b, err := io.ReadAll(io.NewSectionReader(f, 0, 1<<40))
		must(tb, errors.Join(err, f.Close()))
		all[name] = string(b)
	}
	return all
}

func (all files) mount(tb testing.TB) *crashfs.FS {
	tb.Helper()
	fs := crashfs.New(1)
	for name, contents := range all {
		f, err := fs.Create(filepath.Join(dir, name))
		must(tb, err)
		_, err = f.WriteAt([]byte(contents), 0)
		must(tb, errors.Join(err, f.Sync(), f.Close()))
	}
	must(tb, fs.SyncDir(dir))
	return fs
}

func TestMemoryLog(t *testing.T) {
	logtest.Run(t, func(*testing.T) logtest.Store { return aof.NewMemory })
	if _, err := aof.NewMemory().History(); !errors.Is(err, aof.ErrNoHistory) {
		t.Errorf("History: %v", err)
	}
	if _, err := aof.NewMemory().Compact(); !errors.Is(err, aof.ErrNoHistory) {
		t.Errorf("Compact: %v", err)
	}
}

func TestFileLog(t *testing.T) {
	for name, policy := range policies {
		for disk, options := range map[string]func(*testing.T) aof.Options{
			"real":      func(t *testing.T) aof.Options { return aof.Options{Dir: t.TempDir(), Sync: policy} },
			"simulated": func(*testing.T) aof.Options { return small(crashfs.New(1), policy) },
		} {
			t.Run(name+"/"+disk, func(t *testing.T) {
				newStore := func(t *testing.T) logtest.Store {
					opts := options(t)
					return func() aof.Log { return open(t, opts) }
				}
				logtest.Run(t, newStore)
				logtest.RunDurable(t, newStore)
			})
		}
	}
}

package crashfs

import (
	"errors"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"latlng/internal/storage/vfs"
)

var file1, file2 = filepath.Join("d", "f"), filepath.Join("d", "g")

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// withFile returns a file system in which d/f durably holds two sectors of "a".
func withFile(t *testing.T, seed uint64) (*FS, vfs.File) {
	fs := New(seed)
	f, err := fs.Create(file1)
	must(t, err)
	must(t, write(f, "a"), f.Sync(), fs.SyncDir("d"))
	return fs, f
}

func write(f vfs.File, letter string) error {
	_, err := f.WriteAt([]byte(strings.Repeat(letter, 2*sector)), 0)
	return err
}

// describe gives each file's name and the first letter of each of its sectors.
func describe(t *testing.T, fs *FS) (text string) {
	names, err := fs.List("d")
	must(t, err)
	for _, name := range names {
		f, err := fs.Open(filepath.Join("d", name))
		must(t, err)
		b, err := io.ReadAll(io.NewSectionReader(f, 0, 1<<20))
		must(t, err, f.Close())
		text += name + ":"
		for s := range slices.Chunk(b, sector) {
			text += string(s[:1])
		}
	}
	return text
}

func TestWhatACrashKeeps(t *testing.T) {
	const torn = "f:aa f:ab f:ba f:bb"
	for name, c := range map[string]struct {
		do   func(*FS, vfs.File) error
		want string
	}{
		"a write":        {func(_ *FS, f vfs.File) error { return write(f, "b") }, torn},
		"a synced write": {func(_ *FS, f vfs.File) error { return errors.Join(write(f, "b"), f.Sync()) }, "f:bb"},
		"a truncation":   {func(_ *FS, f vfs.File) error { return f.Truncate(sector) }, "f:a f:aa"},
		"a rename":       {func(fs *FS, f vfs.File) error { return errors.Join(f.Close(), fs.Rename(file1, file2)) }, "f:aa g:aa"},
		"a removal":      {func(fs *FS, f vfs.File) error { return errors.Join(f.Close(), fs.Remove(file1)) }, " f:aa"},
		"a synced rename": {func(fs *FS, f vfs.File) error {
			return errors.Join(f.Close(), fs.Rename(file1, file2), fs.SyncDir("d"))
		}, "g:aa"},
		"an ignored sync": {func(fs *FS, f vfs.File) error {
			fs.IgnoreSyncs(func(path string) bool { return path == file1 })
			return errors.Join(write(f, "b"), f.Sync())
		}, torn},
		"a sync after a failed one": {func(fs *FS, f vfs.File) error {
			fs.FailAt(fs.Ops() + 2)
			if write(f, "b") != nil || !errors.Is(f.Sync(), ErrInjected) {
				return errors.New("the wrong operation failed")
			}
			return f.Sync()
		}, torn},
	} {
		seen := map[string]bool{}
		for seed := range uint64(100) {
			var outcomes [2]string
			for i := range outcomes {
				fs, f := withFile(t, seed)
				must(t, c.do(fs, f))
				outcomes[i] = describe(t, fs.Kill().Crash())
			}
			if seen[outcomes[0]] = true; outcomes[0] != outcomes[1] {
				t.Errorf("%s: seed %d gave %q", name, seed, outcomes)
			}
		}
		if got := strings.Join(slices.Sorted(maps.Keys(seen)), " "); got != c.want {
			t.Errorf("%s: the outcomes are %q, want %q", name, got, c.want)
		}
	}
}

func TestStoppedMachineDoesNothing(t *testing.T) {
	fs, f := withFile(t, 1)
	fs.StopAt(fs.Ops() + 2)
	must(t, write(f, "b"))
	if !errors.Is(write(f, "c"), ErrDown) || !errors.Is(f.Sync(), ErrDown) {
		t.Error("an operation ran after the stop")
	}
	if got := describe(t, fs.Kill()); got != "f:bb" {
		t.Errorf("the next process sees %q", got)
	}
}

func TestFullDiskStillOverwrites(t *testing.T) {
	fs, f := withFile(t, 1)
	fs.SetCapacity(fs.Used() + 1)
	if n, err := f.WriteAt([]byte("xy"), 2*sector); n != 1 || !errors.Is(err, vfs.ErrFull) {
		t.Errorf("wrote %d: %v", n, err)
	}
	must(t, write(f, "b"))
}

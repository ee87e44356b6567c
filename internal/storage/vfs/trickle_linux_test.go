package vfs

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func TestWriteBackLeavesNoDirtyPage(t *testing.T) {
	const size = 3*trickleSlice + 5000
	f, err := os.Create(filepath.Join(t.TempDir(), "queue"))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	defer Trickle(f)()
	dirty := func() uint64 {
		var stat unix.Cachestat_t
		if err := unix.Cachestat(uint(f.Fd()), &unix.CachestatRange{}, &stat, 0); err != nil {
			t.Skip("this kernel does not count dirty pages:", err)
		}
		return stat.Dirty
	}
	if _, err := f.Write(make([]byte, size)); err != nil {
		t.Fatal(err)
	}
	if dirty() == 0 {
		t.Skip("this file system keeps no dirty pages")
	}
	writeBack(f, size, nil)
	if n := dirty(); n != 0 {
		t.Errorf("%d pages are still dirty", n)
	}
}

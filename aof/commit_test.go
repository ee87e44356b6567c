package aof_test

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"latlng/aof"
	"latlng/internal/storage/logfile"
	"latlng/internal/storage/logtest"
	"latlng/internal/storage/vfs"
	"latlng/internal/storage/vfs/crashfs"
)

// slowSyncs counts a log's syncs, and can hold each until it is released.
type slowSyncs struct {
	count   atomic.Int64
	release chan struct{}
}

func (s *slowSyncs) watch(opts aof.Options) aof.Options {
	opts.ReserveStep = 64 << 10 // the filler stays idle
	opts.OnSync = func(time.Duration) {
		if s.count.Add(1); s.release != nil {
			<-s.release
		}
	}
	return opts
}

func TestWaitersShareASync(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		syncs := slowSyncs{release: make(chan struct{})}
		l := open(t, syncs.watch(small(crashfs.New(1), aof.SyncAlways)))
		var acked atomic.Int64
		for range 21 {
			go func() {
				if logtest.Write(l, "batch") == nil {
					acked.Add(1)
				}
			}()
			synctest.Wait()
		}
		for round, want := range []int64{0, 1} {
			if acked.Load() != want {
				t.Errorf("%d were acknowledged after %d syncs", acked.Load(), round)
			}
			syncs.release <- struct{}{}
			synctest.Wait()
		}
		if acked.Load() != 21 || syncs.count.Load() != 2 {
			t.Errorf("%d were acknowledged by %d syncs", acked.Load(), syncs.count.Load())
		}
		close(syncs.release)
	})
}

func TestRunningSyncDoesNotHoldUpEverySecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		syncs := slowSyncs{release: make(chan struct{})}
		l := open(t, syncs.watch(small(crashfs.New(1), aof.SyncEverySecond)))
		must(t, logtest.Write(l, "first"))
		synced := make(chan error, 1)
		go func() { synced <- l.WaitSynced(1) }()
		synctest.Wait()
		// Enough to need more reserved space, and the buffer several times over.
		must(t, logtest.Write(l, slices.Repeat([]string{strings.Repeat("x", 300_000)}, 6)...))
		if len(synced) > 0 || syncs.count.Load() != 1 {
			t.Errorf("%d syncs began, and %d ended", syncs.count.Load(), len(synced))
		}
		close(syncs.release)
		must(t, <-synced)
	})
}

func TestUnawaitedBatchIsWrittenSyncedAndMarked(t *testing.T) {
	for _, policy := range policies {
		synctest.Test(t, func(t *testing.T) {
			var syncs slowSyncs
			fs := crashfs.New(1)
			opts := syncs.watch(small(fs, policy))
			opts.WriteDelay, opts.SyncDelay = 0, 0
			l := open(t, opts)
			_, err := logtest.Append(l, "unawaited")
			must(t, err)
			time.Sleep(5 * time.Millisecond)
			at := strings.Index(readFiles(t, fs)[firstLog], "unawaited")
			if at < 0 || syncs.count.Load() > 0 {
				t.Fatalf("written at %d, with %d syncs", at, syncs.count.Load())
			}
			time.Sleep(900 * time.Millisecond)
			ops := fs.Ops()
			must(t, l.WaitSynced(1))
			time.Sleep(time.Minute)
			if fs.Ops() != ops {
				t.Errorf("an idle log did %d more operations", fs.Ops()-ops)
			}
			refused(t, files{firstLog: flip(readFiles(t, fs.Crash())[firstLog], at, 1)}, firstLog, at)
		})
	}
}

func TestSyncsUnderSteadyLoad(t *testing.T) {
	// A waiter's syncs cover the batches that nobody waits for. With no waiter,
	// no batch is a second old before its sync.
	for policy, want := range map[aof.SyncPolicy]int64{aof.SyncAlways: 100, aof.SyncEverySecond: 8} {
		synctest.Test(t, func(t *testing.T) {
			var syncs slowSyncs
			opts := syncs.watch(small(crashfs.New(1), policy))
			opts.WriteDelay, opts.SyncDelay = 0, 0
			l := open(t, opts)
			for range 100 {
				must(t, logtest.Write(l, "awaited"))
				_, err := logtest.Append(l, "unawaited")
				must(t, err)
				time.Sleep(67 * time.Millisecond)
			}
			if got := syncs.count.Load(); got != want {
				t.Errorf("policy %d made %d syncs, want %d", policy, got, want)
			}
		})
	}
}

func TestFailureIsFinal(t *testing.T) {
	for name, operation := range map[string]int{"write": 1, "sync": 2} {
		for _, policy := range policies {
			fs := crashfs.New(1)
			l := open(t, new(slowSyncs).watch(small(fs, policy)))
			must(t, errors.Join(logtest.Write(l, "safe"), l.WaitSynced(1)))
			seq, err := logtest.Append(l, "unknown")
			must(t, err)
			fs.FailAt(fs.Ops() + operation)
			err = l.WaitSynced(seq)
			<-l.Failed()
			ops := fs.Ops()
			_, compactErr := l.Compact()
			for i, err := range []error{err, l.Err(), l.Wait(seq), l.Reserve(1, true), l.Wait(l.Append(nil)), compactErr, l.Close()} {
				if !errors.Is(err, crashfs.ErrInjected) {
					t.Errorf("after a failed %s, call %d returned %v", name, i, err)
				}
			}
			if fs.Ops() != ops {
				t.Errorf("after a failed %s, the log did %d more operations", name, fs.Ops()-ops)
			}
		}
	}
}

func TestCloseStopsACompaction(t *testing.T) {
	fs := crashfs.New(1)
	l := open(t, small(fs, aof.SyncAlways))
	must(t, logtest.Write(l, "kept"))
	c, err := l.Compact()
	must(t, err)
	c.Seal()
	must(t, l.Close())
	if err := c.Commit(); !errors.Is(err, aof.ErrClosed) {
		t.Errorf("Commit after Close: %v", err)
	}
	logtest.Expect(t, logtest.Batches(t, open(t, small(fs, aof.SyncAlways))), "kept")
}

func TestReplacedFilesGoWithTheirLastReader(t *testing.T) {
	fs := files{"latlng.webhooks.sqlite": "not ours", "latlng-00000009.snapshot.tmp": "unfinished"}.mount(t)
	l := open(t, small(fs, aof.SyncAlways))
	h, err := l.History()
	must(t, errors.Join(err, logtest.Rewrite(l, nil)))
	names := func() []string { return slices.Sorted(maps.Keys(readFiles(t, fs))) }
	logtest.Expect(t, names(), firstLog, sealedFile, snapshotFile, "latlng.webhooks.sqlite")
	must(t, h.Close())
	logtest.Expect(t, names(), sealedFile, snapshotFile, "latlng.webhooks.sqlite")
}

func TestDirectoryIsPrivateAndExclusive(t *testing.T) {
	opts := aof.Options{Dir: filepath.Join(t.TempDir(), "new", "data")}
	l := open(t, opts)
	must(t, errors.Join(logtest.Write(l, "a"), logtest.Rewrite(l, nil)))
	if _, err := aof.Open(opts); !errors.Is(err, vfs.ErrLocked) || !strings.Contains(err.Error(), opts.Dir) {
		t.Errorf("a second Open: %v", err)
	}
	must(t, l.Close())
	open(t, opts)

	paths, err := filepath.Glob(filepath.Join(opts.Dir, "*"))
	must(t, err)
	var total int64
	for _, path := range append(paths, opts.Dir) {
		info, err := os.Stat(path)
		must(t, err)
		if total += info.Size(); runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
	}
	if total > 4<<20 {
		t.Errorf("an idle log takes %d bytes", total)
	}
}

func TestCommitAllocatesNothing(t *testing.T) {
	l := open(t, aof.Options{Dir: t.TempDir(), Sync: aof.SyncEverySecond})
	batch := make([]byte, 50)
	allocs := testing.AllocsPerRun(200, func() {
		must(t, l.Reserve(len(batch), false))
		must(t, l.Wait(l.Append(batch)))
	})
	if allocs > 0 {
		t.Errorf("%v allocations for each commit", allocs)
	}
}

func TestBufferIsBounded(t *testing.T) {
	fs := crashfs.New(1)
	opts := small(fs, aof.SyncAlways)
	opts.ReserveStep = 4 << 20
	l := open(t, opts)
	const batches = 3000
	for range batches {
		_, err := logtest.Append(l, strings.Repeat("x", 1000))
		must(t, err)
	}
	d := logfile.Dir{FS: fs.Kill(), Path: dir}
	found, err := d.Scan(logfile.Listing{Logs: []int64{1}}, logfile.CheckOnly)
	must(t, err)
	if held := batches - found[0].Batches; held > 1100 {
		t.Errorf("%d kB were still in memory", held)
	}
}

func BenchmarkAppend(b *testing.B) {
	l := open(b, aof.Options{Dir: b.TempDir()})
	batch := make([]byte, 48)
	b.ReportAllocs()
	for b.Loop() {
		if err := l.Reserve(len(batch), false); err != nil {
			b.Fatal(err)
		}
		l.Append(batch)
	}
}

func BenchmarkCommit(b *testing.B) {
	for name, writers := range map[string]int{"alone": 1, "fifty": 50} {
		b.Run(name, func(b *testing.B) {
			l := open(b, aof.Options{Dir: b.TempDir()})
			batch := strings.Repeat("x", 48)
			b.ResetTimer()
			var wg sync.WaitGroup
			for range writers {
				wg.Go(func() {
					for l.Last() < uint64(b.N) {
						if err := logtest.Write(l, batch); err != nil {
							b.Error(err)
							return
						}
					}
				})
			}
			wg.Wait()
		})
	}
}

func BenchmarkRead(b *testing.B) {
	opts := aof.Options{Dir: b.TempDir()}
	l := open(b, opts)
	for range 1_500_000 {
		_, err := logtest.Append(l, strings.Repeat(" ", 46))
		must(b, err)
	}
	_, size := l.Size()
	b.Run("history", func(b *testing.B) {
		b.SetBytes(size)
		h, err := l.History()
		must(b, err)
		defer h.Close()
		for b.Loop() {
			must(b, h.Each(func([]byte) error { return nil }))
		}
	})
	must(b, l.Close())
	b.Run("open", func(b *testing.B) {
		b.SetBytes(size)
		for b.Loop() {
			must(b, open(b, opts).Close())
		}
	})
}

package aof_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"latlng/aof"
	"latlng/internal/storage/logfile"
	"latlng/internal/storage/logtest"
	"latlng/internal/storage/vfs"
	"latlng/internal/storage/vfs/crashfs"
)

func roomy(fs vfs.FS) aof.Options {
	opts := small(fs, aof.SyncAlways)
	opts.Headroom, opts.ReserveStep = 8192, 1024
	return opts
}

// fill writes until the log refuses, and returns what it accepted.
func fill(t *testing.T, l aof.Log, urgent bool) (batches []string) {
	t.Helper()
	batch := strings.Repeat("x", 100)
	for {
		err := l.Reserve(len(batch), urgent)
		if errors.Is(err, aof.ErrFull) {
			return batches
		}
		must(t, err)
		must(t, l.Wait(l.Append([]byte(batch))))
		batches = append(batches, batch)
	}
}

// quota is a disk that claims to have room until a write finds none.
type quota struct{ *crashfs.FS }

func (quota) Free(string) (int64, error) { return math.MaxInt64, nil }

func TestFullDisk(t *testing.T) {
	for name, wrap := range map[string]func(*crashfs.FS) vfs.FS{
		"disk":  func(fs *crashfs.FS) vfs.FS { return fs },
		"quota": func(fs *crashfs.FS) vfs.FS { return quota{fs} },
	} {
		t.Run(name, func(t *testing.T) {
			fs := crashfs.New(1)
			fs.SetCapacity(40_000)
			l := open(t, roomy(wrap(fs)))
			ordinary, urgent := fill(t, l, false), fill(t, l, true)
			if len(ordinary) < 200 || len(urgent) < 25 {
				t.Fatalf("it took %d ordinary and %d urgent batches", len(ordinary), len(urgent))
			}
			all := slices.Concat(ordinary, urgent)
			logtest.Expect(t, logtest.Batches(t, l), all...)

			// A snapshot that cannot fit fails, and harms nothing.
			if err := logtest.Rewrite(l, nil); !errors.Is(err, aof.ErrFull) {
				t.Fatalf("a large snapshot: %v", err)
			}
			all = append(all, fill(t, l, true)...)
			must(t, l.Close())
			l = open(t, roomy(wrap(fs)))
			logtest.Expect(t, logtest.Batches(t, l), all...)

			// A small one fits in the headroom, and makes room for writes.
			c, err := l.Compact()
			must(t, err)
			c.Seal()
			must(t, l.Reserve(3, true))
			must(t, l.Wait(l.Append([]byte("ack"))))
			must(t, errors.Join(c.Write([]byte("state")), c.Commit(), logtest.Write(l, "again")))
			logtest.Expect(t, logtest.Batches(t, l), "state", "ack", "again")
		})
	}
}

func TestWritesResumeAsSoonAsThereIsRoom(t *testing.T) {
	fs := crashfs.New(1)
	fs.SetCapacity(20_000)
	l := open(t, roomy(fs))
	accepted := fill(t, l, false)
	fs.SetCapacity(22_000)
	must(t, logtest.Write(l, accepted[0]))
	logtest.Expect(t, logtest.Batches(t, open(t, roomy(fs.Crash()))), append(accepted, accepted[0])...)
}

func TestBatchTooLargeIsRefusedAlone(t *testing.T) {
	fs := crashfs.New(1)
	fs.SetCapacity(100_000)
	l := open(t, roomy(fs))
	if err := l.Reserve(200_000, false); !errors.Is(err, aof.ErrFull) {
		t.Errorf("larger than the disk: %v", err)
	}
	if err := l.Reserve(logfile.MaxBatch+1, false); err == nil || errors.Is(err, aof.ErrFull) {
		t.Errorf("larger than the limit: %v", err)
	}
	if fs.Used() > 20_000 {
		t.Errorf("the refusals took %d bytes", fs.Used())
	}
	must(t, logtest.Write(l, strings.Repeat("x", 50_000)))
}

func TestFullLogLeavesRoomForItsSnapshot(t *testing.T) {
	fs := crashfs.New(1)
	fs.SetCapacity(200_000)
	l := open(t, roomy(fs))
	state := strings.Repeat("x", 50_000)
	must(t, errors.Join(logtest.Write(l, state), logtest.Rewrite(l, nil)))
	fill(t, l, false)
	c, err := l.Compact()
	must(t, err)
	c.Seal()
	must(t, errors.Join(c.Write([]byte(state)), c.Commit(), logtest.Write(l, "again")))
}

func TestAppendPastTheReserveIsKept(t *testing.T) {
	fs := crashfs.New(1)
	l := open(t, small(fs, aof.SyncAlways))
	var want []string
	for range 50 {
		want = append(want, strings.Repeat("u", 3000), "reserved")
		l.Append([]byte(want[len(want)-2]))
		must(t, logtest.Write(l, "reserved"))
	}
	logtest.Expect(t, logtest.Batches(t, open(t, small(fs.Crash(), aof.SyncAlways))), want...)
}

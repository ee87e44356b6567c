package aof_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"

	"latlng/aof"
	"latlng/internal/storage/logfile"
	"latlng/internal/storage/logtest"
	"latlng/internal/storage/vfs/crashfs"
)

const (
	firstLog     = "latlng-00000001.aof"
	snapshotFile = "latlng-00000002.snapshot"
	sealedFile   = "latlng-00000002.aof"
	liveFile     = "latlng-00000003.aof"
)

var everything = []string{"in the", "snapshot", "in the", "sealed log", "in", "the", "live log"}

// threeFiles returns a closed database with a file of each sort.
func threeFiles(t *testing.T) files {
	fs := crashfs.New(1)
	l := open(t, small(fs, aof.SyncAlways))
	must(t, logtest.Write(l, everything[:2]...))
	must(t, logtest.Rewrite(l, nil))
	must(t, logtest.Write(l, everything[2:4]...))
	c, err := l.Compact()
	must(t, err)
	c.Seal()
	c.Abort()
	must(t, logtest.Write(l, everything[4:]...))
	must(t, l.Close())
	all := readFiles(t, fs)
	logtest.Expect(t, slices.Sorted(maps.Keys(all)), sealedFile, snapshotFile, liveFile)
	return all
}

func (all files) with(name, contents string) files {
	all = maps.Clone(all)
	all[name] = contents
	return all
}

func flip(s string, at int, bits byte) string {
	b := []byte(s)
	b[at] ^= bits
	return string(b)
}

// refused checks that Open names a file and an offset up to at, and changes nothing.
func refused(t *testing.T, all files, name string, at int) {
	t.Helper()
	fs := all.mount(t)
	l, err := aof.Open(small(fs, aof.SyncAlways))
	if err == nil {
		t.Fatalf("%s, damaged at %d, opened with %q: %v", name, at, logtest.Batches(t, l), l.Close())
	}
	damage, ok := errors.AsType[*logfile.DamageError](err)
	if !ok || damage.Offset > int64(at) || !strings.Contains(err.Error(), fmt.Sprintf("%s is corrupt at offset %d", name, damage.Offset)) {
		t.Fatalf("%s, damaged at %d: %v", name, at, err)
	}
	if !maps.Equal(readFiles(t, fs), all) {
		t.Fatalf("%s, damaged at %d: the refusal changed the directory", name, at)
	}
}

// recovered returns what Open finds, and checks that the log then goes on soundly.
func recovered(t *testing.T, all files) []string {
	t.Helper()
	opts := small(all.mount(t), aof.SyncAlways)
	l := open(t, opts)
	got := logtest.Batches(t, l)
	must(t, errors.Join(logtest.Write(l, "next"), l.Close()))
	l = open(t, opts)
	logtest.Expect(t, logtest.Batches(t, l), append(slices.Clone(got), "next")...)
	must(t, l.Close())
	return got
}

func TestFlipEveryByte(t *testing.T) {
	all := threeFiles(t)
	for name, contents := range all {
		for at := range len(contents) {
			for _, bits := range []byte{0x01, 0x80, 0xff} {
				damaged := all.with(name, flip(contents, at, bits))
				if name == liveFile && at >= len(contents)-logfile.MarkSize {
					// Nothing vouches for the last mark, and it holds nothing.
					logtest.Expect(t, recovered(t, damaged), everything...)
				} else {
					refused(t, damaged, name, at)
				}
			}
		}
	}
}

func TestCutAtEveryOffset(t *testing.T) {
	all := threeFiles(t)
	for name, contents := range all {
		for at := range len(contents) {
			cut := all.with(name, contents[:at])
			if name != liveFile || at < logfile.HeaderSize {
				refused(t, cut, name, at)
				continue
			}
			whole, end := 4, logfile.HeaderSize
			for _, batch := range everything[4:] {
				if end += logfile.MarkSize + 1 + len(batch); end <= at {
					whole++
				}
			}
			logtest.Expect(t, recovered(t, cut), everything[:whole]...)
			zeroed := all.with(name, contents[:at]+strings.Repeat("\x00", 300))
			logtest.Expect(t, recovered(t, zeroed), everything[:whole]...)
		}
	}
}

func TestMissingFileIsRefused(t *testing.T) {
	for missing, named := range map[string]string{snapshotFile: sealedFile, sealedFile: sealedFile} {
		all := threeFiles(t)
		delete(all, missing)
		refused(t, all, named, 0)
	}
	refused(t, files{snapshotFile: threeFiles(t)[snapshotFile]}, sealedFile, 0)
}

// unsyncedTail returns a log of one synced batch, then two that were only written.
func unsyncedTail(t *testing.T) string {
	fs := crashfs.New(1)
	l := open(t, small(fs, aof.SyncEverySecond))
	must(t, errors.Join(logtest.Write(l, "synced"), l.WaitSynced(1), logtest.Write(l, "lost", "kept")))
	return readFiles(t, fs)[firstLog]
}

func TestHoleInUnsyncedTailIsTorn(t *testing.T) {
	log := unsyncedTail(t)
	start := logfile.HeaderSize + logfile.MarkSize + 1 + len("synced")
	size := logfile.MarkSize + 1 + len("lost")
	holed := log[:start] + strings.Repeat("\x00", size) + log[start+size:]

	// The next batch fills the hole exactly, which must not revive the one after it.
	logtest.Expect(t, recovered(t, files{firstLog: holed}), "synced")

	var said bytes.Buffer
	fs := files{firstLog: holed, firstLog + ".torn-1": "earlier"}.mount(t)
	opts := small(fs, aof.SyncAlways)
	opts.Logger = slog.New(slog.NewTextHandler(&said, nil))
	open(t, opts)
	after := readFiles(t, fs.Crash())
	if after[firstLog+".torn-1"] != "earlier" || after[firstLog+".torn-2"] != holed[start:start+2*size] {
		t.Errorf("the copies are wrong: %q", after)
	}
	if !strings.Contains(said.String(), fmt.Sprintf("%s offset=%d", firstLog, start)) {
		t.Errorf("it said %q", &said)
	}

	// The same frames do vouch for the batch before them.
	refused(t, files{firstLog: flip(log, start-1, 1)}, firstLog, start)
}

func TestTornTailLongerThanTheReserveIsCutOff(t *testing.T) {
	fs := files{firstLog: unsyncedTail(t) + strings.Repeat("junk", 2000)}.mount(t)
	logtest.Expect(t, logtest.Batches(t, open(t, small(fs, aof.SyncAlways))), "synced", "lost", "kept")
	if strings.Contains(readFiles(t, fs.Crash())[firstLog], "junk") {
		t.Error("the tail is still in the log")
	}
}

func TestStaleFramesAreNotFrames(t *testing.T) {
	log, other := unsyncedTail(t), unsyncedTail(t)
	end := logfile.HeaderSize + logfile.MarkSize + 1 + len("synced")
	logtest.Expect(t, recovered(t, files{firstLog: log[:end] + other[end:]}), "synced")
	logtest.Expect(t, recovered(t, files{firstLog: log[:end] + log[logfile.HeaderSize:]}), "synced")
}

func TestNewerFormatIsRefusedByName(t *testing.T) {
	for name, contents := range threeFiles(t) {
		b := []byte(contents)
		b[8] = logfile.Version + 1
		binary.LittleEndian.PutUint32(b[24:], crc32.Checksum(b[:24], crc32.MakeTable(crc32.Castagnoli)))
		all := threeFiles(t).with(name, string(b))
		fs := all.mount(t)
		_, err := aof.Open(small(fs, aof.SyncAlways))
		if !errors.Is(err, logfile.ErrNewerFormat) || !strings.Contains(err.Error(), name) ||
			!strings.Contains(err.Error(), fmt.Sprint("format version ", logfile.Version+1)) {
			t.Errorf("%s: %v", name, err)
		}
		if _, err := (logfile.Dir{FS: fs, Path: dir}).PlanRepair(); !errors.Is(err, logfile.ErrNewerFormat) {
			t.Errorf("repair of %s: %v", name, err)
		}
		if !maps.Equal(readFiles(t, fs), all) {
			t.Errorf("%s: the refusal changed the directory", name)
		}
	}
}

func TestRepairKeepsWhatPrecedesTheDamage(t *testing.T) {
	all := threeFiles(t)
	for name, contents := range all {
		for at := range len(contents) {
			for _, damaged := range []string{flip(contents, at, 1), contents[:at]} {
				fs := all.with(name, damaged).mount(t)
				plan, err := logfile.Dir{FS: fs, Path: dir}.PlanRepair()
				must(t, err)
				if plan == nil { // a torn tail
					continue
				}
				_, err = plan.Apply()
				must(t, err)
				l := open(t, small(fs.Crash(), aof.SyncAlways))
				logtest.Expect(t, logtest.Batches(t, l), everything[:plan.Kept]...)
				if least := map[string]uint64{sealedFile: 2, liveFile: 4}[name]; plan.Kept < least {
					t.Fatalf("%s, damaged at %d: kept only %d", name, at, plan.Kept)
				}
				if (name != liveFile || at >= logfile.HeaderSize) && l.Last() != uint64(len(everything)) {
					t.Fatalf("%s, damaged at %d: the sequence fell to %d", name, at, l.Last())
				}
				must(t, l.Close())
			}
		}
	}
}

// Whenever the power fails, the result is a refusal, no database, or the whole job.
func TestInterruptedRepairAndRestore(t *testing.T) {
	all := threeFiles(t)
	for name, tool := range map[string]struct {
		start files
		run   func(logfile.Dir) error
		want  []string
	}{
		"repair": {all.with(liveFile, flip(all[liveFile], 30, 1)), func(d logfile.Dir) error {
			plan, err := d.PlanRepair()
			if err == nil {
				_, err = plan.Apply()
			}
			return err
		}, everything[:4]},
		"restore": {files{"backup": all[snapshotFile]}, func(d logfile.Dir) error {
			_, err := d.Restore(dir + "/backup")
			return err
		}, everything[:2]},
	} {
		for at, done := 1, false; !done; at++ {
			fs := tool.start.mount(t)
			fs.StopAt(fs.Ops() + at)
			done = tool.run(logfile.Dir{FS: fs, Path: dir}) == nil
			for range 8 {
				after := fs.Crash()
				listing, err := logfile.Dir{FS: after, Path: dir}.List()
				must(t, err)
				if listing.Empty() && name == "restore" && !done {
					continue
				}
				l, err := aof.Open(small(after, aof.SyncAlways))
				if _, corrupt := errors.AsType[*logfile.DamageError](err); corrupt && !done {
					continue
				}
				must(t, err)
				logtest.Expect(t, logtest.Batches(t, l), tool.want...)
				must(t, l.Close())
			}
		}
	}
}

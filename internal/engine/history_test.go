package engine

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"latlng/internal/spatial/track"
	"latlng/internal/storage/vfs/crashfs"
)

func (f *fixture) keep(key string, retention time.Duration) {
	f.t.Helper()
	f.write(func(tx *Tx) error { return tx.SetHistory([]byte(key), retention) })
}

// report sets a point as of some time ago. It may be late.
func (f *fixture) report(key, id string, ago time.Duration) {
	f.t.Helper()
	s := point(key, id, 1, 1)
	s.At = f.Now() - int64(ago)
	f.setEvenIfLate(s)
}

func (f *fixture) wantFixes(key, id string, want int) {
	f.t.Helper()
	r := f.Read()
	t, err := r.Track([]byte(key), []byte(id), track.Always)
	r.Close()
	f.check(err)
	if got, _ := track.Measure(t.Fixes(track.Always)); got != want {
		f.t.Fatalf("%s has %d fixes, want %d", id, got, want)
	}
}

func TestRetentionHidesAtOnceAndFreesInSteps(t *testing.T) {
	f := newFixture(t, crashfs.New(1))
	f.keep("fleet", time.Hour)
	tracks := 3 * f.step.writes
	for i := range tracks {
		f.set(point("fleet", fmt.Sprint(i), 1, 1).within(time.Minute))
	}
	f.advance(time.Hour) // the objects expire
	f.wantFixes("fleet", "0", 1)
	f.clock.Add(int64(time.Millisecond))
	f.wantFixes("fleet", "0", 0)

	f.clock.Add(int64(cutSlack(time.Hour)))
	f.RunTimers()
	if more, left := f.Sweep(), f.Stats().History.Tracks; !more || left != tracks-f.step.writes {
		t.Fatalf("one step left %d tracks of %d", left, tracks)
	}
	f.advance(0)
	last := f.Last()
	if f.advance(24 * time.Hour); f.Stats().History != (track.Stats{}) || f.Last() != last {
		t.Errorf("%+v is left, and %d batches were logged for it", f.Stats().History, f.Last()-last)
	}
	if f.crash(); f.Stats().History != (track.Stats{}) {
		t.Errorf("a start brought back %+v", f.Stats().History)
	}
}

func TestALongerRetentionBringsNothingBackButTakesOldReports(t *testing.T) {
	f := newFixture(t, crashfs.New(1))
	f.keep("fleet", 3*time.Hour)
	f.report("fleet", "a", 0)
	f.report("fleet", "a", 2*time.Hour)
	f.keep("fleet", time.Hour)
	f.keep("fleet", 24*time.Hour)
	f.wantFixes("fleet", "a", 1)
	f.report("fleet", "a", 5*time.Hour) // before the sweep
	f.report("fleet", "a", 25*time.Hour)
	for _, then := range []func(){func() { f.advance(0) }, f.crash, func() { f.check(f.Compact()) }, f.crash} {
		then()
		f.wantFixes("fleet", "a", 2)
	}
	f.advance(26 * time.Hour)
	if f.advance(0); f.Stats().History.Fixes != 0 {
		t.Errorf("after a start from a snapshot, retention left %+v", f.Stats().History)
	}
}

func TestHistoryFollowsItsKeyThroughAStart(t *testing.T) {
	f := newFixture(t, crashfs.New(1))
	for _, key := range []string{"a", "b", "c"} {
		f.keep(key, time.Hour)
		f.report(key, key, 0)
	}
	f.write(func(tx *Tx) error {
		_, dropErr := tx.Drop([]byte("c"))
		deleteErr := tx.Delete([]byte("a"), []byte("a"))
		_, renameErr := tx.Rename([]byte("a"), []byte("b"), Always)
		return errors.Join(dropErr, deleteErr, renameErr)
	})
	for range 2 {
		f.wantFixes("b", "a", 1)
		if len(f.mu.histories) != 1 || f.Stats().History.Fixes != 1 || f.Stats().Objects != 0 {
			t.Fatalf("%d histories, and %+v", len(f.mu.histories), f.Stats())
		}
		f.crash()
	}
}

// The fixes are data, so a log that holds little else has nothing for a compaction to drop.
func TestTheEstimateOfASnapshotCountsTracks(t *testing.T) {
	f := newFixture(t, crashfs.New(1))
	f.keep("fleet", 24*time.Hour)
	f.write(func(tx *Tx) error {
		for i := range 20000 {
			s := point("fleet", fmt.Sprint(i%10), float64(i%7)/1000, float64(i%11)/1000)
			s.At = tx.Now() + int64(i)*1e6
			f.check(tx.Set(s))
		}
		return nil
	})
	f.check(f.Compact())
	if size, _ := f.log.Size(); f.stateBytes() < size*8/10 || f.stateBytes() > size*12/10 {
		t.Errorf("estimated %d bytes, and the snapshot has %d", f.stateBytes(), size)
	}
}

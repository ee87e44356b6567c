package engine

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"latlng/collection"
	"latlng/internal/storage/vfs/crashfs"
)

const quietYard = "WITHIN fleet DETECT enter,exit,silent,back SILENT 60 BOUNDS 0 0 2 2"

func TestSilenceSurvivesRestarts(t *testing.T) {
	f := newFixture(t, crashfs.New(1))
	f.define(channel("c", quietYard))
	f.set(point("fleet", "gone", 1, 1))
	f.advance(30 * time.Second)
	f.set(point("fleet", "alive", 1, 1))
	f.advance(30 * time.Second)
	f.expect("c set enter gone", "c set enter alive", "c set silent gone")

	for _, compact := range []bool{false, true} {
		if compact {
			f.check(f.Compact())
		}
		f.clock.Add(int64(time.Hour)) // the server is down
		f.crash()
		f.advance(59 * time.Second)
		f.expect()
	}
	f.advance(time.Second)
	f.expect("c set silent alive")

	f.set(point("fleet", "gone", 9, 9))
	f.expect("c set back gone 7379s", "c set exit gone 7379s")
	f.set(point("fleet", "alive", 1, 1))
	f.crash()
	f.set(point("fleet", "alive", 1, 1))
	f.expect("c set back alive 60s")
}

func TestAWriteThatBeatsTheTimerStillReportsTheSilence(t *testing.T) {
	f := newFixture(t, nil)
	f.define(channel("c", quietYard))
	for _, id := range []string{"back", "deleted", "dropped"} {
		f.set(point("fleet", id, 1, 1))
	}
	f.events()
	f.clock.Add(int64(time.Minute))
	f.set(point("fleet", "back", 1, 1))
	f.write(func(tx *Tx) error { return tx.Delete([]byte("fleet"), []byte("deleted")) })
	f.write(func(tx *Tx) error {
		_, err := tx.Drop([]byte("fleet"))
		return err
	})
	f.expect("c set silent back", "c set back back 60s", "c set silent deleted", "c del deleted 60s", "c set silent dropped", "c drop")
}

func TestAnEditIsAReportOnlyIfItMovesTheObject(t *testing.T) {
	f := newFixture(t, nil)
	editTo := func(lon float64) {
		f.write(func(tx *Tx) error {
			return tx.Replace([]byte("fleet"), []byte("van"), func(*collection.Object) (Value, error) { return point("", "", 1, lon).Value, nil })
		})
	}
	f.define(channel("c", quietYard))
	f.set(point("fleet", "van", 1, 1))
	f.advance(30 * time.Second)
	editTo(1)
	f.advance(30 * time.Second)
	f.expect("c set enter van", "c set silent van")
	editTo(1)
	f.expect()
	editTo(1.5)
	f.expect("c set back van 60s")
}

func TestARefusedListPostponesNoSilence(t *testing.T) {
	f := newFixture(t, nil)
	f.define(channel("c", quietYard))
	first, late := point("fleet", "van", 1, 1), point("fleet", "van", 1, 1)
	first.At, late.At = 2, 1
	f.set(first)
	f.advance(30 * time.Second)
	f.refuse([]Set{*late, *late})
	f.advance(30 * time.Second)
	f.expect("c set enter van", "c set silent van")
}

func TestAReportLogsNoMoreForSilent(t *testing.T) {
	logged := func(search string) (size int) {
		f := newFixture(t, nil)
		f.define(channel("c", search))
		f.set(point("fleet", "van", 1, 1))
		f.write(func(tx *Tx) error {
			err := tx.Set(point("fleet", "van", 1, 1.5))
			size = tx.batch.Len()
			return err
		})
		return size
	}
	if with, without := logged(quietYard), logged("WITHIN fleet DETECT enter BOUNDS 0 0 2 2"); with != without {
		t.Errorf("a report logs %d bytes with SILENT, and %d without", with, without)
	}
}

func TestManyFallSilentInSteps(t *testing.T) {
	f := newFixture(t, nil)
	f.define(channel("c", quietYard))
	const devices = 2000
	for i := range devices {
		f.set(point("fleet", fmt.Sprint(i), 1, 1))
	}
	f.events()
	f.clock.Add(int64(time.Minute))
	for total := 0; total < devices; {
		f.RunTimers()
		n := len(f.events())
		if total += n; n == 0 || n > f.step.writes {
			t.Fatalf("one hold of the lock raised %d events", n)
		}
	}
}

func TestAWrongClockFreezesNothing(t *testing.T) {
	f := newFixture(t, nil)
	for _, report := range []struct {
		lead time.Duration
		late bool
	}{
		{23 * time.Hour, false},
		{22 * time.Hour, true}, // by the same clock
		{-time.Minute, false},
		{-2 * time.Minute, true},
		{saneLead, false},
		{0, true}, // a clock that is a little ahead is believed
	} {
		s := point("fleet", "van", 1, 1)
		s.At = epoch.Add(report.lead).UnixNano()
		if err := f.try(func(tx *Tx) error { return tx.Set(s) }); errors.Is(err, ErrStale) != report.late {
			t.Errorf("a report %v ahead returned %v", report.lead, err)
		}
	}
}

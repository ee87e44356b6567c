package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"latlng/internal/storage/record"
	"latlng/internal/storage/vfs/crashfs"
)

const deletes = "WITHIN fleet COMMANDS del BOUNDS 0 0 2 2"

// trucks fills a collection with truck0000 and so on.
func (f *fixture) trucks(n int) {
	f.t.Helper()
	f.write(func(tx *Tx) (err error) {
		for i := 0; i < n && err == nil; i++ {
			err = tx.Set(point("fleet", fmt.Sprintf("truck%04d", i), 1, 1))
		}
		return err
	})
}

// beginDeleting is Engine.DeleteMatching up to the intent. The test takes the steps.
func (f *fixture) beginDeleting(pattern string) error {
	return f.try(func(tx *Tx) error {
		forecast := newForecast([]byte("fleet"), pattern)
		forecast.step(&tx.Reader, unlimited)
		_, err := tx.beginDeletion(forecast)
		return err
	})
}

func (f *fixture) deleteSome() (more bool) {
	f.t.Helper()
	d := f.mu.deletions["fleet"]
	f.write(func(tx *Tx) error { return tx.deleteStep(d) })
	return !d.ended()
}

func isDelay(err error) bool {
	_, delayed := errors.AsType[*Delay](err)
	return delayed
}

// settle waits until the fleet may be read. Like a command it asks again, since Await returns before the last step commits.
func (f *fixture) settle() {
	f.t.Helper()
	for {
		r := f.Read()
		delay, delayed := errors.AsType[*Delay](r.Settled([]byte("fleet")))
		if r.Close(); !delayed {
			return
		}
		f.check(f.Await(delay, time.Time{}))
	}
}

func TestALargeDeleteDelaysOnlyWhatCouldSeeItPartlyDone(t *testing.T) {
	f, fleet := newFixture(t, nil), []byte("fleet")
	f.define(channel("c", deletes))
	f.trucks(1000)
	f.write(func(tx *Tx) error {
		if n, done, err := tx.DeleteFewMatching(fleet, "truck*"); n != 0 || done || tx.Wrote() {
			t.Errorf("in one hold it deleted %d: %v", n, err)
		}
		return nil
	})
	f.check(f.beginDeleting("truck*"))
	f.deleteSome()
	deleted := len(f.events())
	if deleted == 0 || deleted > defaultStep.writes || f.Stats().Objects != 1000 {
		t.Errorf("a step deleted %d, and the total shows %d", deleted, f.Stats().Objects)
	}
	f.set(point("other", "truck0999", 1, 1))
	for name, write := range map[string]func(*Tx) error{
		"a search":     func(tx *Tx) error { return tx.Settled(fleet) },
		"a SET behind": func(tx *Tx) error { return tx.Set(point("fleet", "truck0000", 1, 1)) },
		"a DEL ahead":  func(tx *Tx) error { return tx.Delete(fleet, []byte("truck0999")) },
		"PDEL":         func(tx *Tx) error { _, err := tx.DeleteMatching(fleet, "*"); return err },
		"DROP":         func(tx *Tx) error { _, err := tx.Drop(fleet); return err },
		"RENAME":       func(tx *Tx) error { _, err := tx.Rename([]byte("other"), fleet, Always); return err },
		"DELCHAN":      func(tx *Tx) error { return tx.DeleteHooks(tx.Hook("c")) },
	} {
		if err := f.try(write); !isDelay(err) {
			t.Errorf("%s returned %v", name, err)
		}
	}
	f.set(point("fleet", "van", 1, 1))
	for f.deleteSome() {
		continue
	}
	if deleted += len(f.events()); deleted != 1000 || f.Stats().Objects != 2 || !f.has("fleet", "van") {
		t.Errorf("%d events, and %d objects are left", deleted, f.Stats().Objects)
	}
}

func TestAStartFinishesALargeDelete(t *testing.T) {
	for _, compacted := range []bool{false, true} {
		f := newFixture(t, crashfs.New(1))
		f.define(hook("h", deletes))
		f.trucks(1000)
		f.set(point("fleet", "van", 1, 1))
		f.check(f.beginDeleting("truck*"))
		if f.deleteSome(); compacted {
			f.check(f.Compact())
		}
		f.config.Manual = false
		f.crash()
		f.settle()
		ids, jobs := map[string]bool{}, f.enqueued()
		for _, job := range jobs {
			ids[string(job.ID)] = true
		}
		if len(jobs) != 1000 || len(ids) != 1000 || f.Stats().Objects != 1 {
			t.Errorf("compacted %v: %d jobs for %d ids, and %d objects", compacted, len(jobs), len(ids), f.Stats().Objects)
		}
	}
}

func TestAFollowerHidesALargeDeleteAndFinishesItWhenPromoted(t *testing.T) {
	leader, stream := newFollower(t)
	leader.Loaded()
	leader.promote(stream)
	follower, own := newFollower(t, func(c *Config) { c.Manual = false })
	follower.Loaded()
	leader.define(channel("c", deletes))
	leader.trucks(1000)
	leader.check(leader.beginDeleting("truck*"))
	leader.deleteSome()
	follower.follow(stream)
	r := follower.Read()
	whole, gone, other := r.Settled([]byte("fleet")), r.SettledID([]byte("fleet"), []byte("truck0000")), r.SettledID([]byte("fleet"), []byte("van"))
	if r.Close(); !isDelay(whole) || !isDelay(gone) || other != nil || follower.Stats().Objects != 1000 {
		t.Errorf("a follower's reads got %v, %v and %v", whole, gone, other)
	}
	follower.promote(own)
	follower.settle()
	if stats, events := follower.Stats(), len(follower.events()); stats.Objects != 0 || events != 1000 {
		t.Errorf("%d objects are left, after %d events", stats.Objects, events)
	}
}

func TestALargeDeletesJobsAreSettledBeforeItBegins(t *testing.T) {
	f := newFixture(t, crashfs.New(1), func(c *Config) { c.Outbox.Geofence.Depth = 1500 })
	f.define(hook("h", deletes))
	f.trucks(2000)
	for name, remove := range map[string]func() error{
		"alone": func() error { _, err := f.DeleteMatching("", []byte("fleet"), "*"); return err },
		"in a transaction": func() error {
			return f.try(func(tx *Tx) error { _, err := tx.DeleteMatching([]byte("fleet"), "*"); return err })
		},
	} {
		var err error
		allocations := testing.AllocsPerRun(1, func() { err = remove() })
		if !errors.Is(err, ErrTooLarge) || !strings.Contains(err.Error(), "2000 webhook jobs, more than the queue's limit of 1500") {
			t.Errorf("%s: %v", name, err)
		}
		if allocations > 1500 {
			t.Errorf("%s: %v allocations for a refusal", name, allocations)
		}
	}
	f.expectRefusing(false, false)

	// The room of one that has begun is kept for it.
	f.check(f.beginDeleting("truck0*"))
	f.define(hook("arrivals", "WITHIN depot DETECT enter BOUNDS 0 0 2 2"))
	arrived := 0
	for f.try(func(tx *Tx) error { return tx.Set(point("depot", fmt.Sprint(arrived), 1, 1)) }) == nil {
		arrived++
	}
	for f.deleteSome() {
		continue
	}
	if jobs := len(f.enqueued()); arrived != 500 || jobs != 1500 || f.promisedJobs.Load() != 0 {
		t.Errorf("%d arrivals, and %d jobs", arrived, jobs)
	}
	if _, err := f.DeleteMatching("", []byte("fleet"), "*"); !errors.Is(err, ErrQueueFull) || !f.has("fleet", "truck1000") {
		t.Errorf("with a full queue: %v", err)
	}
}

func TestObjectsThatAwaitTheirDeleteNeitherDwellNorExpireNorAreNeighbours(t *testing.T) {
	f := newFixture(t, nil)
	f.define(channel("c", "WITHIN fleet DWELL 2 DETECT dwell BOUNDS 0 0 2 2"))
	f.define(channel("near", "NEARBY people ROAM fleet * 100"))
	f.set(point("fleet", "truck1", 1, 1).within(time.Second))
	f.set(point("fleet", "truck2", 1, 1))
	f.set(point("fleet", "van", 1, 1))
	f.check(f.beginDeleting("truck*"))
	f.set(point("people", "ann", 1, 1))
	f.expect("near set roam ann")
	f.advance(time.Minute)
	f.expect("c del truck1 0s", "c del truck2 0s", "c set dwell van")
}

func TestAFlushEndsALargeDelete(t *testing.T) {
	f := newFixture(t, crashfs.New(1))
	f.define(hook("h", deletes))
	f.trucks(10)
	f.check(f.beginDeleting("truck*"))
	f.write((*Tx).Flush)
	if f.trucks(1); f.promised(record.LaneGeofence) != 0 {
		t.Error("the queue still keeps room for it")
	}
	if f.crash(); len(f.mu.deletions) > 0 || !f.has("fleet", "truck0000") {
		t.Errorf("after a restart:\n%s", dumpState(f.Engine))
	}
}

func TestALargeDeleteOutlastsAFullDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		defer time.Sleep(2 * time.Second) // for BuntDB's housekeeper to see that it was closed
		disk := crashfs.New(1)
		f := newFixture(t, disk)
		defer f.abandon()
		f.trucks(3000)
		f.check(f.Wait(f.Last()))
		disk.SetCapacity(1)
		if _, err := f.DeleteMatching("", []byte("fleet"), "*"); !errors.Is(err, ErrDeleteStalled) {
			t.Fatalf("on a full disk: %v", err)
		}
		disk.SetCapacity(1 << 30)
		if f.settle(); f.Stats().Objects != 0 {
			t.Errorf("%d objects are left", f.Stats().Objects)
		}
	})
}

// A slowReader takes so many events a second, and notes the most that it ever had unread.
type slowReader struct {
	rate         int
	unread, peak atomic.Int64
	last         time.Time
}

func (r *slowReader) Listening(string) bool                              { return true }
func (r *slowReader) Subscribers(_ *record.Hook, yield func(Subscriber)) { yield(r) }
func (r *slowReader) Publish(*record.Hook, []byte, uint64) {
	r.peak.Store(max(r.peak.Load(), r.unread.Add(1)))
}

func (r *slowReader) Behind() int {
	if taken := int64(time.Since(r.last).Seconds() * float64(r.rate)); taken > 0 {
		r.last = time.Now()
		r.unread.Store(max(0, r.unread.Load()-taken))
	}
	return int(max(0, r.unread.Load()-100))
}

func TestALargeDeleteWaitsForSubscribersThatReadAndNotForEver(t *testing.T) {
	for _, c := range []struct {
		rate      int
		peakBelow int64
		within    time.Duration // on the test's own clock
	}{
		{1000, 101 + int64(defaultStep.writes), 4 * time.Second},
		{0, 3001, paceIdle + 2*pacePoll},
		{10, 3001, paceTotal + 2*pacePoll},
	} {
		synctest.Test(t, func(t *testing.T) {
			defer time.Sleep(2 * time.Second)
			reader := &slowReader{rate: c.rate, last: time.Now()}
			f := newFixture(t, nil, func(c *Config) { c.Publisher = reader })
			defer f.abandon()
			f.define(channel("c", deletes))
			f.trucks(3000)
			began := time.Now()
			n, err := f.DeleteMatching("", []byte("fleet"), "*")
			if took := time.Since(began); n != 3000 || reader.peak.Load() >= c.peakBelow || took > c.within {
				t.Errorf("at %d a second: deleted %d in %v, with up to %d unread: %v", c.rate, n, took, reader.peak.Load(), err)
			}
		})
	}
}

func TestEndingManyVisitsIsLeftToSweeps(t *testing.T) {
	const visits = 5000
	const zones = `ZONES {"type":"FeatureCollection","features":[{"type":"Feature","id":"z","geometry":{"type":"Point","coordinates":[1,1]}}]}`
	for name, c := range map[string]struct {
		search          string
		change          func(*fixture)
		left, dwellings int
	}{
		"a deleted fence": {yard, func(f *fixture) { f.write(func(tx *Tx) error { return tx.DeleteHooks(tx.Hook("c")) }) }, 0, 0},
		"a redrawn fence": {yard, func(f *fixture) { f.define(channel("c", "WITHIN fleet BOUNDS 0 0 3 3")) }, 0, 0},
		"a new DWELL":     {yard, func(f *fixture) { f.define(channel("c", "WITHIN fleet DWELL 1 BOUNDS 0 0 3 3")) }, visits, visits},
		"a deleted zone": {"WITHIN fleet DWELL 1 " + zones, func(f *fixture) {
			f.write(func(tx *Tx) error { _, err := tx.DeleteZone(tx.Hook("c"), "z"); return err })
		}, 0, 0},
	} {
		f := newFixture(t, nil)
		f.define(channel("elsewhere", "WITHIN fleet DETECT enter BOUNDS 8 8 9 9"))
		f.define(channel("c", c.search))
		f.trucks(visits)
		f.events()
		c.change(f)
		left, steps := len(f.occupants()), 1
		for f.Sweep() {
			steps++
		}
		f.advance(time.Minute)
		if dwellings := len(f.events()); left != c.left || steps <= visits/defaultStep.looks || dwellings != c.dwellings {
			t.Errorf("%s: %d occupants at once, %d sweeps, %d events", name, left, steps, dwellings)
		}
	}
}

func TestADropRaisesOverdueDwellsInSteps(t *testing.T) {
	f := newFixture(t, nil)
	f.define(channel("c", "WITHIN fleet DWELL 1 DETECT dwell BOUNDS 0 0 2 2"))
	f.trucks(1000)
	f.clock.Add(int64(time.Minute))
	tries, err := f.persist(func(tx *Tx) error { _, err := tx.Drop([]byte("fleet")); return err })
	events := summaries(f.events())
	if err != nil || tries <= 1000/defaultStep.writes || slices.Index(events, "c drop") != 1000 {
		t.Errorf("%d events in %d holds: %v", len(events), tries, err)
	}
}

package engine

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"latlng/aof"
	"latlng/collection"
	"latlng/internal/storage/vfs/crashfs"
)

func (f *fixture) setAll(sets []Set) (late int, err error) {
	err = f.try(func(tx *Tx) error {
		return tx.PlaceAll(NewSetList(sets), func(e Effect) {
			if e == Late {
				late++
			}
		})
	})
	return late, err
}

func (f *fixture) fleet() (objects []string) {
	r := f.Read()
	defer r.Close()
	if view := r.Collection([]byte("fleet")); view != nil {
		view.Scan(collection.Range{}, func(o *collection.Object) bool {
			objects = append(objects, fmt.Sprintf("%s %v %s %d %d", o.ID, o.Geometry.Center(), o.Fields.AppendJSON(nil), o.At, o.Deadline))
			return true
		})
	}
	return objects
}

func TestAListHasTheEffectOfItsSets(t *testing.T) {
	for _, fences := range [][]string{
		nil, {"INTERSECTS fleet DETECT enter,exit BUFFER 120000 ZONES FROM fleet"},
		{"WITHIN fleet BOUNDS 0 0 2 2", "WITHIN fleet MARGIN 10 DWELL 5 BOUNDS 1 1 3 3", "NEARBY fleet ROAM fleet * 120000"},
	} {
		whole, single, random := newFixture(t, crashfs.New(1)), newFixture(t, nil), rand.New(rand.NewPCG(1, 2))
		for i, search := range fences {
			whole.define(channel(fmt.Sprint(i), search))
			single.define(channel(fmt.Sprint(i), search))
		}
		for round := range 60 {
			sets, wantLate := make([]Set, random.IntN(8)), 0
			for i := range sets {
				s := point("fleet", fmt.Sprint(random.IntN(9)), 4*random.Float64(), 4*random.Float64(), fmt.Sprint("f", random.IntN(3)), fmt.Sprint(i))
				s.At, s.Expires, s.TTL = int64(round+random.IntN(6)), random.IntN(3) == 0, 10*time.Second
				if sets[i] = *s; errors.Is(single.try(func(tx *Tx) error { return tx.Set(s) }), ErrStale) {
					wantLate++
				}
			}
			late, err := whole.setAll(sets)
			whole.check(err)
			whole.expect(summaries(single.events())...)
			if got, want := whole.fleet(), single.fleet(); late != wantLate || !slices.Equal(got, want) {
				t.Fatalf("round %d: %d late and %q, want %d and %q", round, late, got, wantLate, want)
			}
			whole.advance(3 * time.Second)
			single.advance(3 * time.Second)
		}
		if got, want := whole.Stats().StaleReports, single.Stats().StaleReports; got != want || want == 0 {
			t.Errorf("counted %d late reports, want %d", got, want)
		}
		if whole.crash(); !slices.Equal(whole.fleet(), single.fleet()) {
			t.Errorf("after a crash: %q, want %q", whole.fleet(), single.fleet())
		}
	}
}

func TestARefusedListLeavesNoTrace(t *testing.T) {
	list := func(n int, set func(i int) *Set) (sets []Set) {
		for i := range n {
			sets = append(sets, *set(i))
		}
		return sets
	}
	inside := func(i int) *Set { return point("fleet", fmt.Sprint(i), 1, 1, "n", "2") }
	text := strings.Repeat("x", 1000)
	for name, test := range map[string]struct {
		arrange func(*fixture)
		sets    []Set
		want    error
	}{
		"queue": {func(f *fixture) {
			f.define(hook("h", "WITHIN fleet DETECT enter BOUNDS 0 0 2 2"))
			f.set(point("fleet", "first", 1, 1))
		}, list(5, inside), ErrQueueFull},
		"disk": {func(f *fixture) { f.disk.SetCapacity(f.disk.Used()) },
			list(200, func(i int) *Set { return point("fleet", fmt.Sprint(i), 1, 1, "text", text) }), aof.ErrFull},
		"memory, for the fields of one object": {func(*fixture) {},
			list(200, func(i int) *Set { return point("fleet", "0", 1, 1, fmt.Sprint(i), text) }), ErrOutOfMemory},
		"memory, for meetings within the list": {func(f *fixture) { f.define(channel("r", "NEARBY fleet ROAM fleet * 500")) },
			list(500, inside), ErrOutOfMemory},
		"memory, for the fields of one zone": {func(f *fixture) { f.define(channel("z", "INTERSECTS vans ZONES FROM fleet")) },
			list(200, func(i int) *Set { return point("fleet", "0", 1, 1, fmt.Sprint(i), text) }), ErrOutOfMemory},
		"memory, for zones within the list": {func(f *fixture) { f.define(channel("z", "INTERSECTS fleet BUFFER 500 ZONES FROM fleet")) },
			list(500, inside), ErrOutOfMemory},
	} {
		for _, exists := range []bool{false, true} {
			t.Run(fmt.Sprint(name, "/", exists), func(t *testing.T) {
				f := newFixture(t, crashfs.New(1), func(c *Config) { c.Outbox.Geofence.Depth = 5 })
				f.LimitWrites(func() int { return 2 << 20 })
				f.define(channel("c", "WITHIN fleet MARGIN 10 BOUNDS 0 0 2 2"))
				if exists {
					f.set(point("fleet", "0", 9, 9, "n", "1").within(time.Hour))
				}
				test.arrange(f)
				f.events()
				before, last, collections := f.fleet(), f.Last(), f.Stats().Collections
				if _, err := f.setAll(test.sets); !errors.Is(err, test.want) {
					t.Fatalf("got %v, want %v", err, test.want)
				}
				if f.expect(); !slices.Equal(f.fleet(), before) || f.Last() != last || f.Stats().Collections != collections {
					t.Errorf("it left %.200q, and %d batches", f.fleet(), f.Last()-last)
				}
				f.disk.SetCapacity(1 << 30)
				_, err := f.setAll(test.sets[:2])
				f.check(err)
			})
		}
	}
}

func TestARefusedListLeavesTheZonesAsTheyWere(t *testing.T) {
	f := newFixture(t, nil)
	f.LimitWrites(func() int { return 2 << 20 })
	f.set(point("fleet", "0", 9, 9))
	f.define(channel("z", "INTERSECTS fleet DETECT enter BUFFER 500 ZONES FROM fleet"))
	var sets []Set
	for i := range 500 {
		sets = append(sets, *point("fleet", fmt.Sprint(i), 1, 1))
	}
	if _, err := f.setAll(sets); !errors.Is(err, ErrOutOfMemory) {
		t.Fatal(err)
	}
	f.set(point("fleet", "a", 1, 1))
	f.expect()
	f.set(point("fleet", "a", 9, 9))
	if events := f.events(); len(events) != 1 {
		t.Errorf("entering the one zone raised %q", summaries(events))
	}
}

func TestAnAdmittedListOutrunsItsEstimate(t *testing.T) {
	f := newFixture(t, crashfs.New(1), func(c *Config) { c.Outbox.Geofence.Depth = 5 })
	f.define(hook("h", "WITHIN fleet DETECT enter MARGIN 10 BOUNDS 0 0 2 2"))
	f.set(point("fleet", "a", 1, 1))
	var sets []Set
	for range 10 {
		sets = append(sets, *point("fleet", "a", 9, 9), *point("fleet", "a", 1, 1))
	}
	_, err := f.setAll(sets)
	f.check(err)
	if f.crash(); len(f.enqueued()) != 11 {
		t.Errorf("the log has %d jobs", len(f.enqueued()))
	}
}

func TestAListExpiresAnObjectBeforeItCreatesItAgain(t *testing.T) {
	f := newFixture(t, nil)
	f.define(channel("c", "WITHIN fleet DETECT enter BOUNDS 0 0 2 2"))
	f.set(point("fleet", "a", 1, 1).within(time.Second))
	f.clock.Add(int64(time.Minute))
	_, err := f.setAll([]Set{*point("fleet", "b", 9, 9), *point("fleet", "a", 1, 1)})
	f.check(err)
	f.expect("c set enter a", "c del a expired", "c set enter a")
}

package engine

import (
	"errors"
	"slices"
	"testing"
	"time"
)

func TestAListReportsTheEffectOfEachSet(t *testing.T) {
	f := newFixture(t, nil)
	f.set(point("fleet", "expired", 5, 5).within(time.Second))
	f.define(channel("yard", "WITHIN fleet DETECT enter,exit BOUNDS 0 0 2 2"))
	f.clock.Add(int64(time.Minute))
	set := func(id string, lat float64, only Condition) Set {
		s := point("fleet", id, lat, 1)
		s.Only = only
		return *s
	}
	list := NewSetList([]Set{
		set("a", 1, IfMissing), set("a", 9, IfMissing), set("a", 1, IfPresent), set("a", 9, Always), set("b", 1, IfPresent), set("expired", 9, IfMissing),
	})
	var got []Effect
	f.write(func(tx *Tx) error { return tx.PlaceAll(list, func(e Effect) { got = append(got, e) }) })
	if want := []Effect{Created, Skipped, Unchanged, Changed, Skipped, Created}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	f.expect("yard set enter a", "yard set exit a")
}

func TestSeveralDeletesAreRefusedWhole(t *testing.T) {
	f := newFixture(t, nil, func(c *Config) { c.Outbox.Geofence.Depth = 3 })
	for _, id := range []string{"a", "b", "c", "d"} {
		f.set(point("fleet", id, 1, 1))
	}
	f.define(hook("h", "WITHIN fleet BOUNDS 0 0 2 2"))
	deleteAll := func(ids ...[]byte) (n int, err error) {
		err = f.try(func(tx *Tx) error {
			n, err = tx.DeleteAll([]byte("fleet"), ids)
			return err
		})
		return n, err
	}
	if n, err := deleteAll([]byte("a"), []byte("nobody"), []byte("b"), []byte("a")); n != 2 || err != nil {
		t.Fatalf("deleted %d: %v", n, err)
	}
	if _, err := deleteAll([]byte("c"), []byte("d")); !errors.Is(err, ErrQueueFull) || !f.has("fleet", "c") {
		t.Errorf("two deletes, with room for the event of one: %v", err)
	}
}

package engine

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"latlng/aof"
	"latlng/internal/storage/vfs/crashfs"
	"latlng/webhook"
)

func (f *fixture) expectRefusing(queue, disk bool) {
	f.t.Helper()
	if q, d := f.Refusing(); q != queue || d != disk {
		f.t.Fatalf("refusing for the queue: %v, and for the disk: %v; want %v and %v", q, d, queue, disk)
	}
}

func TestRefusingFollowsTheQueue(t *testing.T) {
	f := newFixture(t, nil, func(c *Config) { c.Outbox.Geofence.Depth = 5 })
	f.define(hook("h", "WITHIN fleet DETECT enter,inside BOUNDS 0 0 2 2"))
	f.set(point("fleet", "a", 1, 1))
	f.set(point("fleet", "b", 1, 1))
	f.expectRefusing(false, false)
	if err := f.try(func(tx *Tx) error { return tx.Set(point("fleet", "c", 1, 1)) }); !errors.Is(err, ErrQueueFull) {
		t.Fatalf("two jobs in room for one: %v", err)
	}
	f.set(point("fleet", "far", 9, 9))
	f.expectRefusing(true, false)
	_, err := f.Outbox().Purge(t.Context(), webhook.Filter{Selector: webhook.Selector{Hook: "h"}})
	f.check(err)
	f.expectRefusing(false, false)
}

func TestRefusingFollowsTheDisk(t *testing.T) {
	disk := crashfs.New(1)
	disk.SetCapacity(64 << 10)
	f := newFixture(t, disk)
	f.expectRefusing(false, false)
	var err error
	for i := 0; !errors.Is(err, aof.ErrFull); i++ {
		err = f.try(func(tx *Tx) error { return tx.Set(point("fleet", fmt.Sprint(i), 1, 1)) })
	}
	f.write(func(tx *Tx) error { return tx.Delete([]byte("fleet"), []byte("0")) })
	f.expectRefusing(false, true)
	disk.SetCapacity(1 << 20)
	for _, full := f.Refusing(); full; _, full = f.Refusing() {
		time.Sleep(time.Millisecond) // the log looks for room by itself
	}
}

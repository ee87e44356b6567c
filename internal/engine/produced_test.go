package engine

import (
	"errors"
	"fmt"
	"runtime"
	"testing"
)

func allocatedBy(f func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

func TestChannelEventsCountAgainstMemoryWhileTheyAreProduced(t *testing.T) {
	const limit = 2 << 20
	f := newFixture(t, nil)
	f.trucks(1000)
	f.define(channel("r", "NEARBY fleet ROAM fleet * 500"))
	f.LimitWrites(func() int { return limit })
	accepted, size := 0, 0
	allocated := allocatedBy(func() {
		f.write(func(tx *Tx) error {
			for i := range 1000 {
				if err := tx.Set(point("fleet", fmt.Sprintf("truck%04d", i), 1, 1.0001)); err == nil {
					accepted++
				} else if !errors.Is(err, ErrOutOfMemory) {
					return err
				}
			}
			return nil
		})
	})
	for _, body := range f.messages {
		size += len(body)
	}
	if accepted == 0 || len(f.messages) != accepted*999 || size > limit || allocated > 20*limit {
		t.Errorf("%d writes raised %d events of %d bytes, and allocated %d", accepted, len(f.messages), size, allocated)
	}
	f.set(point("fleet", "truck0000", 1, 1))
}

func TestOneWriteIsRefusedBeforeItHasBuiltAllItsEvents(t *testing.T) {
	const limit = 2 << 20
	f := newFixture(t, nil)
	large := f.island(4000, 0.001)
	for i := range 600 { // each event has its neighbour's shape, of 80 KB
		large.ID = fmt.Append(nil, i)
		f.set(large)
	}
	f.define(channel("r", "NEARBY fleet ROAM plots * 500"))
	f.LimitWrites(func() int { return limit })
	var err error
	allocated := allocatedBy(func() { err = f.try(func(tx *Tx) error { return tx.Set(point("fleet", "a", 0, 0)) }) })
	if f.expect(); !errors.Is(err, ErrOutOfMemory) || f.has("fleet", "a") || allocated > 20*limit {
		t.Errorf("it allocated %d bytes, and returned %v", allocated, err)
	}
}

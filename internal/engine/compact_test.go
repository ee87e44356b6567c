package engine

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"latlng/internal/lang/query"
	"latlng/internal/spatial/geo"
	"latlng/internal/storage/record"
	"latlng/internal/storage/vfs/crashfs"
)

func TestFencesAndVisitsCountAsLiveData(t *testing.T) {
	f := newFixture(t, crashfs.New(1), func(c *Config) { c.CompactMinBytes, c.CompactPercent = 2000, 100 })
	f.define(channel("zoned", "WITHIN fleet "+emptyZones))
	for i := range 40 {
		name := strconv.Itoa(i)
		f.define(channel(name, "WITHIN fleet DETECT exit BOUNDS 0 0 2 2"))
		f.write(func(tx *Tx) error {
			_, err := tx.SetZone(tx.Hook("zoned"), square(t, name, geo.Point{Lon: 0.999001, Lat: 0.999001}))
			return err
		})
	}
	for i := range 20 {
		f.set(point("fleet", fmt.Sprint("van", i), 1, 1))
	}
	f.check(f.Wait(f.Last()))
	if f.needsCompaction(false, 0, 0) {
		t.Error("a log of live fences and visits needs a compaction")
	}
	f.check(f.Compact())
	if size, _ := f.log.Size(); f.stateBytes() < size*8/10 || f.stateBytes() > size*12/10 {
		t.Errorf("estimated %d bytes, and the snapshot has %d", f.stateBytes(), size)
	}
	before := f.stateBytes()
	if f.crash(); f.stateBytes() != before {
		t.Errorf("estimated %d bytes after a start, and %d before", f.stateBytes(), before)
	}

	f.set(point("fleet", "van0", 5, 5))
	f.write(func(tx *Tx) error {
		_, err := tx.DeleteZone(tx.Hook("zoned"), "0")
		return err
	})
	f.advance(0)
	for i := range 41 {
		name := strconv.Itoa(i)
		if i == 40 {
			name = "zoned"
		}
		f.write(func(tx *Tx) error { return tx.DeleteHooks(tx.Hook(name)) })
	}
	if left := f.mu.hooks.StoredBytes(); left != 0 {
		t.Errorf("%d bytes are counted for no fence", left)
	}
}

func TestLiveFencesDoNotCountAsLiveData(t *testing.T) {
	f := newFixture(t, crashfs.New(1))
	q, err := query.Parse(words("WITHIN fleet FENCE "+emptyZones), query.Options{})
	f.check(err)
	q.Fence.Zones = append(q.Fence.Zones, square(t, "yard", geo.Point{Lon: 0.999001, Lat: 0.999001}))
	events := 0
	defer f.Watch(q, func([]byte, uint64) { events++ })()
	f.set(point("fleet", "van", 1, 1))
	if stored := f.mu.hooks.StoredBytes(); stored != 0 || events == 0 {
		t.Errorf("%d bytes are counted for a live fence that raised %d events", stored, events)
	}
}

func TestAllOfADefinitionCountsAsLiveData(t *testing.T) {
	f := newFixture(t, crashfs.New(1))
	def := channel("yard", "WITHIN fleet BOUNDS 0 0 2 2")
	def.Meta = []record.Pair{{Name: "notes", Value: strings.Repeat("x", 5000)}}
	f.define(def)
	f.check(f.Compact())
	if size, _ := f.log.Size(); f.stateBytes() < size*9/10 || f.stateBytes() > size {
		t.Errorf("estimated %d bytes, and the snapshot has %d", f.stateBytes(), size)
	}
}

// BenchmarkReplay starts from a log in which each of 200,000 points has moved twice.
func BenchmarkReplay(b *testing.B) {
	const points = 200_000
	f, rng := newFixture(b, crashfs.New(1)), rand.New(rand.NewPCG(1, 1))
	for range 3 * points / 64 {
		f.write(func(tx *Tx) (err error) {
			for i := 0; i < 64 && err == nil; i++ {
				err = tx.Set(point("fleet", strconv.Itoa(rng.IntN(points)), rng.Float64(), rng.Float64()))
			}
			return err
		})
	}
	f.check(f.Wait(f.Last()))
	for b.Loop() {
		var s state
		f.check(s.init(1))
		f.check(s.replay(f.log))
		f.check(s.hooks.Close())
	}
}

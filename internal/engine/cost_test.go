package engine

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"latlng/internal/lang/query"
	"latlng/internal/spatial/geo"
	"latlng/internal/storage/record"
)

// square returns a zone about 200 m across.
func square(tb testing.TB, name string, p geo.Point) query.Zone {
	g, err := geo.FromBounds(geo.Rect{Min: p, Max: geo.Point{Lon: p.Lon + 0.002, Lat: p.Lat + 0.002}})
	if err != nil {
		tb.Fatal(err)
	}
	return query.Zone{Name: name, Geometry: g}
}

const emptyZones = `ZONES {"type":"FeatureCollection","features":[]}`

type discard struct{}

func (discard) Subscribers(*record.Hook, func(Subscriber)) {}
func (discard) Listening(string) bool                      { return true }
func (discard) Publish(*record.Hook, []byte, uint64)       {}

func (f *fixture) move(s *Set) {
	tx := f.Begin("")
	err := tx.Set(s)
	if tx.Commit(); err != nil {
		f.t.Fatal(err)
	}
}

func TestAMoveAllocatesNothing(t *testing.T) {
	for name, define := range map[string]func(*fixture){
		"with no fence":               func(*fixture) {},
		"inside a fence, with events": func(f *fixture) { f.define(channel("c", "WITHIN fleet BOUNDS 0 0 2 2")) },
		"inside a collection's zone": func(f *fixture) {
			f.set(point("sites", "depot", 1, 1))
			f.define(channel("c", "WITHIN fleet BUFFER 10 ZONES FROM sites"))
		},
		"with a subscription to the rest":  func(f *fixture) { f.define(subscription("s", "object.deleted")) },
		"with a subscription and flag off": func(f *fixture) { f.define(subscription("s", "*")); f.SetPublishing(false) },
	} {
		f := newFixture(t, nil, publishing, func(c *Config) { c.Publisher = discard{} })
		define(f)
		s := point("fleet", "a", 1, 1, "speed", "12").within(time.Minute)
		f.move(s)
		if n := testing.AllocsPerRun(1000, func() { f.move(s) }); n != 0 {
			t.Errorf("%s: %v allocations", name, n)
		}
	}
}

func heapInUse() int64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestVisitsAreSmallIdleAndFreed(t *testing.T) {
	const visits = 200_000
	f := newFixture(t, nil, func(c *Config) { c.Publisher = nil })
	report := func() {
		for i := range visits {
			f.move(point("fleet", fmt.Sprint("truck", 1_000_000+i), float64(i)/visits, 1))
			f.clock.Add(1)
		}
	}
	report()
	empty := heapInUse()
	f.define(channel("c", "WITHIN fleet DWELL 600 BOUNDS 0 0 1 1"))
	report()
	each := (heapInUse() - empty) / visits
	if t.Logf("%d bytes a visit", each); each >= 200 {
		t.Error("want under 200")
	}
	if wait := f.RunTimers(); wait != 600*time.Second-visits {
		t.Errorf("the timers look again in %v, not when the first dwell is due", wait)
	}
	f.write(func(tx *Tx) error { return tx.DeleteHooks(tx.Hook("c")) })
	f.advance(0)
	if left := (heapInUse() - empty) / visits; left > 2 {
		t.Errorf("%d bytes a visit are left after the fence went", left)
	}
}

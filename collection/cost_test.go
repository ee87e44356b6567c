//go:build !race

// The race detector makes sync.Pool drop items, so these counts hold only without it.

package collection

import (
	"runtime"
	"testing"

	"latlng/internal/spatial/geo"
)

// A boxedArea has its boxes ready, so that it allocates nothing itself.
type boxedArea struct {
	geo.Area
	boxes []geo.Rect
}

func (a boxedArea) Boxes() []geo.Rect { return a.boxes }

func TestHotPathsDoNotAllocate(t *testing.T) {
	circle := geo.Circle(geo.Point{Lon: 0.5, Lat: 0.5}, 3000)
	var area geo.Area = boxedArea{circle, circle.Boxes()}
	for _, detailed := range []bool{false, true} {
		f := newFleet(10_000, detailed)
		f.View().Snapshot().Release()
		found := 0
		for name, operation := range map[string]func(){
			"move":         f.move,
			"jump":         func() { f.put(f.rng.IntN(f.size), f.anywhere()) },
			"delete, put":  func() { n := f.rng.IntN(f.size); f.Delete(f.name(n)); f.put(n, f.anywhere()) },
			"NextDeadline": func() { f.NextDeadline() },
			"Nearest":      f.tenNearest,
			"Count":        func() { f.View().Count(area, Within) },
			"Search":       func() { f.View().Search(area, Within, func(*Object) bool { found++; return true }) },
			"Scan":         func() { f.View().Scan(Range{From: f.name(5)}, func(*Object) bool { found++; return false }) },
		} {
			if allocs := testing.AllocsPerRun(1000, operation); allocs > 0 {
				t.Errorf("%s (detailed: %v) allocates %v times", name, detailed, allocs)
			}
		}
	}
}

func TestBytesPerPoint(t *testing.T) {
	const size = 100_000
	for detailed, budget := range map[bool]int{false: 80, true: 140} {
		before := liveHeap()
		f := newFleet(size, detailed)
		for range size {
			f.move()
		}
		used := liveHeap() - before
		t.Logf("detailed: %v, %.1f bytes a point", detailed, float64(used)/size)
		if used > budget*size {
			t.Errorf("a point (detailed: %v) takes %d bytes, want at most %d", detailed, used/size, budget)
		}
		if estimate := f.View().Stats().Size; estimate < used*9/10 || estimate > used*11/10 {
			t.Errorf("Stats estimates %d bytes, but %d are used", estimate, used)
		}
	}
}

func TestMemoryFollowsContents(t *testing.T) {
	const size, first, turnovers = 20_000, 1_000_000, 6
	before := liveHeap()
	f, settled := newFleet(0, true), 0
	for n := first; n < first+turnovers*size; n++ {
		f.put(n, f.anywhere())
		f.Delete(f.name(n - size))
		if n == first+2*size {
			settled = liveHeap() - before
		}
	}
	if used := liveHeap() - before; used > settled*11/10 {
		t.Errorf("churn grew the collection from %d to %d bytes", settled, used)
	}
	for f.View().Len() > size/100 {
		id, _, _ := f.NextDeadline()
		f.Delete(id)
	}
	if used := liveHeap() - before; used > settled/2 {
		t.Errorf("%d of %d bytes remain after nearly all objects went", used, settled)
	}
	runtime.KeepAlive(f)
}

func TestOneObjectIsSmall(t *testing.T) {
	collections := make([]*Collection, 1000)
	before := liveHeap()
	for i := range collections {
		collections[i] = newFleet(1, true).Collection
	}
	each := (liveHeap() - before) / len(collections)
	if t.Logf("%d bytes each", each); each > 4096 {
		t.Errorf("a collection of one point takes %d bytes", each)
	}
	runtime.KeepAlive(collections)
}

func TestAnAbandonedDumpKeepsNothing(t *testing.T) {
	const size = 100_000
	f := newFleet(size, true)
	for range size {
		f.move()
	}
	before, d := liveHeap(), f.Dump()
	for range size {
		f.move()
	}
	if d.Close(); liveHeap()-before > 5*size {
		t.Errorf("it keeps %d bytes a point", (liveHeap()-before)/size)
	}
	runtime.KeepAlive(f)
}

func TestADumpBesideMovesTakesLittleMemory(t *testing.T) {
	const size = 100_000
	f := newFleet(size, true)
	for range size {
		f.move()
	}
	before, most := liveHeap(), 0
	d, steps := f.Dump(), 0
	defer d.Close()
	d.Each(&turnstile{before: func() {
		for range stepHandles {
			f.move()
		}
		if steps++; steps%10 == 0 {
			most = max(most, liveHeap()-before)
		}
	}}, func(*Object) bool { return true })
	if most > 5*size {
		t.Errorf("it took %d bytes a point", most/size)
	}
}

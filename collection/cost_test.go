package collection

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"strconv"
	"testing"
	"time"

	"latlng/internal/filter"
	"latlng/internal/geo"
)

func appendID(dst []byte, n int) []byte {
	return strconv.AppendInt(append(dst, "truck"...), int64(n), 10)
}

// A fleet is a collection of points that move about one square degree.
type fleet struct {
	*Collection
	rng    *rand.Rand
	size   int
	fields filter.Fields // if any, the points have deadlines too
	now    int64
	id     []byte
}

func newFleet(size int, detailed bool) *fleet { return fill(New(), size, detailed) }

func fill(c *Collection, size int, detailed bool) *fleet {
	f := &fleet{Collection: c, rng: rand.New(rand.NewPCG(1, 1)), size: size}
	if detailed {
		f.fields, _ = filter.Merge(nil, nil, []filter.Edit{
			{Name: []byte("speed"), Value: filter.ParseValue([]byte("42.5"))},
			{Name: []byte("heading"), Value: filter.ParseValue([]byte("270"))},
		})
	}
	for n := range size {
		f.put(n, f.anywhere())
	}
	return f
}

func (f *fleet) anywhere() geo.Point { return geo.Point{Lon: f.rng.Float64(), Lat: f.rng.Float64()} }

func (f *fleet) name(n int) []byte {
	f.id = appendID(f.id[:0], n)
	return f.id
}

func (f *fleet) put(n int, p geo.Point) {
	o := Object{ID: f.name(n), Geometry: geo.FromPoint(p), Fields: f.fields}
	if f.fields != nil {
		f.now++
		o.Deadline = f.now
	}
	f.Put(&o)
}

// move reads a random point and moves it by about fifty metres.
func (f *fleet) move() {
	const step = 50.0 / 111_195
	var o Object
	n := f.rng.IntN(f.size)
	f.View().Get(f.name(n), &o)
	p := o.Geometry.Center()
	f.put(n, geo.Point{Lon: p.Lon + f.rng.NormFloat64()*step, Lat: p.Lat + f.rng.NormFloat64()*step})
}

func (f *fleet) tenNearest() {
	found := 0
	f.View().Nearest(f.anywhere(), math.Inf(1), func(*Object) bool { found++; return found < 10 })
}

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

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
			if raceDetector && name == "Nearest" {
				continue // the detector makes sync.Pool drop the heap
			}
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

// BenchmarkFleet shares one fleet of each size among its operations.
func BenchmarkFleet(b *testing.B) {
	for _, size := range []int{500_000, 1_000_000, 10_000_000} {
		for _, detailed := range []bool{false, true} {
			b.Run(fmt.Sprintf("size=%d/detailed=%v", size, detailed), func(b *testing.B) { benchmarkFleet(b, size, detailed) })
		}
	}
}

func benchmarkFleet(b *testing.B, size int, detailed bool) {
	before := liveHeap()
	f := newFleet(size, detailed)
	run := func(name string, operation func()) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				operation()
			}
			b.ReportMetric(float64(liveHeap()-before)/float64(size), "B/point")
		})
	}
	run("Move", f.move)
	run("DeleteAndPut", func() { n := f.rng.IntN(size); f.Delete(f.name(n)); f.put(n, f.anywhere()) })
	run("TenNearest", f.tenNearest)
	run("Count", func() { f.View().Count(geo.Circle(f.anywhere(), 400), Within) })
	run("Skip", func() { f.View().Scan(Range{Skip: f.rng.IntN(size)}, func(*Object) bool { return false }) })
	run("Snapshot", func() { f.View().Snapshot().Release() })
	run("FirstMoveAfterSnapshot", func() { s := f.View().Snapshot(); f.move(); s.Release() })
}

// BenchmarkGrowth reports the slowest single Put while a collection grows from nothing.
func BenchmarkGrowth(b *testing.B) {
	f := newFleet(0, true)
	var slowest time.Duration
	for n := 0; b.Loop(); n++ {
		start := time.Now()
		f.put(n, f.anywhere())
		slowest = max(slowest, time.Since(start))
	}
	b.ReportMetric(float64(slowest.Microseconds()), "slowest-µs")
}

func BenchmarkBuild(b *testing.B) {
	for b.Loop() {
		b.StopTimer()
		f := fill(NewLoading(), 500_000, false)
		b.StartTimer()
		f.Build()
	}
}

package collection

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"latlng/internal/lang/filter"
	"latlng/internal/spatial/geo"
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

// zone returns a concave polygon several hundred metres across.
func (f *fleet) zone() geo.Area {
	centre, ring := f.anywhere(), make([]string, 24)
	for i := range ring {
		sin, cos := math.Sincos(2 * math.Pi * float64(i) / float64(len(ring)))
		radius := 0.002 + 0.002*f.rng.Float64()
		ring[i] = fmt.Sprintf("[%v,%v]", centre.Lon+radius*cos, centre.Lat+radius*sin)
	}
	return geo.AreaOf(mustParse(`{"type":"Polygon","coordinates":[[` + strings.Join(append(ring, ring[0]), ",") + `]]}`))
}

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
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
	perPoint := float64(liveHeap()-before) / float64(size)
	run := func(name string, operation func()) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				operation()
			}
			b.ReportMetric(perPoint, "B/point")
		})
	}
	run("Move", f.move)
	run("DeleteAndPut", func() { n := f.rng.IntN(size); f.Delete(f.name(n)); f.put(n, f.anywhere()) })
	run("Dump", func() {
		d := f.Dump()
		defer d.Close()
		d.Each(new(sync.Mutex), func(*Object) bool { return true })
	})
	run("TenNearest", f.tenNearest)
	zones := make([]geo.Area, 10_000)
	for i := range zones {
		zones[i] = f.zone()
	}
	run("Count", func() { f.View().Count(zones[f.rng.IntN(len(zones))], Within) })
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

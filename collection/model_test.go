package collection

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"latlng/internal/spatial/geo"
)

// A model is the obvious implementation: every query reads every object.
type model map[string]*Object

func clone(o *Object) *Object {
	c := *o
	c.ID, c.Text, c.Fields = bytes.Clone(o.ID), bytes.Clone(o.Text), slices.Clone(o.Fields)
	return &c
}

func equal(a, b *Object) bool {
	return bytes.Equal(a.ID, b.ID) && a.IsText == b.IsText && bytes.Equal(a.Text, b.Text) &&
		bytes.Equal(a.Fields, b.Fields) && a.Deadline == b.Deadline && a.At == b.At &&
		a.Geometry.Bounds() == b.Geometry.Bounds() && a.Geometry.Z() == b.Geometry.Z() &&
		a.Geometry.Size() == b.Geometry.Size() && a.Geometry.NumPoints() == b.Geometry.NumPoints()
}

func byID(a, b *Object) int { return bytes.Compare(a.ID, b.ID) }

func located(o *Object) bool { return !o.IsText && !o.Geometry.Empty() }

func keep(objects []*Object, wanted func(*Object) bool) []*Object {
	return slices.DeleteFunc(slices.Clone(objects), func(o *Object) bool { return !wanted(o) })
}

func collect(each func(yield func(*Object) bool)) (objects []*Object) {
	for o := range each {
		objects = append(objects, clone(o))
	}
	return objects
}

func expect(t *testing.T, what string, got, want []*Object) {
	t.Helper()
	if !slices.EqualFunc(got, want, equal) {
		t.Errorf("%s: got %d objects that differ from the %d wanted", what, len(got), len(want))
	}
}

// A generator makes objects around the antimeridian, many of them coinciding.
type generator struct {
	*rand.Rand
	ids int
}

func (g generator) id() []byte {
	n := g.IntN(g.ids)
	prefixes := []string{"", "truck", "\xff", strings.Repeat("long", 20)}
	if n < 4 {
		return make([]byte, n) // the empty id, and ids that differ only by trailing zeros
	}
	return fmt.Append(nil, prefixes[n%len(prefixes)], n)
}

func (g generator) point() geo.Point {
	p := geo.Point{Lon: g.Float64()*40 + 160, Lat: g.Float64()*40 - 20}
	if g.IntN(4) == 0 {
		p = geo.Point{Lon: math.Round(p.Lon/5) * 5, Lat: math.Round(p.Lat/5) * 5}
	}
	if p.Lon > 180 {
		p.Lon -= 360
	}
	return p
}

func mustParse(geojson string) geo.Geometry {
	g, err := geo.Parse([]byte(geojson))
	if err != nil {
		panic(err)
	}
	return g
}

func (g generator) triangle(size float64) geo.Geometry {
	p := g.point()
	if g.IntN(3) == 0 && math.Abs(p.Lon) > 150 {
		p.Lon -= math.Copysign(360, p.Lon)
	}
	return mustParse(fmt.Sprintf(`{"type":"Polygon","coordinates":[[[%[1]v,%[2]v],[%v,%[2]v],[%[1]v,%[4]v],[%[1]v,%[2]v]]]}`,
		p.Lon, p.Lat, p.Lon+size, p.Lat+size))
}

func (g generator) bytes() []byte {
	sizes := []int{1, 4, 30, 30, 30, 30, 300}
	n := g.IntN(sizes[g.IntN(len(sizes))])
	if g.IntN(500) == 0 {
		n = g.IntN(50_000)
	}
	return bytes.Repeat([]byte{byte(g.IntN(3))}, n)
}

func (g generator) object() *Object {
	o := &Object{ID: g.id()}
	switch roll := g.IntN(40); {
	case roll == 0:
		o.Geometry = mustParse(`{"type":"GeometryCollection","geometries":[]}`)
	case roll < 5:
		o.Geometry = g.triangle(0.1 + g.Float64()*3)
	case roll < 15:
		o.IsText, o.Text = true, g.bytes()
	case roll < 18:
		o.Geometry = geo.FromPointZ(g.point(), float64(g.IntN(3)))
	default:
		o.Geometry = geo.FromPoint(g.point())
	}
	if g.IntN(3) == 0 {
		o.Fields = g.bytes() // opaque to a collection
	}
	if g.IntN(3) == 0 {
		o.Deadline = []int64{1 + g.Int64N(1000), 1 + g.Int64N(1e18), math.MaxInt64}[g.IntN(3)]
	}
	if g.IntN(8) == 0 {
		o.At = g.Int64() - math.MaxInt64/2
	}
	return o
}

func (g generator) area() geo.Area {
	switch p := g.point(); g.IntN(4) {
	case 0:
		return geo.Circle(p, g.Float64()*2e6)
	case 1:
		return geo.AreaOf(g.triangle(1 + g.Float64()*19))
	case 2:
		return geo.Box(geo.Rect{Min: geo.Point{Lon: -180, Lat: -90}, Max: geo.Point{Lon: 180, Lat: p.Lat}})
	default:
		return geo.Box(geo.Rect{Min: p, Max: geo.Point{Lon: min(p.Lon+10, 180), Lat: p.Lat + 10}})
	}
}

// write applies one random operation to a collection and its model.
func (g generator) write(t *testing.T, c *Collection, m model, deletePercent int) {
	t.Helper()
	o := g.object()
	var stored Object
	want, present := m[string(o.ID)]
	if c.View().Get(o.ID, &stored) != present || present && !equal(&stored, want) {
		t.Fatalf("Get(%q) gave %+v, want %+v", o.ID, stored, want)
	}
	switch roll := g.IntN(100); {
	case roll < deletePercent:
		delete(m, string(o.ID))
		if present {
			o.ID = stored.ID
		}
		if c.Delete(o.ID) != present {
			t.Fatalf("Delete did not return %v", present)
		}
		return
	case present && roll%4 == 0: // the same object, still pointing into the collection
		stored.Deadline, stored.At = o.Deadline, o.At
		o = &stored
	case present && roll%4 == 1: // a copy of it under another id
		stored.ID = g.id()
		o = &stored
	}
	m[string(o.ID)] = clone(o)
	c.Put(o)
}

// compare puts every kind of question to a View and to the model.
func (g generator) compare(t *testing.T, v *View, m model) {
	ids := make([][]byte, 2*prefetchGroup+1)
	for i := range ids {
		ids[i] = g.id()
	}
	v.Prefetch(ids) // of any objects, present or not, and with no effect on what follows
	t.Helper()
	all := slices.SortedFunc(maps.Values(m), byID)
	compareTotals(t, v, all)
	texts := keep(all, func(o *Object) bool { return o.IsText })
	slices.SortStableFunc(texts, func(a, b *Object) int { return bytes.Compare(a.Text, b.Text) })
	for _, desc := range []bool{false, true} {
		expect(t, "Texts", collect(func(yield func(*Object) bool) { v.Texts(desc, yield) }), texts)
		slices.Reverse(texts)
		g.compareScan(t, v, all, Range{Desc: desc})
		g.compareScan(t, v, all, Range{Desc: desc, From: g.id(), Before: g.id(), Skip: g.IntN(20)})
		g.compareScan(t, v, all, Range{Desc: desc, From: g.id(), Skip: g.IntN(len(all) + 1)})
	}
	geometries := keep(all, located)
	for range 3 {
		g.compareSearch(t, v, geometries)
	}
	g.compareNearest(t, v, geometries, math.Inf(1))
	g.compareNearest(t, v, geometries, float64(g.IntN(3))*4e5)
}

func compareTotals(t *testing.T, v *View, all []*Object) {
	t.Helper()
	var want Stats
	for _, o := range all {
		f, _ := formOf(o)
		want.add(o, f, 1)
	}
	if v.Stats() != want || v.Len() != len(all) {
		t.Errorf("Stats is %+v and Len %d, want %+v", v.Stats(), v.Len(), want)
	}
	var box geo.Rect
	geometries := keep(all, located)
	for i, o := range geometries {
		if i == 0 {
			box = o.Geometry.Bounds()
		}
		box = box.Union(o.Geometry.Bounds())
	}
	if got, ok := v.Bounds(); got != box || ok != (len(geometries) > 0) {
		t.Errorf("Bounds is %v, %v; want %v", got, ok, box)
	}
}

func (generator) compareScan(t *testing.T, v *View, all []*Object, r Range) {
	t.Helper()
	want := keep(all, func(o *Object) bool {
		return bytes.Compare(o.ID, r.From) >= 0 && (r.Before == nil || bytes.Compare(o.ID, r.Before) < 0)
	})
	if r.Desc {
		slices.Reverse(want)
	}
	got := collect(func(yield func(*Object) bool) { v.Scan(r, yield) })
	expect(t, fmt.Sprintf("Scan(%+v)", r), got, want[min(r.Skip, len(want)):])
}

func (g generator) compareSearch(t *testing.T, v *View, geometries []*Object) {
	t.Helper()
	area := g.area()
	for mode, meets := range map[Mode]func(geo.Geometry) bool{Within: area.Covers, Intersects: area.Intersects} {
		want := keep(geometries, func(o *Object) bool { return meets(o.Geometry) })
		got := collect(func(yield func(*Object) bool) { v.Search(area, mode, yield) })
		slices.SortFunc(got, byID)
		expect(t, fmt.Sprint("Search in ", area.Boxes()), got, want)
		if n := v.Count(area, mode); n != len(want) {
			t.Errorf("Count in %v is %d, want %d", area.Boxes(), n, len(want))
		}
	}
}

func (g generator) compareNearest(t *testing.T, v *View, geometries []*Object, meters float64) {
	t.Helper()
	p := g.point()
	origin, keys := geo.NewOrigin(p), map[*Object]float64{}
	want := keep(geometries, func(o *Object) bool {
		keys[o] = origin.ShapeKey(o.Geometry)
		return math.IsInf(meters, 1) || keys[o] <= origin.KeyOf(meters)
	})
	slices.SortStableFunc(want, func(a, b *Object) int { return cmp.Compare(keys[a], keys[b]) })
	got := collect(func(yield func(*Object) bool) { v.Nearest(p, meters, yield) })
	expect(t, fmt.Sprint("Nearest ", p, meters), got, want)
	expected := len(want)/2 + batchCap/2 // too many for a short answer, and too few for a long one
	got = collect(func(yield func(*Object) bool) { v.NearestExpecting(expected, p, meters, yield) })
	expect(t, fmt.Sprint("NearestExpecting ", expected, p, meters), got, want)
}

func TestAgreesWithModel(t *testing.T) {
	for _, ids := range []int{5, 100, 8000} {
		t.Run(fmt.Sprint(ids, " ids"), func(t *testing.T) {
			g := generator{rand.New(rand.NewPCG(uint64(ids), 1)), ids}
			c, m := NewLoading(), model{}
			for range ids {
				g.write(t, c, m, 10)
			}
			c.Build()
			for _, deletePercent := range []int{5, 5, 40, 100, 100, 100, 0, 20} {
				for range max(1, 1000/ids) {
					checkStructure(t, c)
					if g.compare(t, c.View(), m); t.Failed() {
						return
					}
					for range ids {
						g.write(t, c, m, deletePercent)
					}
				}
			}
		})
	}
}

func TestSnapshotsAreReadDuringWrites(t *testing.T) {
	const readers = 3
	var (
		lock    sync.RWMutex
		reading sync.WaitGroup
	)
	g, c, m := generator{rand.New(rand.NewPCG(1, 1)), 4000}, New(), model{}
	for range 8000 {
		g.write(t, c, m, 10)
	}
	done := make(chan struct{})
	for reader := range uint64(readers) {
		reading.Go(func() {
			own := generator{rand.New(rand.NewPCG(reader, 2)), g.ids}
			for range 3 {
				lock.RLock()
				first, want := c.View().Snapshot(), maps.Clone(m)
				lock.RUnlock()
				second := first.Snapshot()
				first.Release()
				own.compare(t, second, want)
				second.Release()
			}
		})
	}
	go func() {
		reading.Wait()
		close(done)
	}()
	for {
		select {
		case <-done:
			checkStructure(t, c)
			g.compare(t, c.View(), m)
			return
		default:
			lock.Lock()
			g.write(t, c, m, 30)
			lock.Unlock()
		}
	}
}

func TestSnapshotOutlivesEveryObject(t *testing.T) {
	g, c, m := generator{rand.New(rand.NewPCG(1, 1)), 5000}, New(), model{}
	for range 10_000 {
		g.write(t, c, m, 10)
	}
	snapshot, want := c.View().Snapshot(), maps.Clone(m)
	defer snapshot.Release()
	for range 5000 {
		g.write(t, c, m, 10)
	}
	for id := range m {
		c.Delete([]byte(id))
	}
	checkStructure(t, c)
	g.compare(t, c.View(), model{})
	g.compare(t, snapshot, want)
}

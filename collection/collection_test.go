package collection

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"testing"

	"latlng/internal/spatial/geo"
)

// checkStructure verifies the invariants that queries alone would not reveal.
func checkStructure(t *testing.T, c *Collection) {
	t.Helper()
	var (
		o        Object
		shapes   int
		timers   uint32
		earliest = int64(math.MaxInt64)
	)
	cells := make([]uint32, len(c.arena.slabs))
	for handle := range c.handles(anyKind) {
		r, l := c.records.At(handle), c.stored(handle, &o).links
		if found, _, ok := c.find(o.ID, hashID(o.ID)); !ok || found != handle {
			t.Fatalf("the table does not lead from %q to its handle", o.ID)
		}
		if class, cell := r.cell(); r.form.has(spilled) {
			cells[class]++
			if owner := binary.LittleEndian.Uint32(c.arena.slabs[class].read(cell)); owner != handle {
				t.Fatalf("the cell of handle %d is owned by %d", handle, owner)
			}
		}
		if r.form.has(isShape) {
			shapes++
		}
		if r.form.has(hasTimer) {
			timers, earliest = timers+1, min(earliest, o.Deadline)
			if *c.timers.owners.At(l.timer) != handle {
				t.Fatalf("the timer of %q is another's", o.ID)
			}
		}
	}
	for class, s := range c.arena.slabs {
		if s != nil && s.count != cells[class] {
			t.Fatalf("class %d has %d cells for %d objects", class, s.count, cells[class])
		}
	}
	if c.shapes.Len() != shapes || c.timers.count != timers || c.records.Len() != c.stats.Objects {
		t.Fatalf("leaked: %d shapes, %d timers and %d records", c.shapes.Len(), c.timers.count, c.records.Len())
	}
	id, deadline, ok := c.NextDeadline()
	if ok != (timers > 0) || ok && (deadline != earliest || !c.View().Get(id, &o) || o.Deadline != earliest) {
		t.Fatalf("NextDeadline is %q, %d, %v; want %d", id, deadline, ok, earliest)
	}
	checkTable(t, c)
}

func checkTable(t *testing.T, c *Collection) {
	t.Helper()
	total := 0
	for shard, usage := range c.table.usage {
		used := 0
		for _, s := range c.table.shards.Read(shard) {
			if s != 0 {
				used++
			}
		}
		if used != int(usage.count) {
			t.Fatalf("shard %d uses %d slots and counts %d", shard, used, usage.count)
		}
		total += used
	}
	if total != c.stats.Objects {
		t.Fatalf("the table holds %d ids of %d", total, c.stats.Objects)
	}
}

func TestSizeClassesFitTightly(t *testing.T) {
	for n := 0; n < 1<<30; n += 1 + n/1000 {
		class := classFor(n)
		if need := n + ownerBytes; class.size() < need || class > 0 && (class-1).size() >= need {
			t.Fatalf("%d bytes get class %d, of size %d", n, class, class.size())
		}
	}
}

func TestObjectsExpireInOrder(t *testing.T) {
	rng, c, want := rand.New(rand.NewPCG(1, 1)), New(), map[string]int64{}
	for range 30_000 {
		o := Object{ID: appendID(nil, rng.IntN(6000)), IsText: true, Deadline: rng.Int64N(2000)}
		c.Put(&o)
		if want[string(o.ID)] = o.Deadline; o.Deadline == 0 {
			delete(want, string(o.ID))
		}
	}
	for last := int64(0); ; {
		id, deadline, ok := c.NextDeadline()
		if !ok {
			break
		}
		if deadline < last || deadline != want[string(id)] {
			t.Fatalf("%s is due at %d, after one at %d; want %d", id, deadline, last, want[string(id)])
		}
		last = deadline
		delete(want, string(id))
		c.Delete(id)
	}
	if len(want) > 0 {
		t.Errorf("%d objects never came due", len(want))
	}
}

func TestAppendingToAResultHarmsNothing(t *testing.T) {
	c := New()
	c.Put(&Object{ID: []byte("a"), Fields: []byte("fields"), IsText: true, Text: []byte("text")})
	var o Object
	c.View().Get([]byte("a"), &o)
	_, _ = append(o.ID, 0), append(o.Fields, 0)
	if c.View().Get([]byte("a"), &o); string(o.Fields) != "fields" || !bytes.Equal(o.Text, []byte("text")) {
		t.Errorf("the object became %+v", o)
	}
}

// A countingArea counts the points that it is asked about.
type countingArea struct {
	geo.Area
	tested int
}

func (a *countingArea) ContainsPoint(p geo.Point) bool {
	a.tested++
	return a.Area.ContainsPoint(p)
}

func TestCountSkipsTheInterior(t *testing.T) {
	v := newFleet(50_000, false).View()
	area := &countingArea{Area: geo.Box(geo.Rect{Min: geo.Point{Lon: 0.1, Lat: 0.1}, Max: geo.Point{Lon: 0.9, Lat: 0.9}})}
	if n := v.Count(area, Within); n < 25_000 || area.tested > n/4 {
		t.Errorf("counting %d points tested %d", n, area.tested)
	}
}

func TestSearchesEndEarly(t *testing.T) {
	v, area := newFleet(5000, false).View(), geo.Circle(geo.Point{Lon: 0.5, Lat: 0.5}, 50_000)
	searches := map[string]func(v *View, yield func(*Object) bool){
		"Search":  func(v *View, yield func(*Object) bool) { v.Search(area, Within, yield) },
		"Nearest": func(v *View, yield func(*Object) bool) { v.Nearest(geo.Point{}, math.Inf(1), yield) },
	}
	polls := 0
	interrupted := v.Interruptible(func() bool { polls++; return polls >= 10 })
	for name, search := range searches {
		yields := 0
		if search(v, func(*Object) bool { yields++; return yields < 3 }); yields != 3 {
			t.Errorf("%s yielded %d times when told to end at 3", name, yields)
		}
		polls = 0
		if search(interrupted, func(*Object) bool { return true }); polls != 10 {
			t.Errorf("%s polled %d times when stopped at 10", name, polls)
		}
	}
	polls = 0
	if n := interrupted.Count(area, Within); polls != 10 || n >= v.Count(area, Within) {
		t.Errorf("Count polled %d times and reached %d", polls, n)
	}
}

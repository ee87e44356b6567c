package rtree

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"latlng/internal/spatial/geo"
)

// checkTree verifies every structural invariant, and returns the items in order.
func checkTree(t *testing.T, tree *Tree) (keys []key, items []Entry) {
	t.Helper()
	nodes, depths := 0, map[int]bool{}
	var visit func(e Entry, depth int) key
	visit = func(e Entry, depth int) key {
		nodes++
		n := tree.Node(e.Ref)
		if depth > 0 && n.size < minEntries || !n.bottom && n.size < 2 {
			t.Fatalf("a node at depth %d has %d entries", depth, n.size)
		}
		if _, want := tree.summary(e.Ref); e != want {
			t.Fatalf("an entry at depth %d is %v, but its node sums to %v", depth, e, want)
		}
		for i, child := range n.Entries() {
			if n.bottom {
				keys, items, depths[depth] = append(keys, n.keys[i]), append(items, child), true
			} else if visit(child, depth+1) != n.keys[i] {
				t.Fatalf("a key at depth %d is not its child's least", depth)
			}
		}
		return n.keys[0]
	}
	if root, ok := tree.Root(); ok {
		visit(root, 0)
	}
	if nodes != tree.nodes.Len() || len(depths) > 1 {
		t.Fatalf("%d of %d nodes are reachable, with items at depths %v", nodes, tree.nodes.Len(), depths)
	}
	if !slices.IsSortedFunc(keys, func(a, b key) int { return b.Below(a) - a.Below(b) }) {
		t.Fatal("the items are out of order")
	}
	return keys, items
}

func checkPoints(t *testing.T, s *Points, want map[uint32]geo.Point) {
	t.Helper()
	keys, items := checkTree(t, &s.tree)
	next, total := key{}, 0
	for i, e := range items {
		l := *s.leaves.At(e.Ref)
		if l.from != next || keys[i] != next || e.Ref >= s.leafCount {
			t.Fatalf("leaf %d of %d starts at %v, want %v", e.Ref, s.leafCount, l.from, next)
		}
		if l.size >= leafCap || len(items) > window && l.size < leafMin-2*leafSlack {
			t.Fatalf("a leaf has %d points", l.size)
		}
		stored := l.entry(e.Ref)
		if l.tighten(); stored != e || l.box != e.Box {
			t.Fatalf("a leaf has entry %v, says %v, and spans %v", e, stored, l.box)
		}
		for j, handle := range l.handles[:l.size] {
			ref, at := s.place(handle)
			if ref != e.Ref || int(at) != j || l.points[j] != want[handle] || !l.owns(keyOf(l.points[j], handle)) {
				t.Fatalf("handle %d is misplaced", handle)
			}
		}
		next, total = l.before, total+int(l.size)
	}
	if total != len(want) || len(items) != int(s.leafCount) || total > 0 && next != endKey {
		t.Fatalf("%d points in %d leaves end at %v; want %d in %d", total, len(items), next, len(want), s.leafCount)
	}
}

func TestCurveVisitsNeighbours(t *testing.T) {
	const side = 64 // spans two steps of the table
	for _, base := range []uint32{0, 0x9e377900} {
		cells := map[uint64][2]int{}
		for i := range side * side {
			cells[hilbert(base+uint32(i/side), base/2&^0xff+uint32(i%side))] = [2]int{i / side, i % side}
		}
		first := slices.Min(slices.Collect(maps.Keys(cells)))
		for d := first + 1; d < first+side*side; d++ {
			a, b := cells[d-1], cells[d]
			if dx, dy := a[0]-b[0], a[1]-b[1]; dx*dx+dy*dy != 1 {
				t.Fatalf("the curve jumps from %v to %v", a, b)
			}
		}
	}
}

func TestTreeAgreesWithList(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	// A coarse grid and few handles make many equal keys, and exact duplicates.
	randomBox := func() geo.Rect {
		x, y, r := float64(rng.IntN(9)*80-320), float64(rng.IntN(5)*30-60), float64(rng.IntN(4)*10)
		return geo.Rect{Min: geo.Point{Lon: x - r, Lat: y - r}, Max: geo.Point{Lon: x + r, Lat: y + r}}
	}
	var (
		tree Tree
		list []Entry
	)
	for step := 0; step < 8000 || len(list) > 0; step++ {
		if step < 8000 && (len(list) == 0 || rng.IntN(4) > 0) {
			e := Entry{Box: randomBox(), Ref: rng.Uint32N(3)}
			tree.Insert(e.Box, e.Ref)
			list = append(list, e)
		} else {
			i := rng.IntN(len(list))
			tree.Delete(list[i].Box, 99) // absent
			tree.Delete(list[i].Box, list[i].Ref)
			list = slices.Delete(list, i, i+1)
		}
		if step%50 != 0 && len(list) > 30 {
			continue
		}
		checkTree(t, &tree)
		query := randomBox()
		var want []uint32
		for _, e := range list {
			if e.Box.Intersects(query) {
				want = append(want, e.Ref)
			}
		}
		got := tree.Append(nil, query)
		slices.Sort(got)
		if slices.Sort(want); !slices.Equal(got, want) {
			t.Fatalf("step %d: %d boxes touch %v, want %d", step, len(got), query, len(want))
		}
	}
}

// Each pattern gives the next position of a point.
var patterns = map[string]func(rng *rand.Rand, step int, was geo.Point) geo.Point{
	"drift": func(rng *rand.Rand, _ int, was geo.Point) geo.Point {
		if was == (geo.Point{}) {
			return geo.Point{Lon: rng.Float64(), Lat: rng.Float64()}
		}
		return geo.Point{Lon: was.Lon + rng.NormFloat64()/100, Lat: was.Lat + rng.NormFloat64()/100}
	},
	"jump": func(rng *rand.Rand, _ int, _ geo.Point) geo.Point {
		return geo.Point{Lon: rng.Float64()*360 - 180, Lat: rng.Float64()*180 - 90}
	},
	"sorted": func(_ *rand.Rand, step int, _ geo.Point) geo.Point {
		return geo.Point{Lon: float64(step/100) / 100, Lat: float64(step%100) / 100}
	},
	"identical": func(rng *rand.Rand, _ int, _ geo.Point) geo.Point {
		return geo.Point{Lon: float64(rng.IntN(2))*360 - 180, Lat: 90}
	},
}

func TestPointsKeepInvariants(t *testing.T) {
	for name, next := range patterns {
		t.Run(name, func(t *testing.T) {
			var s Points
			rng, want := rand.New(rand.NewPCG(1, 1)), map[uint32]geo.Point{}
			for step := 0; step < 60_000 || len(want) > 0; step++ {
				handle, draining := rng.Uint32N(8000), step/30_000 > 1
				was, present := want[handle]
				switch {
				case present && (draining || rng.IntN(5) == 0):
					s.Delete(handle)
					delete(want, handle)
				case draining:
					continue
				case present:
					want[handle] = next(rng, step, was)
					s.Move(handle, want[handle])
				default:
					want[handle] = next(rng, step, was)
					s.Insert(handle, want[handle])
				}
				if step%997 == 0 || len(want) < 150 {
					checkPoints(t, &s, want)
				}
			}
		})
	}
}

func loaded(points map[uint32]geo.Point) *Points {
	var s Points
	s.Load(len(points), maps.Keys(points), func(handle uint32) geo.Point { return points[handle] })
	return &s
}

func TestLoadKeepsInvariantsAtEverySize(t *testing.T) {
	rng, want := rand.New(rand.NewPCG(1, 1)), map[uint32]geo.Point{}
	for n := range uint32(300) {
		checkPoints(t, loaded(want), want)
		want[n] = patterns["jump"](rng, 0, geo.Point{})
	}
}

// perimeter sums the edges of the leaves, to which the cost of a small search is proportional.
func perimeter(t *testing.T, s *Points) (sum float64) {
	t.Helper()
	_, items := checkTree(t, &s.tree)
	for _, e := range items {
		sum += e.Box.Max.Lon - e.Box.Min.Lon + e.Box.Max.Lat - e.Box.Min.Lat
	}
	return sum
}

func TestMovesLeaveTheTreeAsGoodAsNew(t *testing.T) {
	const n = 4000
	for name, next := range patterns {
		var s Points
		rng, want := rand.New(rand.NewPCG(1, 1)), map[uint32]geo.Point{}
		for step := range 20 * n {
			handle := uint32(step % n)
			want[handle] = next(rng, step, want[handle])
			if step < n {
				s.Insert(handle, want[handle])
			} else {
				s.Move(handle, want[handle])
			}
		}
		if worn, fresh := perimeter(t, &s), perimeter(t, loaded(want)); worn > 1.25*fresh {
			t.Errorf("%s: the leaves' perimeter is %g, against %g when loaded", name, worn, fresh)
		}
		if fill := float64(n) / float64(s.leafCount*leafCap); fill < 0.6 {
			t.Errorf("%s: the leaves are %.0f%% full", name, 100*fill)
		}
	}
}

func BenchmarkAppend(b *testing.B) {
	var tree Tree
	rng := rand.New(rand.NewPCG(1, 1))
	randomBox := func(side float64) geo.Rect {
		p := geo.Point{Lon: rng.Float64(), Lat: rng.Float64()}
		return geo.Rect{Min: p, Max: geo.Point{Lon: p.Lon + side, Lat: p.Lat + side}}
	}
	for handle := range uint32(10_000) {
		tree.Insert(randomBox(0.007), handle)
	}
	var found []uint32
	b.ReportAllocs()
	for b.Loop() {
		found = tree.Append(found[:0], randomBox(0))
	}
}

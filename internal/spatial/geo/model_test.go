package geo

import (
	"flag"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var rounds = flag.Int("rounds", 1, "multiplies the number of random cases")

// A sketch is a collection on a small grid. Each part is a list of paths: one
// position is a point, a closed path of four or more is a ring, and the rest are lines.
type sketch [][][][2]int

func isRing(path [][2]int) bool { return len(path) >= 4 && path[0] == path[len(path)-1] }

// randomSketch favours what is hard: shared edges, repeated vertices, rings that cross.
func randomSketch(rng *rand.Rand, size, parts int) sketch {
	at := func() [2]int { return [2]int{rng.IntN(size + 1), rng.IntN(size + 1)} }
	ring := func() [][2]int {
		a, b := at(), at()
		switch rng.IntN(5) {
		case 0:
			return [][2]int{a, {b[0], a[1]}, b, {a[0], b[1]}, a}
		case 1:
			return [][2]int{a, b, at(), at(), a}
		case 2:
			return [][2]int{{0, 0}, {size, 0}, {size, size}, a, {0, size}, {0, 0}}
		}
		return [][2]int{a, b, at(), a}
	}
	var s sketch
	for range 1 + rng.IntN(parts) {
		part := [][][2]int{{at(), at(), at()}}
		switch k := rng.IntN(10); {
		case k < 3:
			part[0] = part[0][:k+1]
		case k < 8:
			part = [][][2]int{ring()}
		default:
			part = [][][2]int{ring(), ring()}
		}
		s = append(s, part)
	}
	return s
}

// json writes the sketch with each grid position placed by a function.
func (s sketch) json(place func(x, y int) string) string {
	var parts []string
	for _, part := range s {
		var paths []string
		for _, path := range part {
			var positions []string
			for _, p := range path {
				positions = append(positions, place(p[0], p[1]))
			}
			paths = append(paths, strings.Join(positions, ","))
		}
		format := `{"type":"LineString","coordinates":[%s]}`
		if isRing(part[0]) {
			format = `{"type":"Polygon","coordinates":[[%s]]}`
		} else if len(part[0]) == 1 {
			format = `{"type":"Point","coordinates":%s}`
			if strings.HasPrefix(strings.TrimLeft(paths[0], "[-"), "18") { // only shapes may pass 180
				format = `{"type":"MultiPoint","coordinates":[%s]}`
			}
		}
		parts = append(parts, fmt.Sprintf(format, strings.Join(paths, "],[")))
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return `{"type":"GeometryCollection","geometries":[` + strings.Join(parts, ",") + `]}`
}

func onGrid(x, y int) string { return fmt.Sprintf("[%d,%d]", x, y) }

func edgesOf(part [][][2]int) (edges [][2][2]int) {
	for _, path := range part {
		for i := range max(len(path)-1, 1) {
			edges = append(edges, [2][2]int{path[i], path[min(i+1, len(path)-1)]})
		}
	}
	return edges
}

func whole(n int) *big.Rat { return big.NewRat(int64(n), 1) }

// section returns the closed intervals in which a vertical line meets the sketch.
func (s sketch) section(x *big.Rat) (spans [][2]*big.Rat) {
	for _, part := range s {
		var crossings []*big.Rat
		for _, e := range edgesOf(part) {
			a, b := e[0], e[1]
			fromA, fromB := x.Cmp(whole(a[0])), x.Cmp(whole(b[0]))
			if fromA == 0 && fromB == 0 {
				spans = append(spans, [2]*big.Rat{whole(min(a[1], b[1])), whole(max(a[1], b[1]))})
			} else if fromA != fromB {
				y := new(big.Rat).Sub(x, whole(a[0]))
				y.Mul(y, big.NewRat(int64(b[1]-a[1]), int64(b[0]-a[0]))).Add(y, whole(a[1]))
				spans = append(spans, [2]*big.Rat{y, y})
				if (fromA < 0) != (fromB < 0) && isRing(part[0]) {
					crossings = append(crossings, y)
				}
			}
		}
		slices.SortFunc(crossings, (*big.Rat).Cmp)
		for pair := range slices.Chunk(crossings, 2) {
			spans = append(spans, [2]*big.Rat(pair))
		}
	}
	return spans
}

func withMidpoints(values []*big.Rat) []*big.Rat {
	slices.SortFunc(values, (*big.Rat).Cmp)
	values = slices.CompactFunc(values, func(a, b *big.Rat) bool { return a.Cmp(b) == 0 })
	for i := range max(len(values)-1, 0) {
		sum := new(big.Rat).Add(values[i], values[i+1])
		values = append(values, sum.Quo(sum, whole(2)))
	}
	return values
}

// sample calls visit for a point of every vertex, edge and face that the
// sketches make together, saying which of them hold it.
func sample(sketches []sketch, visit func(in []bool)) {
	edges := edgesOf(slices.Concat(slices.Concat(sketches...)...))
	var xs []*big.Rat
	for i, e := range edges {
		xs = append(xs, whole(e[0][0]), whole(e[1][0]))
		for _, f := range edges[:i] {
			ex, ey, fx, fy := e[1][0]-e[0][0], e[1][1]-e[0][1], f[1][0]-f[0][0], f[1][1]-f[0][1]
			if d, t := ex*fy-ey*fx, (f[0][0]-e[0][0])*fy-(f[0][1]-e[0][1])*fx; d*t > 0 && t*t < d*d {
				xs = append(xs, big.NewRat(int64(e[0][0]*d+ex*t), int64(d)))
			}
		}
	}
	for _, x := range withMidpoints(xs) {
		var sections [][][2]*big.Rat
		var ys []*big.Rat
		for i, s := range sketches {
			sections = append(sections, s.section(x))
			for _, span := range sections[i] {
				ys = append(ys, span[:]...)
			}
		}
		in := make([]bool, len(sketches))
		for _, y := range withMidpoints(ys) {
			for i := range in {
				in[i] = slices.ContainsFunc(sections[i], func(s [2]*big.Rat) bool { return s[0].Cmp(y) <= 0 && y.Cmp(s[1]) <= 0 })
			}
			visit(in)
		}
	}
}

func TestPredicatesAgreeWithRationalModel(t *testing.T) {
	// Each placement is affine in decimal, so none changes an answer.
	placements := map[string][2]func(x, y int) string{"grid": {onGrid, onGrid}}
	for name, place := range map[string]func(x, y int) string{
		"turned":   func(x, y int) string { return onGrid(-y, x) },
		"decimal":  func(x, y int) string { return fmt.Sprintf("[%de-1,%de-7]", 3*x+y-1131, 335000001+7*y) },
		"rational": func(x, y int) string { return fmt.Sprintf("[%de-14,%de-14]", 100000000000001+3*x, 7*y+x) },
	} {
		placements[name] = [2]func(x, y int) string{place, place}
	}
	placements["across 180"] = [2]func(x, y int) string{
		func(x, y int) string { return fmt.Sprintf("[%.1f,%d]", 179.7+float64(x)/10, y) },
		func(x, y int) string { return fmt.Sprintf("[%.1f,%d]", -180.3+float64(x)/10, y) },
	}
	rng := rand.New(rand.NewPCG(1, 1))
	covered := 0
	for range 500 * *rounds {
		size := 2 + rng.IntN(5)
		a, b := randomSketch(rng, size, 4), randomSketch(rng, size, 2)
		meet, aCovers, bCovers := false, true, true
		sample([]sketch{a, b}, func(in []bool) {
			meet, aCovers, bCovers = meet || in[0] && in[1], aCovers && (in[0] || !in[1]), bCovers && (in[1] || !in[0])
		})
		if aCovers {
			covered++
		}
		for name, place := range placements {
			textA, textB := a.json(place[0]), b.json(place[1])
			ga, gb := parse(t, textA), parse(t, textB)
			got := [4]bool{AreaOf(ga).Intersects(gb), AreaOf(gb).Intersects(ga), AreaOf(ga).Covers(gb), AreaOf(gb).Covers(ga)}
			if want := [4]bool{meet, meet, aCovers, bCovers}; got != want {
				t.Fatalf("%s: intersects and covers, both ways: got %v, want %v\n%s\n%s", name, got, want, textA, textB)
			}
		}
	}
	if covered < 50 {
		t.Errorf("only %d cases were covered", covered)
	}
}

func TestOrientIsExactInDecimal(t *testing.T) {
	minus := func(x, y float64) *big.Rat {
		a, _ := new(big.Rat).SetString(fmt.Sprint(x))
		b, _ := new(big.Rat).SetString(fmt.Sprint(y))
		return a.Sub(a, b)
	}
	rng := rand.New(rand.NewPCG(15, 15))
	for range 2000 * *rounds {
		scale := []float64{360, 1, 1e-7, 1e-300, 1e-320}
		a, b := around(rng, Point{}, scale[rng.IntN(5)]), around(rng, Point{}, scale[rng.IntN(5)])
		c := a.toward(b, rng.Float64())
		if rng.IntN(2) == 0 {
			a, b, c = Point{tidy(a.Lon), tidy(a.Lat)}, Point{tidy(b.Lon), tidy(b.Lat)}, Point{tidy(c.Lon), tidy(c.Lat)}
		}
		left := new(big.Rat).Mul(minus(b.Lon, a.Lon), minus(c.Lat, a.Lat))
		want := left.Sub(left, new(big.Rat).Mul(minus(b.Lat, a.Lat), minus(c.Lon, a.Lon)))
		if orient(a, b, c) != want.Sign() || rationalCross(a, b, c).Cmp(want) != 0 {
			t.Fatalf("orient(%v, %v, %v) should be %d", a, b, c, want.Sign())
		}
	}
}

func TestRelateAgreesWithRationalModel(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	seen := map[Relation]int{}
	for range 300 * *rounds {
		s := randomSketch(rng, 12, 2)
		x, y := rng.IntN(12), rng.IntN(12)
		east, north := x+rng.IntN(3), y+rng.IntN(3)
		meet, covers := false, true
		sample([]sketch{s, {{{{x, y}, {east, y}, {east, north}, {x, north}, {x, y}}}}}, func(in []bool) {
			meet, covers = meet || in[0] && in[1], covers && (in[0] || !in[1])
		})
		g, r := parse(t, s.json(onGrid)), rect(float64(x), float64(y), float64(east), float64(north))
		got := AreaOf(g).Relate(r)
		seen[got]++
		if (got != Disjoint) != meet || got == Inside && !covers || Box(r).Intersects(g) != meet {
			t.Fatalf("Relate(%v) = %v, but meet = %v and covers = %v\n%s", r, got, meet, covers, s.json(onGrid))
		}
	}
	if len(seen) != 3 {
		t.Errorf("relations seen: %v", seen)
	}
}

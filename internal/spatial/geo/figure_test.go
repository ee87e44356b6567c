package geo

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// island returns a ragged Polygon around 10,50, written with seven decimals.
func island(vertices int, radius float64) string {
	rng := rand.New(rand.NewPCG(8, 8))
	ring := make([]string, vertices+1)
	for i := range vertices {
		angle := 2 * math.Pi * float64(i) / float64(vertices)
		r := radius * (1 + 0.2*math.Sin(7*angle) + 0.02*math.Sin(301*angle) + 9*rng.Float64()/float64(vertices))
		ring[i] = fmt.Sprintf("[%.7f,%.7f]", 10+r*math.Cos(angle), 50+r*math.Sin(angle))
	}
	ring[vertices] = ring[0]
	return typed("Polygon", "[["+strings.Join(ring, ",")+"]]")
}

func TestIndexAgreesWithAScan(t *testing.T) {
	g := parse(t, island(5000, 5))
	ring, area := g.shape.root.paths[0], AreaOf(g)
	rng := rand.New(rand.NewPCG(9, 9))
	for range 100 {
		p, want := around(rng, Point{10, 50}, 7), 0.0
		if inside := ringHolds(ring, p); area.ContainsPoint(p) != inside {
			t.Fatalf("holds %v should be %v", p, inside)
		} else if !inside {
			search := extreme{origin: NewOrigin(p), sign: 1, best: 1}
			for i := range ring[1:] {
				search.path(ring[i : i+2])
			}
			want = metersOf(search.best)
		}
		if got := Distance(p, g); math.Abs(got-want) > 1e-6 {
			t.Fatalf("distance from %v is %v, want %v", p, got, want)
		}
	}
	dented := parse(t, strings.TrimSuffix(text(g), "]}")+",[[10,50],[10.001,50],[10,50.001],[10,50]]]}")
	if !area.Covers(dented) || AreaOf(dented).Covers(g) {
		t.Error("a hole should be all that tells the two apart")
	}
}

func TestManyPolygonsActAsEach(t *testing.T) {
	rng := rand.New(rand.NewPCG(14, 14))
	all := node{kind: kindMultiPolygon}
	var parts []Area
	for range 100 {
		first := around(rng, Point{}, 20)
		triangle := pathNode(kindPolygon, first, around(rng, first, 9), around(rng, first, 9), first)
		all.children, parts = append(all.children, triangle), append(parts, AreaOf(fromNode(triangle)))
	}
	area := AreaOf(fromNode(all))
	for range 1000 {
		p := around(rng, Point{}, 25)
		if want := slices.ContainsFunc(parts, func(a Area) bool { return a.ContainsPoint(p) }); area.ContainsPoint(p) != want {
			t.Fatalf("holds %v should be %v", p, want)
		}
	}
	for _, triangle := range all.children {
		if !area.Covers(fromNode(triangle)) {
			t.Fatalf("the whole does not cover its part %v", triangle.paths)
		}
	}
}

func TestPointTestsDoNotAllocate(t *testing.T) {
	polygon, p := AreaOf(parse(t, island(500, 1))), Point{11, 50.3}
	for i, a := range []Area{polygon, Circle(p, 9), Box(rect(9, 49, 12, 52)), Buffer(polygon, 9), ClipArea(polygon, World)} {
		if n := testing.AllocsPerRun(10, func() {
			a.Covers(FromPoint(p))
			a.Intersects(FromPoint(p))
			a.Relate(rect(10.5, 50, 11, 50.5))
			Crosses(a, Point{1, 1}, Point{2, 2})
		}); n != 0 {
			t.Errorf("area %d: %v allocations", i, n)
		}
	}
	for i, a := range []Area{polygon, Circle(p, 9), Box(rect(9, 49, 12, 52))} {
		if n := testing.AllocsPerRun(10, func() { Crosses(a, Point{5, 50.3}, Point{15, 50.3}) }); n != 0 {
			t.Errorf("crossing area %d: %v allocations", i, n)
		}
	}
}

func BenchmarkParse(b *testing.B) {
	for _, vertices := range []int{24, 500_000} {
		in := []byte(island(vertices, 5))
		b.Run(fmt.Sprint(vertices), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Parse(in); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkPolygon(b *testing.B) {
	rng := rand.New(rand.NewPCG(10, 10))
	var points [1024]Point
	for i := range points {
		points[i] = around(rng, Point{10, 50}, 7)
	}
	for _, vertices := range []int{24, 500_000} {
		g := parse(b, island(vertices, 5))
		area := AreaOf(g)
		for _, c := range []struct {
			name string
			call func(Point)
		}{
			{"ContainsPoint", func(p Point) { area.ContainsPoint(p) }},
			{"Relate", func(p Point) { area.Relate(Rect{p, Point{p.Lon + 1, p.Lat + 1}}) }},
			{"Distance", func(p Point) { Distance(p, g) }},
			{"Crosses", func(p Point) { Crosses(area, p, Point{p.Lon + 1, p.Lat + 1}) }},
			{"CoversItself", func(Point) { area.Covers(g) }},
		} {
			b.Run(fmt.Sprint(c.name, "/", vertices), func(b *testing.B) {
				b.ReportAllocs()
				for i := 0; b.Loop(); i++ {
					c.call(points[i%len(points)])
				}
			})
		}
	}
}

func BenchmarkKey(b *testing.B) {
	o := NewOrigin(Point{10, 50})
	b.Run("Point", func(b *testing.B) {
		for b.Loop() {
			o.Key(Point{10.01, 50.02})
		}
	})
	b.Run("Rect", func(b *testing.B) {
		for b.Loop() {
			o.RectKey(rect(10.01, 50.02, 10.03, 50.04))
		}
	})
}

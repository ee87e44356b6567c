package geo

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/encoding/mvt"
)

func TestClip(t *testing.T) {
	const window = "[[2,2],[8,2],[8,8],[2,8],[2,2]]"
	for _, c := range [][2]string{
		{typed("LineString", "[[0,5],[20,5]]"), typed("LineString", "[[2,5],[8,5]]")},
		{typed("LineString", "[[0,3],[9,3],[9,4],[0,4]]"), typed("MultiLineString", "[[[2,3],[8,3]],[[8,4],[2,4]]]")},
		{typed("LineString", "[[0,4],[4,0]]"), typed("Point", "[2,2]")},
		{typed("LineString", "[[-359,5],[-355,5]]"), typed("LineString", "[[-358,5],[-355,5]]")},
		{typed("LineString", "[[3,3,1],[4,4,1]]"), typed("LineString", "[[3,3,1],[4,4,1]]")},
		{typed("Point", "[0,0]"), text(Geometry{})},
		{typed("Polygon", "[[[0,0],[9,0],[9,9],[0,9],[0,0]]]"), typed("Polygon", "["+window+"]")},
		{typed("Polygon", "[[[0,0],[9,0],[9,9],[0,9],[0,0]],[[4,4],[4,5],[5,5],[4,4]]]"), typed("Polygon", "["+window+",[[4,4],[4,5],[5,5],[4,4]]]")},
		{typed("Polygon", "[[[0,0],[2,0],[2,9],[0,0]]]"), typed("LineString", "[[2,2],[2,8]]")},
		{
			typed("Polygon", "[[[3,0],[7,0],[7,4],[6,4],[6,1],[4,1],[4,4],[3,4],[3,0]]]"),
			typed("MultiPolygon", "[[[[7,2],[7,4],[6,4],[6,2],[7,2]]],[[[4,2],[4,4],[3,4],[3,2],[4,2]]]]"),
		},
		{
			`{"type":"Feature","geometry":` + typed("MultiPoint", "[[3,3],[9,9]]") + `,"id":7,"properties":{}}`,
			`{"type":"Feature","geometry":{"type":"FeatureCollection","features":[{"type":"Feature","geometry":` + typed("Point", "[3,3]") + `,"properties":{}}]},"id":7,"properties":{}}`,
		},
	} {
		if got := text(Clip(parse(t, c[0]), rect(2, 2, 8, 8))); got != c[1] {
			t.Errorf("%s\n got %s\nwant %s", c[0], got, c[1])
		}
	}
}

// star returns a simple ring on the grid, whose vertices are in a range of distances from 0,0.
func star(rng *rand.Rand, near, far int) []Point {
	var ring []Point
	for _, d := range []Point{{1, 0}, {1, 1}, {0, 1}, {-1, 1}, {-1, 0}, {-1, -1}, {0, -1}, {1, -1}} {
		reach := float64(near + rng.IntN(far-near+1))
		ring = append(ring, Point{d.Lon * reach, d.Lat * reach})
	}
	if rng.IntN(2) == 0 {
		slices.Reverse(ring)
	}
	return append(ring, ring[0])
}

func TestClipKeepsExactlyWhatIsInTheWindow(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 7))
	corner := func() Point { return Point{float64(rng.IntN(15) - 7), float64(rng.IntN(15) - 7)} }
	for range 2000 * *rounds {
		polygon := node{kind: kindPolygon, paths: [][]Point{star(rng, 1, 7)}}
		if rng.IntN(2) == 0 {
			polygon.paths = [][]Point{star(rng, 4, 7), star(rng, 1, 3)}
		}
		g, window := fromNode(polygon), span(corner(), corner())
		clipped := Clip(g, window)
		if clipped.Empty() == Box(window).Intersects(g) {
			t.Fatalf("%s in %v gives %s", text(g), window, text(clipped))
		}
		got := AreaOf(parse(t, text(clipped)))
		for range 50 {
			p := around(rng, Point{}, 8)
			if got.ContainsPoint(p) != (window.ContainsPoint(p) && AreaOf(g).ContainsPoint(p)) {
				t.Fatalf("%s in %v gives %s, wrong at %v", text(g), window, text(clipped), p)
			}
		}
		if clipped.shape == nil {
			continue
		}
		clipped.shape.root.each(func(n *node) {
			for _, path := range n.paths {
				if len(slices.Compact(slices.Clone(path))) != len(path) {
					t.Fatalf("%s in %v repeats a vertex: %s", text(g), window, text(clipped))
				}
			}
		})
	}
}

func TestGrids(t *testing.T) {
	g, err := FromHash("9tbnt")
	if want := typed("Point", "[-112.28,33.49]"); err != nil || text(g) != want {
		t.Errorf("FromHash = %s, %v; want %s", text(g), err, want)
	}
	for hash, p := range map[string]Point{"eycs210vwzgu": {-9.1393, 38.7223}, "zzzz": World.Max, "0000": World.Min} {
		cell, err := HashRect(hash)
		if got := string(AppendHash(nil, p, len(hash))); got != hash || err != nil || !cell.ContainsPoint(p) {
			t.Errorf("%v has hash %s, want %s, whose cell is %v (%v)", p, got, hash, cell, err)
		}
	}
	for length := 1; length <= 12; length++ {
		for _, digit := range []string{"0", "z"} {
			if g, err := FromHash(strings.Repeat(digit, length)); err != nil || !World.Contains(g.Bounds()) {
				t.Errorf("%d times %s gives %s, %v", length, digit, text(g), err)
			}
		}
	}
	tile, _ := TileRect(4, 2, 3)
	if quad, _ := QuadkeyRect("120"); quad != tile || tile.Min.Lon != 0 || tile.Max.Lon != 45 || math.Abs(tile.Max.Lat-66.51326) > 1e-5 {
		t.Errorf("tile %v, quadkey %v", tile, quad)
	}
	refused := func(_ any, err error) bool { return err != nil }
	for i, ok := range []bool{
		refused(FromHash("")), refused(FromHash("!!!")), refused(HashRect("9tbnthxzr1234")),
		refused(TileRect(2, 0, 1)), refused(TileRect(0, 0, MaxZoom+1)), refused(QuadkeyRect("4")),
		refused(NewPoint(91, 0)), refused(NewPoint(0, math.NaN())), refused(NewRect(0, 0, 1, math.Inf(1))),
		refused(NewRect(1, 0, 0, 1)), refused(NewRect(95, 0, 99, 1)), refused(FromBounds(rect(1, 0, 0, 1))),
	} {
		if !ok {
			t.Errorf("bad input %d was accepted", i)
		}
	}
}

func TestVectorTile(t *testing.T) {
	tile, err := NewTile(0, 0, 0)
	if err != nil {
		t.Fatal(err)
	}
	tile.Add([]byte("a"), FromPoint(Point{3, 3}))
	tile.Add([]byte("b"), FromRect(rect(0, 0, 10, 10)))
	tile.Add([]byte("c"), line(Point{170, 0}, Point{190, 0}))
	tile.Add([]byte("pole"), FromPoint(Point{0, 90}))
	tile.Add([]byte("speck"), FromRect(rect(0, 0, 1e-4, 1e-4)))
	data, err := tile.Encode()
	if err != nil {
		t.Fatal(err)
	}
	layers, err := mvt.Unmarshal(data)
	if err != nil || len(layers) != 1 || layers[0].Name != "tile38" {
		t.Fatalf("layers %v, %v", layers, err)
	}
	var got [][3]any
	for _, f := range layers[0].Features {
		got = append(got, [3]any{f.Properties["id"], f.Properties["type"], f.Geometry})
	}
	want := [][3]any{
		{"a", "point", orb.Point{2082, 2014}},
		{"b", "polygon", orb.Polygon{{{2048, 2048}, {2048, 1934}, {2162, 1934}, {2162, 2048}, {2048, 2048}}}},
		{"c", "linestring", orb.LineString{{3982, 2048}, {4096, 2048}}},
		{"c", "linestring", orb.LineString{{0, 2048}, {114, 2048}}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %v\nwant %v", got, want)
	}
}

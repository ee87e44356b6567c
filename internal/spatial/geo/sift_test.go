package geo

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

// The points are on a grid twice as fine as the sketches', so many are on an edge or level with a vertex.
func TestSiftAgreesWithContainsPoint(t *testing.T) {
	placements := []func(x, y int) string{
		onGrid,
		func(x, y int) string { return fmt.Sprintf("[%de-1,%de-7]", 3*x+y-1131, 335000001+7*y) },
		func(x, y int) string { return fmt.Sprintf("[%de-14,%de-14]", 100000000000001+3*x, 7*y+x) },
		func(x, y int) string { return fmt.Sprintf("[%de-1,%d]", 1794+x, y) },
	}
	rng := rand.New(rand.NewPCG(16, 16))
	const cases, size = 4000, 7
	together := 0
	for range cases * *rounds {
		place := placements[rng.IntN(len(placements))]
		text := randomSketch(rng, size, 1+rng.IntN(2)).json(func(x, y int) string { return place(2*x, 2*y) })
		area, x, y, spread := AreaOf(parse(t, text)), rng.IntN(2*size), rng.IntN(2*size), 1+rng.IntN(2*size)
		var points []Point
		var want uint64
		for i := range 1 + rng.IntN(MaxSift) {
			position := place(x+rng.IntN(spread)-spread/2, y+rng.IntN(spread)-spread/2)
			p := parse(t, typed("MultiPoint", "["+position+"]")).Bounds().Min.wrapped()
			points, want = append(points, p), want|bit(area.ContainsPoint(p))<<i
		}
		box := boundsOf(points)
		if got := Sift(area, box, points); got != want {
			t.Fatalf("got %b, want %b, for %v in\n%s", got, want, points, text)
		}
		if s, ok := area.(*shape); ok && s.figure.sifts(box) {
			together++
		}
	}
	if together < cases/4 {
		t.Errorf("only %d cases took the quick way", together)
	}
}

package geo

import (
	"fmt"
	"math"
	"testing"
)

// Cutting this track at each of its billion or so crossings would never end.
func TestATrackThatCrossesItselfIsNotCutThere(t *testing.T) {
	track := []byte(`{"type":"LineString","coordinates":[[5,0]`)
	for i := range 50_000 {
		track = fmt.Appendf(track, ",[%.6f,%.6f]", 5*math.Cos(3.1*float64(i)), 5*math.Sin(3.1*float64(i)))
	}
	line, err := Parse(append(track, "]}"...))
	if err != nil {
		t.Fatal(err)
	}
	diamond, err := Parse([]byte(`{"type":"Polygon","coordinates":[[[8,0],[0,8],[-8,0],[0,-8],[8,0]]]}`))
	if err != nil {
		t.Fatal(err)
	}
	if !AreaOf(diamond).Covers(line) {
		t.Error("the track is not covered")
	}
}

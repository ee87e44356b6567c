package demo

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"latlng/internal/spatial/geo"
)

func TestEveryStopIsInItsZone(t *testing.T) {
	for _, z := range zones {
		g, err := geo.Parse([]byte(z.feature()))
		if err != nil {
			t.Fatalf("%s: %v", z.name, err)
		}
		if lat, lon := z.stop.latLon(); !geo.AreaOf(g).ContainsPoint(geo.Point{Lon: lon, Lat: lat}) {
			t.Errorf("the stop of the %s is outside it", z.name)
		}
	}
}

func TestVehiclesKeepToTheStreetsAndReachEveryZone(t *testing.T) {
	random, reached := rand.New(rand.NewPCG(1, 2)), map[spot]bool{}
	for _, v := range newFleet(random) {
		for range 3600 {
			from := v.at
			v.advance(time.Second, random)
			if kmh := math.Hypot(v.at.east-from.east, v.at.north-from.north) * blockMeters * 3.6; kmh > 65 {
				t.Fatalf("%s went %.0f km/h", v.id, kmh)
			}
			if v.at.east != math.Round(v.at.east) && v.at.north != math.Round(v.at.north) {
				t.Fatalf("%s left the streets at %v", v.id, v.at)
			}
			if v.stopped > 0 {
				reached[v.at] = true
			}
		}
	}
	if len(reached) != len(zones) {
		t.Errorf("vehicles stopped at %v, want the %d stops", reached, len(zones))
	}
}

package demo

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"
)

// The town is a grid of streets, laid over Phoenix in case the console has map tiles.
const (
	originLat, originLon = 33.4484, -112.0740
	metersPerDegree      = 111_195.0
	blockMeters          = 400.0
)

// A spot is a place in blocks east and north of the origin. Streets run along whole numbers.
type spot struct{ east, north float64 }

func (s spot) latLon() (lat, lon float64) {
	const perBlock = blockMeters / metersPerDegree
	lat, lon = originLat+s.north*perBlock, originLon+s.east*perBlock/math.Cos(originLat*math.Pi/180)
	return math.Round(lat*1e6) / 1e6, math.Round(lon*1e6) / 1e6
}

// A zone is somewhere that vehicles go.
type zone struct {
	name    string
	stop    spot   // a crossroads inside it
	outline []spot // anticlockwise, relative to the stop
}

var (
	airport = zone{"airport", spot{10, -3}, []spot{{-2.6, -1.2}, {2.8, -1.4}, {3.3, 0.2}, {2.4, 1.3}, {-1.7, 1.4}, {-2.6, 0.5}}}
	zones   = []zone{
		airport,
		{"depot", spot{-8, -4}, []spot{{-1.4, -1.2}, {1.4, -1.2}, {1.4, 0.4}, {0.5, 0.4}, {0.5, 1.3}, {-1.4, 1.3}}},
		{"market", spot{0, 1}, []spot{{-0.8, -0.7}, {0.8, -0.7}, {0.8, 0.8}, {-0.8, 0.8}}},
		{"hospital", spot{-3, 7}, []spot{{-1.3, -0.6}, {0.7, -0.6}, {1.2, 0.2}, {0.7, 1.2}, {-1.3, 1.2}}},
		{"stadium", spot{2, -3}, []spot{{-0.5, -0.9}, {0.5, -0.9}, {1.2, -0.4}, {1.2, 0.4}, {0.5, 0.9}, {-0.5, 0.9}, {-1.2, 0.4}, {-1.2, -0.4}}},
		{"university", spot{7, 5}, []spot{{-1.6, -1.3}, {1.5, -0.8}, {1.8, 1.4}, {0.2, 1.7}, {-1.4, 0.7}}},
		{"fairground", spot{-8, 3}, []spot{{-1.2, -0.8}, {1.3, -1.2}, {0.7, 1.3}, {-1.2, 1.3}}},
	}
)

func (z zone) feature() string {
	ring := make([]string, len(z.outline)+1)
	for i := range ring {
		corner := z.outline[i%len(z.outline)]
		lat, lon := spot{z.stop.east + corner.east, z.stop.north + corner.north}.latLon()
		ring[i] = fmt.Sprintf("[%v,%v]", lon, lat)
	}
	return fmt.Sprintf(`{"type":"Feature","id":%q,"geometry":{"type":"Polygon","coordinates":[[%s]]}}`, z.name, strings.Join(ring, ","))
}

func zonesJSON() string {
	features := make([]string, len(zones))
	for i, z := range zones {
		features[i] = z.feature()
	}
	return `{"type":"FeatureCollection","features":[` + strings.Join(features, ",") + `]}`
}

// A vehicle drives along the streets to a zone, stops a while, and chooses another.
type vehicle struct {
	id      string
	at      spot
	route   []spot        // the crossroads still to pass, each on a street from the one before
	stopped time.Duration // what is left of its stop
	cruise  float64       // km/h

	speed, heading float64 // km/h, and degrees clockwise from north
}

// newFleet has a few vehicles at the airport, so that its hook soon has work, and the rest on their way.
func newFleet(random *rand.Rand) []*vehicle {
	fleet := make([]*vehicle, 24)
	for i := range fleet {
		v := &vehicle{id: fmt.Sprintf("%s-%02d", [...]string{"van", "taxi", "truck"}[i%3], i+1), at: airport.stop}
		if i < 3 {
			v.stopped = time.Duration(i+1) * 40 * time.Second
		} else {
			for range 600 + random.IntN(1200) {
				v.advance(time.Second, random)
			}
		}
		fleet[i] = v
	}
	return fleet
}

func (v *vehicle) advance(elapsed time.Duration, random *rand.Rand) {
	if v.stopped > 0 {
		v.stopped, v.speed = v.stopped-elapsed, 0
		return
	}
	if len(v.route) == 0 {
		v.plan(zones[random.IntN(len(zones))].stop, random)
	}
	v.speed = v.cruise * (0.85 + 0.3*random.Float64())
	for reach := v.speed / 3.6 * elapsed.Seconds() / blockMeters; len(v.route) > 0; {
		east, north := v.route[0].east-v.at.east, v.route[0].north-v.at.north
		gap := math.Hypot(east, north)
		if gap > reach {
			v.at = spot{v.at.east + east*reach/gap, v.at.north + north*reach/gap}
			v.heading = math.Mod(math.Atan2(east, north)*180/math.Pi+360, 360)
			return
		}
		v.at, v.route, reach = v.route[0], v.route[1:], reach-gap
	}
	v.stopped = time.Duration(40+random.IntN(100)) * time.Second
}

// plan turns at a random crossroads on the way, so that vehicles spread over the streets.
func (v *vehicle) plan(to spot, random *rand.Rand) {
	between := func(a, b float64) float64 { return math.Round(a + (b-a)*random.Float64()) }
	via := spot{between(v.at.east, to.east), between(v.at.north, to.north)}
	v.route = []spot{{via.east, v.at.north}, via, {to.east, via.north}, to}
	if random.IntN(2) == 0 {
		v.route = []spot{{v.at.east, via.north}, via, {via.east, to.north}, to}
	}
	v.cruise = 30 + 25*random.Float64()
}

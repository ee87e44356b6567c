package bench

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
)

const degreesPerMeter = 1 / 111_195.0

type position struct{ lat, lon float64 }

// A city generates a fleet and zones that cluster, as real ones do, in one square degree.
type city struct {
	key      string
	random   *rand.Rand
	centres  []position
	vehicles []position
	detailed bool // reports have two numeric fields and a TTL
}

func newCity(key string, seed uint64, vehicles int) *city {
	c := &city{key: key, random: rand.New(rand.NewPCG(seed, 0)), vehicles: make([]position, vehicles)}
	for range 50 {
		c.centres = append(c.centres, c.anywhere())
	}
	for i := range c.vehicles {
		c.vehicles[i] = c.somewhere()
	}
	return c
}

// populate returns a city whose vehicles are stored on the server.
func (t *trial) populate(vehicles int) (*city, error) {
	c := newCity(t.collection("fleet"), t.Seed, t.size(vehicles))
	return c, t.stream(len(c.vehicles), c.report)
}

func (c *city) anywhere() position {
	return position{33 + c.random.Float64(), -113 + c.random.Float64()}
}

func (c *city) somewhere() position {
	if c.random.Float64() < 0.4 {
		return c.anywhere()
	}
	return c.near(c.centres[c.random.IntN(len(c.centres))], 3000)
}

func (c *city) near(p position, meters float64) position {
	spread := meters * degreesPerMeter
	return position{p.lat + c.random.NormFloat64()*spread, p.lon + c.random.NormFloat64()*spread}
}

// zone returns a concave polygon, a few hundred metres across.
func (c *city) zone() string {
	const vertices = 24
	centre, radius := c.somewhere(), (150+450*c.random.Float64())*degreesPerMeter
	ring := make([]string, vertices+1)
	for i := range vertices {
		sin, cos := math.Sincos(2 * math.Pi * float64(i) / vertices)
		r := radius * (0.6 + 0.4*c.random.Float64())
		ring[i] = "[" + degrees(centre.lon+r*cos) + "," + degrees(centre.lat+r*sin) + "]"
	}
	ring[vertices] = ring[0]
	return `{"type":"Polygon","coordinates":[[` + strings.Join(ring, ",") + `]]}`
}

// report stores a vehicle where it stands.
func (c *city) report(s *script, vehicle int) {
	p := c.vehicles[vehicle]
	words := []string{"SET", c.key, vehicleID(vehicle)}
	if c.detailed {
		speed, heading := strconv.FormatFloat(1+119*c.random.Float64(), 'f', 1, 64), strconv.Itoa(1+c.random.IntN(360))
		words = append(words, "FIELD", "speed", speed, "FIELD", "heading", heading, "EX", "3600")
	}
	s.add(vehicle, append(words, "POINT", degrees(p.lat), degrees(p.lon))...)
}

// advance moves a random vehicle by about what a car covers between two reports.
func (c *city) advance() (vehicle int) {
	vehicle = c.random.IntN(len(c.vehicles))
	c.vehicles[vehicle] = c.near(c.vehicles[vehicle], 50)
	return vehicle
}

func (c *city) moveOne(s *script) { c.report(s, c.advance()) }

func (c *city) drive(s *script, moves int) *script {
	for range moves {
		c.moveOne(s)
	}
	return s
}

func (c *city) nearest() []string {
	p := c.somewhere()
	return []string{"NEARBY", c.key, "LIMIT", "10", "IDS", "POINT", degrees(p.lat), degrees(p.lon)}
}

func (c *city) countInZone() []string { return []string{"WITHIN", c.key, "COUNT", "OBJECT", c.zone()} }

const vehiclePrefix = "truck"

func vehicleID(vehicle int) string { return vehiclePrefix + strconv.Itoa(vehicle) }

func degrees(x float64) string { return strconv.FormatFloat(x, 'f', 7, 64) }

package redisgeo

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"latlng/collection"
	"latlng/internal/lang/args"
	"latlng/internal/spatial/geo"
)

// arc measures by the angle between two unit vectors, so it shares no formula with the code under test.
func arc(a, b geo.Point) float64 {
	vector := func(p geo.Point) (x, y, z float64) {
		sinLat, cosLat := math.Sincos(p.Lat * math.Pi / 180)
		sinLon, cosLon := math.Sincos(p.Lon * math.Pi / 180)
		return cosLat * cosLon, cosLat * sinLon, sinLat
	}
	x1, y1, z1 := vector(a)
	x2, y2, z2 := vector(b)
	return 2 * earthRadius * math.Asin(min(1, math.Hypot(math.Hypot(x1-x2, y1-y2), z1-z2)/2))
}

// Redis itself misses members in the largest shapes, so here the oracle is a look at every member.
func TestSearchesFindWhatAScanDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	anywhere := func(maxLat float64) geo.Point {
		return geo.Point{Lon: 360*random.Float64() - 180, Lat: maxLat * math.Sin(random.Float64()*2*math.Pi)} // most are near a pole
	}
	length := func() float64 { return 5e7 * math.Pow(random.Float64(), 3) }
	members, c := make([]geo.Point, 1000), collection.New()
	for i := range members {
		members[i] = anywhere(90)
		c.Put(&collection.Object{ID: []byte(strconv.Itoa(i)), Geometry: geo.FromPoint(members[i])})
	}
	for i := range 400 {
		center, width, height := anywhere(maxLat), length(), length()
		shape, inside := fmt.Sprint("BYRADIUS ", width), func(p geo.Point) bool { return arc(center, p) <= width }
		if i%4 != 0 {
			shape, inside = fmt.Sprint("BYBOX ", width, height), func(p geo.Point) bool {
				corner := geo.Point{Lon: center.Lon, Lat: p.Lat}
				return arc(center, corner) <= height/2 && arc(corner, p) <= width/2
			}
		}
		want := slices.DeleteFunc(slices.Clone(members), func(p geo.Point) bool { return !inside(p) })
		slices.SortFunc(want, func(a, b geo.Point) int { return cmp.Compare(arc(center, a), arc(center, b)) })

		line := fmt.Appendf(nil, "FROMLONLAT %v %v %s m", center.Lon, center.Lat, shape)
		var q Search
		var got []geo.Point
		s := args.Scan(bytes.Fields(line))
		q.Parse(&s, GeoSearch, nil)
		q.Run(c.View(), func(_ []byte, at geo.Point) bool { got = append(got, at); return true })
		if s.End() != nil || !slices.Equal(got, want) {
			t.Fatalf("%s: got %d members, want %d (error %v)", line, len(got), len(want), s.End())
		}
	}
}

// FuzzSearch requires that any words are refused, or are a search whose index loses no member of its shape.
func FuzzSearch(f *testing.F) {
	f.Add(uint8(GeoSearch), "FROMLONLAT 179.5 84 BYBOX 4000 900 km ASC WITHDIST")
	f.Add(uint8(GeoSearch), "BYBOX inf 1e308 mi FROMMEMBER 0 DESC COUNT 2")
	f.Add(uint8(GeoRadius), "-9 38 3e6 m COUNT 3 ANY WITHHASH")
	f.Add(uint8(GeoRadiusByMember), "7 0 ft WITHCOORD STORE k")
	c := collection.New()
	var members []geo.Point
	for i := range 49 { // a grid with the poles and both sides of the antimeridian
		members = append(members, geo.Point{Lon: float64(i/7*60 - 180), Lat: float64(i%7*30 - 90)})
		c.Put(&collection.Object{ID: []byte(strconv.Itoa(i)), Geometry: geo.FromPoint(members[i])})
	}
	f.Fuzz(func(t *testing.T, form uint8, line string) {
		var q Search
		s := args.Scan(bytes.Fields([]byte(line)))
		if q.Parse(&s, Form(form%3), nil); s.End() != nil || q.Locate(c.View(), new(collection.Object)) != nil {
			return
		}
		const slack = 1 // metre, within which rounding may decide
		q.Count = 0
		var found []geo.Point
		q.Run(c.View(), func(_ []byte, at geo.Point) bool { found = append(found, at); return true })
		for _, p := range members {
			beyond := arc(q.Center, p) - q.radius*float64(q.Unit)
			if corner := (geo.Point{Lon: q.Center.Lon, Lat: p.Lat}); q.shape == box {
				beyond = max(arc(q.Center, corner)-q.height/2*float64(q.Unit), arc(corner, p)-q.width/2*float64(q.Unit))
			}
			if math.Abs(beyond) > slack && slices.Contains(found, p) != (beyond < 0) {
				t.Fatalf("%q is wrong about %v, which is %v m beyond its border", line, p, beyond)
			}
		}
	})
}

package redisgeo

import (
	"math"

	"latlng/collection"
	"latlng/internal/spatial/geo"
)

const radians = math.Pi / 180

type origin uint8

const (
	fromNowhere origin = iota
	fromPoint
	fromMember
)

type shape uint8

const (
	noShape shape = iota
	circle
	box
)

// A Search is GEOSEARCH, or one of the older commands that it replaced.
type Search struct {
	Center                        geo.Point // of a search from a member, once it is located
	Unit                          Unit      // of the shape, and of the reply's distances
	Count                         int       // the most results to reply with; 0 for all
	Desc                          bool
	WithDist, WithHash, WithCoord bool

	from                  origin
	member                []byte
	shape                 shape
	radius, width, height float64
	anyWillDo             bool
}

// Locate finds the centre of a search from a member, using o to read it.
func (q *Search) Locate(view *collection.View, o *collection.Object) error {
	if q.from != fromMember {
		return nil
	}
	found := view.Get(q.member, o)
	if found {
		q.Center, found = Position(o)
	}
	if !found {
		return ErrNoMember
	}
	return nil
}

// Run yields members in the shape, nearest first, until yield returns false. It ends at Count, unless the
// farthest are wanted, which are the last Count that it yields.
func (q *Search) Run(view *collection.View, yield func(id []byte, at geo.Point) bool) {
	left := math.MaxInt
	if q.Count > 0 && (!q.Desc || q.anyWillDo) {
		left = q.Count
	}
	view.Nearest(q.Center, q.reach()/stretch, func(o *collection.Object) bool {
		at, isMember := Position(o)
		if !isMember || q.shape == box && !q.inBox(at) {
			return true
		}
		left--
		return yield(o.ID, at) && left > 0
	})
}

// inBox measures as Redis does: north or south along a meridian, and then east or west at the member's
// own latitude, by the great circle.
func (q *Search) inBox(p geo.Point) bool {
	return math.Abs(p.Lat-q.Center.Lat)*radians*earthRadius <= q.height/2*float64(q.Unit) &&
		Distance(geo.Point{Lon: q.Center.Lon, Lat: p.Lat}, p, q.Unit) <= q.width/2
}

// reach returns a distance in metres that no point of the shape is beyond.
func (q *Search) reach() float64 {
	if q.shape == circle {
		return q.radius * float64(q.Unit)
	}
	// The haversine of a distance is that of inBox's first leg, plus that of its second times the ratio of
	// the cosines of the two latitudes. Near a pole the ratio has no bound, but the legs' sum is one.
	north, east := q.height/2*float64(q.Unit)/earthRadius, q.width/2*float64(q.Unit)/earthRadius
	angle, lat := north+east, math.Abs(q.Center.Lat)*radians
	if lat+north < math.Pi/2 && east < math.Pi {
		sin := math.Hypot(math.Sin(north/2), math.Sin(east/2)*math.Sqrt(math.Cos(lat)/math.Cos(lat+north)))
		angle = min(angle, 2*math.Asin(min(sin, 1)))
	}
	const rounding = 1 + 1e-7
	return angle * earthRadius * rounding
}

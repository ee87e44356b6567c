package geo

import (
	"cmp"
	"math"
	"math/big"
	"math/bits"
	"strconv"
)

// A coordinate stands for the shortest decimal that prints it. Decimals order
// as their floats do, so comparisons need no care; arithmetic is done here, in
// up to three stages: floats with an error bound, integers for coordinates of
// up to twelve decimals, and rationals for the rest.

// fixedScale keeps a scaled coordinate within the 15 digits that a float holds.
const fixedScale = 1e12

// fixed returns x in units of 1/fixedScale, if it is a whole number of them.
func fixed(x float64) (int64, bool) {
	n := math.RoundToEven(x * fixedScale)
	return int64(n), n/fixedScale == x && math.Abs(n) < 1e15
}

// tidy rounds a computed coordinate to twelve decimals, a tenth of a micrometre.
func tidy(x float64) float64 { return math.Round(x*fixedScale)/fixedScale + 0 }

func rational(x float64) *big.Rat {
	r, _ := new(big.Rat).SetString(strconv.FormatFloat(x, 'e', -1, 64)) // x is finite
	return r
}

// shift adds turns of 360° in decimal, so that -169.9 becomes exactly 190.1.
// With more than twelve decimals the sum is rounded as floats are.
func shift(lon float64, turns int) float64 {
	if turns == 0 {
		return lon
	}
	if n, ok := fixed(lon); ok {
		return float64(n+int64(turns)*360*fixedScale) / fixedScale
	}
	return lon + float64(turns)*360
}

// cross estimates twice the signed area of a triangle. The true value is within
// the bound: below 1024 a difference of floats is within 2e-13 of the difference
// of their decimals, and the products round by less than that again.
func cross(a, b, c Point) (estimate, bound float64) {
	x1, y1, x2, y2 := b.Lon-a.Lon, b.Lat-a.Lat, c.Lon-a.Lon, c.Lat-a.Lat
	return x1*y2 - y1*x2, 1e-12 * (math.Abs(x1) + math.Abs(y1) + math.Abs(x2) + math.Abs(y2) + 1e-12)
}

// orient returns +1 if c is left of the line from a to b, -1 if right, and 0 if on it.
func orient(a, b, c Point) int {
	switch estimate, bound := cross(a, b, c); {
	case estimate > bound:
		return 1
	case estimate < -bound:
		return -1
	}
	return orientExactly(a, b, c)
}

func orientExactly(a, b, c Point) int {
	// The signs of the two products settle shared vertices and level edges.
	left := cmp.Compare(b.Lon, a.Lon) * cmp.Compare(c.Lat, a.Lat)
	right := cmp.Compare(b.Lat, a.Lat) * cmp.Compare(c.Lon, a.Lon)
	if left != right || left == 0 || b == c {
		return cmp.Compare(left, right)
	}
	var n [6]int64
	for i, x := range [...]float64{a.Lon, a.Lat, b.Lon, b.Lat, c.Lon, c.Lat} {
		var ok bool
		if n[i], ok = fixed(x); !ok {
			return rationalCross(a, b, c).Sign()
		}
	}
	leftHigh, leftLow := bits.Mul64(gap(n[2], n[0]), gap(n[5], n[1]))
	rightHigh, rightLow := bits.Mul64(gap(n[3], n[1]), gap(n[4], n[0]))
	return left * cmp.Or(cmp.Compare(leftHigh, rightHigh), cmp.Compare(leftLow, rightLow))
}

func gap(a, b int64) uint64 { return uint64(max(a, b) - min(a, b)) }

func rationalCross(a, b, c Point) *big.Rat {
	minus := func(x, y float64) *big.Rat { return new(big.Rat).Sub(rational(x), rational(y)) }
	left := new(big.Rat).Mul(minus(b.Lon, a.Lon), minus(c.Lat, a.Lat))
	right := new(big.Rat).Mul(minus(b.Lat, a.Lat), minus(c.Lon, a.Lon))
	return left.Sub(left, right)
}

// segment is an edge with both its ends. They may be equal.
type segment struct{ a, b Point }

func (s segment) box() Rect { return span(s.a, s.b) }

func (s segment) holds(p Point) bool {
	return s.box().ContainsPoint(p) && orient(s.a, s.b, p) == 0
}

func (s segment) touches(o segment) bool {
	return s.box().Intersects(o.box()) &&
		orient(s.a, s.b, o.a)*orient(s.a, s.b, o.b) <= 0 &&
		orient(o.a, o.b, s.a)*orient(o.a, o.b, s.b) <= 0
}

func (s segment) touchesRect(r Rect) bool {
	if !s.box().Intersects(r) {
		return false
	}
	// The line misses the box if the two corners furthest across it are on one side.
	p, q := r.Min, r.Max
	if (s.a.Lon < s.b.Lon) == (s.a.Lat < s.b.Lat) {
		p.Lat, q.Lat = q.Lat, p.Lat
	}
	return orient(s.a, s.b, p)*orient(s.a, s.b, q) <= 0
}

// passesEastOf reports whether s crosses the ray that goes east from a point
// just east of p, and higher by far less. No edge or vertex is on that point.
func (s segment) passesEastOf(p Point) bool {
	rising := s.b.Lat > p.Lat
	if (s.a.Lat > p.Lat) == rising {
		return false
	}
	side := orient(s.a, s.b, p)
	return side != 0 && (side > 0) == rising
}

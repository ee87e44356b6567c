package geo

import (
	"bytes"
	"cmp"
	"math"
	"math/big"
	"math/bits"
	"strconv"
	"sync"
)

// A coordinate stands for the shortest decimal that prints it. Decimals order
// as their floats do, so comparisons need no care; arithmetic is done here, in
// up to three stages: floats with an error bound, machine integers for
// coordinates of up to twelve decimals, and big integers for the rest.

// fixedScale keeps a scaled coordinate within the 15 digits that a float holds.
const fixedScale = 1e12

// fixed returns x in units of 1/fixedScale, if it is a whole number of them.
func fixed(x float64) (int64, bool) {
	n := math.RoundToEven(x * fixedScale)
	return int64(n), n/fixedScale == x && math.Abs(n) < 1e15
}

// tidy rounds a computed coordinate to twelve decimals, a tenth of a micrometre.
func tidy(x float64) float64 { return math.Round(x*fixedScale) / fixedScale }

// decimal returns the digits of x, and the power of ten that scales them.
func decimal(x float64) (digits int64, exponent int) {
	var space [32]byte
	mantissa, power, _ := bytes.Cut(strconv.AppendFloat(space[:0], math.Abs(x), 'e', -1, 64), []byte("e"))
	exponent, _ = strconv.Atoi(string(power)) // x is finite
	for i, c := range mantissa {
		if c != '.' {
			digits = digits*10 + int64(c-'0')
		}
		if i > 1 {
			exponent--
		}
	}
	return digits * int64(cmp.Compare(x, 0)), exponent
}

// powersOfTen spans the exponents that decimal gives for coordinates.
var powersOfTen = sync.OnceValue(func() []*big.Int {
	powers := []*big.Int{big.NewInt(1)}
	for i := range 350 {
		powers = append(powers, new(big.Int).Mul(powers[i], big.NewInt(10)))
	}
	return powers
})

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
			exact, _ := exactCross(a, b, c)
			return exact.Sign()
		}
	}
	leftHigh, leftLow := bits.Mul64(gap(n[2], n[0]), gap(n[5], n[1]))
	rightHigh, rightLow := bits.Mul64(gap(n[3], n[1]), gap(n[4], n[0]))
	return left * cmp.Or(cmp.Compare(leftHigh, rightHigh), cmp.Compare(leftLow, rightLow))
}

func gap(a, b int64) uint64 { return uint64(max(a, b) - min(a, b)) }

// exactCross returns the value that cross estimates, as n / 10^decimals.
func exactCross(a, b, c Point) (n *big.Int, decimals int) {
	var digits [6]int64
	var exponents [6]int
	for i, x := range [...]float64{a.Lon, a.Lat, b.Lon, b.Lat, c.Lon, c.Lat} {
		digits[i], exponents[i] = decimal(x)
		decimals = max(decimals, -exponents[i])
	}
	var v [6]big.Int
	for i := range v {
		v[i].Mul(big.NewInt(digits[i]), powersOfTen()[decimals+exponents[i]])
	}
	for i := 2; i < len(v); i++ {
		v[i].Sub(&v[i], &v[i%2])
	}
	n = new(big.Int).Mul(&v[2], &v[5])
	return n.Sub(n, v[0].Mul(&v[3], &v[4])), 2 * decimals
}

func rationalCross(a, b, c Point) *big.Rat {
	n, decimals := exactCross(a, b, c)
	root := powersOfTen()[decimals/2]
	return new(big.Rat).SetFrac(n, new(big.Int).Mul(root, root))
}

// segment is an edge with both its ends. They may be equal.
type segment struct{ a, b Point }

func (s segment) box() Rect { return span(s.a, s.b) }

func (s segment) holds(p Point) bool {
	return s.box().ContainsPoint(p) && orient(s.a, s.b, p) == 0
}

func (s segment) touches(o segment) bool {
	return s.box().Intersects(o.box()) && (s.a == o.b || s.b == o.a || // neighbours, most often
		orient(s.a, s.b, o.a)*orient(s.a, s.b, o.b) <= 0 && orient(o.a, o.b, s.a)*orient(o.a, o.b, s.b) <= 0)
}

func (s segment) touchesRect(r Rect) bool {
	if !s.box().Intersects(r) {
		return false
	}
	p, q := s.cornersAcross(r)
	return r.ContainsPoint(s.a) || orient(s.a, s.b, p)*orient(s.a, s.b, q) <= 0
}

// mayTouchRect is touchesRect for pruning a search: it says yes when in doubt.
func (s segment) mayTouchRect(r Rect) bool {
	if !s.box().Intersects(r) {
		return false
	}
	p, q := s.cornersAcross(r)
	sideP, doubtP := cross(s.a, s.b, p)
	sideQ, doubtQ := cross(s.a, s.b, q)
	return (sideP <= doubtP || sideQ <= doubtQ) && (sideP >= -doubtP || sideQ >= -doubtQ)
}

// cornersAcross returns the corners of r that are furthest apart across the
// segment's line. The line misses r if they are on the same side.
func (s segment) cornersAcross(r Rect) (p, q Point) {
	if (s.a.Lon < s.b.Lon) == (s.a.Lat < s.b.Lat) {
		return Point{r.Min.Lon, r.Max.Lat}, Point{r.Max.Lon, r.Min.Lat}
	}
	return r.Min, r.Max
}

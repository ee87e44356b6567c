package geo

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// coordinates reads the nested arrays of a geometry in one pass. No read can overrun, since the
// text is either known to be valid JSON or ends in a brace, which nothing here takes.
type coordinates struct {
	kind   kind
	text   string // what is left
	valid  bool   // it is known to be JSON
	opened bool   // an array has just begun, so no comma is due
	maxLon float64
	points []Point // backs all the paths
	err    error   // the first; after it, no array has more items

	known int // how many values come before the first null in any position of this part
}

// parseCoordinates reads the array at the start of text, and returns what follows it.
func parseCoordinates(k kind, text string, valid bool) (n node, rest string, err error) {
	// No position is shorter than [0,0], and each has a bracket.
	c := coordinates{kind: k, text: text, valid: valid, maxLon: 360, points: make([]Point, 0, min(strings.Count(text, "["), len(text)/5))}
	if k == kindPoint {
		c.maxLon = 180
	}
	n = node{kind: k}
	if inside := skipSpace(text[1:]); n.simple() && inside[0] == ']' {
		return node{kind: k + multi, single: true}, inside[1:], nil
	}
	if n.simple() {
		c.part(&n)
		return n, c.text, c.err
	}
	for c.open(); c.more(); {
		child := node{kind: k - multi}
		c.part(&child)
		n.children = append(n.children, child)
	}
	return n, c.text, c.err
}

func (c *coordinates) require(ok bool, reason string) {
	if !ok {
		c.fail(reason)
	}
}

func (c *coordinates) fail(reason string) {
	if c.err == nil {
		c.err = &parseError{"invalid coordinates", reason}
	}
}

func (c *coordinates) failDepth() {
	depth := [...]string{
		kindPoint: "1 array", kindLineString: "2 arrays", kindPolygon: "3 arrays",
		kindMultiPoint: "2 arrays", kindMultiLineString: "3 arrays", kindMultiPolygon: "4 arrays",
	}
	c.fail(fmt.Sprintf("the numbers of a %s must be %s deep", kinds[c.kind].name, depth[c.kind]))
}

// open enters an array.
func (c *coordinates) open() {
	if c.text[0] != '[' {
		c.failDepth()
		return
	}
	c.text, c.opened = c.text[1:], true
}

func skipSpace(text string) string {
	for text[0] <= ' ' && (text[0] == ' ' || text[0] == '\n' || text[0] == '\r' || text[0] == '\t') {
		text = text[1:]
	}
	return text
}

// more moves to the array's next item, or else leaves the array.
func (c *coordinates) more() bool {
	if c.err != nil {
		return false
	}
	text, first := skipSpace(c.text), c.opened
	switch c.opened = false; {
	case text[0] == ']':
		c.text = text[1:]
		return false
	case first:
		c.text = text
	case text[0] == ',':
		c.text = skipSpace(text[1:])
	default:
		c.fail("a comma is missing")
		return false
	}
	return true
}

func (c *coordinates) number() float64 {
	if x, length := shortDecimal(c.text); length > 0 {
		c.text = c.text[length:]
		return x
	}
	end := 0 // it stops short of the last byte, which closes the array or the object
	for end+1 < len(c.text) && c.text[end] > ' ' && c.text[end] != ',' && c.text[end] != ']' {
		end++
	}
	x, err := strconv.ParseFloat(c.text[:end], 64)
	switch {
	case err == nil && (c.valid || gjson.Valid(c.text[:end])): // Go has more spellings
	case c.text[0] == '[':
		c.failDepth()
	case errors.Is(err, strconv.ErrRange):
		c.fail(fmt.Sprintf("%.40s is too large", c.text[:end]))
	default:
		c.fail(fmt.Sprintf("%.40s is not a JSON number", c.text[:end]))
	}
	c.text = c.text[end:]
	return x
}

// shortDecimal reads a JSON number of up to 15 digits and no exponent, as most
// coordinates are, and otherwise returns a length of 0. The digits and their
// power of ten are both exact as floats, so the quotient is correctly rounded.
// Something must follow the number.
func shortDecimal(text string) (x float64, length int) {
	i, sign := 0, 1.0
	if text[0] == '-' {
		i, sign = 1, -1
	}
	var mantissa int64
	digits, decimals := 0, 0
	for ; text[i]-'0' <= 9; i, digits = i+1, digits+1 {
		mantissa = mantissa*10 + int64(text[i]-'0')
	}
	if digits > 1 && text[i-digits] == '0' {
		return 0, 0
	}
	if text[i] == '.' && text[i+1]-'0' <= 9 {
		for i++; text[i]-'0' <= 9; i, decimals = i+1, decimals+1 {
			mantissa = mantissa*10 + int64(text[i]-'0')
		}
	}
	if digits == 0 || digits+decimals > 15 || text[i] == 'e' || text[i] == 'E' {
		return 0, 0
	}
	return sign * float64(mantissa) / math.Pow10(decimals), i
}

// part reads a point, a line or a polygon.
func (c *coordinates) part(n *node) {
	c.known = maxValues
	defer c.dropUnknown(n)
	switch n.kind {
	case kindPoint:
		start := len(c.points)
		c.position(n, true)
		n.paths = append(n.paths, slices.Clip(c.points[start:]))
	case kindLineString:
		c.require(len(c.path(n)) >= 2, "a line has fewer than two positions")
	default:
		for c.open(); c.more(); {
			c.checkRing(c.path(n))
		}
		c.require(len(n.paths) > 0, "a polygon has no ring")
	}
}

// dropUnknown takes a height or a measure from all of a part if it is null anywhere, since no number could stand for it.
func (c *coordinates) dropUnknown(n *node) {
	kept := c.known - 2
	if kept >= int(n.extras) {
		return
	}
	var extra []float64
	for values := range slices.Chunk(n.extra, int(n.extras)) {
		extra = append(extra, values[:kept]...)
	}
	n.extra, n.extras = extra, uint8(kept)
}

func (c *coordinates) checkRing(ring []Point) {
	if len(ring) > 0 && ring[0] != ring[len(ring)-1] {
		c.fail(fmt.Sprintf("a ring must end where it begins, at [%s,%s]", AppendNumber(nil, ring[0].Lon), AppendNumber(nil, ring[0].Lat)))
	}
	c.require(len(ring) >= 4, "a ring has fewer than three corners")
}

func (c *coordinates) path(n *node) []Point {
	start := len(c.points)
	for c.open(); c.more(); {
		c.position(n, len(n.paths) == 0 && len(c.points) == start)
	}
	path := slices.Clip(c.points[start:])
	n.paths = append(n.paths, path)
	return path
}

// maxValues are a longitude, a latitude, a height and a measure.
const maxValues = 4

// position keeps up to four values. A part's first position decides how many:
// later ones are padded with zeros or cut, but a flat part cannot gain a height.
func (c *coordinates) position(n *node, first bool) {
	var values [maxValues]float64
	count := 0
	for c.open(); c.more(); {
		var x float64
		if count >= 2 && strings.HasPrefix(c.text, "null") {
			c.text, c.known = c.text[len("null"):], min(c.known, count)
		} else {
			x = c.number()
		}
		if count < len(values) {
			values[count] = x
			count++
		}
	}
	c.require(count >= 2, "a position needs a longitude and a latitude")
	c.require(first || count == 2 || n.extras > 0 || c.known == 2, "a position has a height, but the first of its line or polygon has none")
	if c.err != nil {
		return
	}
	if first {
		n.extras = uint8(count - 2)
	}
	var p Point
	p, c.err = Point{values[0], values[1]}.validated(c.maxLon)
	c.points = append(c.points, p)
	n.extra = append(n.extra, values[2:2+n.extras]...)
}

package geo

import (
	"bytes"
	"math"
	"strconv"

	"latlng/internal/validutf8"
)

// AppendNumber appends the shortest decimal that reads back as x, with no exponent.
func AppendNumber(dst []byte, x float64) []byte {
	// Devices give at most seven decimals. No two decimals of 15 digits or fewer read as the same
	// float, so if such a one reads back as x, it is the shortest.
	const scale = 10_000_000
	n := math.Round(math.Abs(x) * scale)
	if n == 0 || !(n < 1e15) || n/scale != math.Abs(x) {
		return strconv.AppendFloat(dst, x, 'f', -1, 64)
	}
	if x < 0 {
		dst = append(dst, '-')
	}
	dst = strconv.AppendUint(dst, uint64(n)/scale, 10)
	if fraction := uint64(n) % scale; fraction != 0 {
		point := len(dst)
		dst = strconv.AppendUint(dst, scale+fraction, 10) // the 1 keeps its leading zeros
		dst[point] = '.'
		dst = bytes.TrimRight(dst, "0")
	}
	return dst
}

// AppendJSON appends the normal form: minified, with the type first, then the
// content, then the other members as given. Parsing it gives g again. The zero
// value appears as an empty GeometryCollection.
func (g Geometry) AppendJSON(dst []byte) []byte {
	switch {
	case g.shape != nil:
		if text := g.shape.text.Load(); text != nil {
			return append(dst, *text...)
		}
		return g.shape.root.appendJSON(dst)
	case !g.bare:
		return (&node{kind: kindGeometryCollection}).appendJSON(dst)
	}
	var extra []float64
	if g.hasZ {
		extra = []float64{g.z}
	}
	dst = append(dst, `{"type":"Point","coordinates":`...)
	return append(appendPosition(dst, g.point, extra), '}')
}

// AppendValidJSON is AppendJSON for readers of JSON. Members are stored as they were given, so
// here any of their bytes that is not UTF-8 becomes U+FFFD.
func (g Geometry) AppendValidJSON(dst []byte) []byte {
	if g.shape == nil {
		return g.AppendJSON(dst)
	}
	return validutf8.From(g.AppendJSON(dst), len(dst))
}

func (n *node) appendJSON(dst []byte) []byte {
	dst = append(dst, `{"type":"`...)
	dst = append(dst, n.typeName()...)
	dst = append(dst, `","`...)
	dst = append(dst, kinds[n.kind].content...)
	dst = n.appendContent(append(dst, `":`...))
	if n.members == "" {
		return append(dst, '}')
	}
	return append(append(dst, ','), n.members[1:]...)
}

func (n *node) appendContent(dst []byte) []byte {
	switch {
	case n.kind == kindPoint:
		return appendPosition(dst, n.paths[0][0], n.extra)
	case n.kind == kindLineString:
		return appendPath(dst, n.paths[0], n.extra, int(n.extras))
	case n.kind == kindPolygon:
		extra := n.extra
		return appendArray(dst, len(n.paths), func(dst []byte, i int) []byte {
			dst = appendPath(dst, n.paths[i], extra, int(n.extras))
			extra = extra[len(n.paths[i])*int(n.extras):]
			return dst
		})
	case n.kind <= kindMultiPolygon:
		return appendArray(dst, len(n.children), func(dst []byte, i int) []byte { return n.children[i].appendContent(dst) })
	case n.kind != kindFeature:
		return appendArray(dst, len(n.children), func(dst []byte, i int) []byte { return n.children[i].appendJSON(dst) })
	case len(n.children) == 0:
		return append(dst, "null"...)
	}
	return n.children[0].appendJSON(dst)
}

func appendPath(dst []byte, path []Point, extra []float64, extras int) []byte {
	return appendArray(dst, len(path), func(dst []byte, i int) []byte {
		return appendPosition(dst, path[i], extra[i*extras:][:extras])
	})
}

func appendPosition(dst []byte, p Point, extra []float64) []byte {
	dst = AppendNumber(append(dst, '['), p.Lon)
	dst = AppendNumber(append(dst, ','), p.Lat)
	for _, x := range extra {
		dst = AppendNumber(append(dst, ','), x)
	}
	return append(dst, ']')
}

func appendArray(dst []byte, length int, appendItem func(dst []byte, i int) []byte) []byte {
	dst = append(dst, '[')
	for i := range length {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendItem(dst, i)
	}
	return append(dst, ']')
}

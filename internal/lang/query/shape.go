package query

import (
	"fmt"
	"math"

	"latlng/internal/lang/args"
	"latlng/internal/spatial/geo"
)

// shapeKind is the keyword of an area, as an index into shapeNames.
type shapeKind int

const (
	shapeBounds shapeKind = iota
	shapeHash
	shapeTile
	shapeQuadkey
	shapeMVT
	// The rest are not rectangles.
	shapePoint
	shapeCircle
	shapeSector
	shapeObject
	shapeGet
)

var shapeNames = [...]string{"BOUNDS", "HASH", "TILE", "QUADKEY", "MVT", "POINT", "CIRCLE", "SECTOR", "OBJECT", "GET"}

func (k shapeKind) isRect() bool { return shapeBounds <= k && k <= shapeMVT }

// shape is an area as it was typed.
type shape struct {
	kind     shapeKind
	rect     geo.Rect     // if kind.isRect()
	geometry geo.Geometry // otherwise; for GET, only once it has been looked up
	tile     tile
	stored   Ref
}

type tile struct{ x, y, z int }

func (s *shape) area() geo.Area {
	if s.kind.isRect() {
		return geo.Box(s.rect)
	}
	return geo.AreaOf(s.geometry)
}

func (s *shape) asGeometry() geo.Geometry {
	if s.kind.isRect() {
		return geo.FromRect(s.rect)
	}
	return s.geometry
}

func parseShape(in *args.Scanner) shape {
	s := shape{kind: shapeKind(keyword(in.Peek(0), shapeNames[:]))}
	if s.kind < 0 {
		in.Reject()
		return s
	}
	in.Next()
	var err error
	switch s.kind {
	case shapeBounds:
		s.rect, err = geo.NewRect(in.Float(), in.Float(), in.Float(), in.Float())
	case shapeHash:
		s.rect, err = geo.HashRect(string(in.Next()))
	case shapeQuadkey:
		key := in.Next()
		if len(key) == 0 {
			in.Fail(args.ErrCount)
		}
		if s.rect, err = geo.QuadkeyRect(string(key)); err != nil {
			err = args.Invalid(key)
		}
	case shapeTile, shapeMVT:
		s.tile = tile{in.IntIn(0, math.MaxInt), in.IntIn(0, math.MaxInt), in.IntIn(0, geo.MaxZoom)}
		s.rect, err = s.tile.rect(s.kind)
	case shapePoint:
		s.geometry = geo.FromPoint(point(in))
	case shapeCircle:
		s.geometry = geo.FromCircle(point(in), meters(in))
	case shapeSector:
		s.geometry = sector(in)
	case shapeObject:
		s.geometry, err = geo.Parse(in.Next())
	case shapeGet:
		s.stored = Ref{Key: in.Next(), ID: in.Next()}
	}
	in.Fail(err)
	return s
}

// rect returns the box to search, which for a vector tile includes the margin that it draws.
func (t tile) rect(kind shapeKind) (geo.Rect, error) {
	if kind == shapeTile {
		return geo.TileRect(t.x, t.y, t.z)
	}
	canvas, err := geo.NewTile(t.x, t.y, t.z)
	if err != nil {
		return geo.Rect{}, err
	}
	return canvas.Rect(), nil
}

func point(in *args.Scanner) geo.Point {
	p, err := geo.NewPoint(in.Float(), in.Float())
	in.Fail(err)
	return p
}

func meters(in *args.Scanner) float64 { return in.FloatIn(0, math.MaxFloat64) }

func sector(in *args.Scanner) geo.Geometry {
	center, radius, from, to := point(in), meters(in), in.Float(), in.Float()
	if from == to {
		in.Fail(fmt.Errorf("equal bearings (%v == %v), use CIRCLE instead", from, to))
	}
	if in.Err() != nil {
		return geo.Geometry{}
	}
	return geo.FromSector(center, radius, from, to)
}

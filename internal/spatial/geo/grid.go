package geo

import (
	"fmt"
	"math"

	"github.com/mmcloughlin/geohash"
	"github.com/paulmach/orb/maptile"
)

// MaxZoom is the deepest level of map tiles and quadkeys.
const MaxZoom = 23

func hashBox(hash string) (geohash.Box, error) {
	if hash == "" || geohash.Validate(hash) != nil {
		return geohash.Box{}, fmt.Errorf("invalid geohash '%.100s'", hash)
	}
	return geohash.BoundingBox(hash), nil
}

// HashRect returns the cell of a geohash of 1 to 12 characters.
func HashRect(hash string) (Rect, error) {
	b, err := hashBox(hash)
	return Rect{Point{b.MinLng, b.MinLat}, Point{b.MaxLng, b.MaxLat}}, err
}

// FromHash returns a point with few decimals in the cell of a geohash.
func FromHash(hash string) (Geometry, error) {
	b, err := hashBox(hash)
	if err != nil {
		return Geometry{}, err
	}
	lat, lon := b.Round()
	return FromPoint(World.nearest(Point{lon, lat})), nil // rounding can overshoot -180 or -90
}

// AppendHash appends the geohash of p, in 1 to 12 characters.
func AppendHash(dst []byte, p Point, precision int) []byte {
	// Cells exclude their north and east borders, and the encoder wraps around there.
	const inset = 1e-9
	return append(dst, geohash.EncodeWithPrecision(min(p.Lat, 90-inset), min(p.Lon, 180-inset), uint(precision))...)
}

func mapTile(x, y, z int) (maptile.Tile, error) {
	if z < 0 || z > MaxZoom || x < 0 || y < 0 || x >= 1<<z || y >= 1<<z {
		return maptile.Tile{}, fmt.Errorf("invalid tile %d %d %d: z is at most %d, and x and y are below 2^z", x, y, z, MaxZoom)
	}
	return maptile.New(uint32(x), uint32(y), maptile.Zoom(z)), nil
}

// TileRect returns the box of a Web Mercator tile.
func TileRect(x, y, z int) (Rect, error) {
	t, err := mapTile(x, y, z)
	return tileRect(t, 0), err
}

// tileRect adds a margin, in tile widths, on each side that is not the world's.
func tileRect(t maptile.Tile, margin float64) Rect {
	b := t.Bound(margin)
	return Rect{Point{math.Max(b.Min[0], -180), b.Min[1]}, Point{math.Min(b.Max[0], 180), b.Max[1]}}
}

// QuadkeyRect returns the box of the tile that a quadkey names.
func QuadkeyRect(key string) (Rect, error) {
	x, y := 0, 0
	for _, c := range []byte(key) {
		if c < '0' || c > '3' {
			return Rect{}, fmt.Errorf("invalid quadkey '%.100s'", key)
		}
		x, y = x<<1|int(c&1), y<<1|int(c>>1&1)
	}
	return TileRect(x, y, len(key))
}

// Package track keeps where objects have been. It does no I/O and reads no clock.
//
// A [History] has a track for each id of a collection. A track is its fixes in order of time:
//
//	sealed chunks    about 128 fixes each, packed, with their times and their box
//	the open chunk   the same, while it is still being extended
//	the tail         up to 7 fixes as they came, which wait to be packed as one group
//
// A chunk's bytes are a string, so they hold nothing for the garbage collector to trace, and never
// change: a late fix replaces one chunk with another. That lets a snapshot share them, a compaction
// and a start copy them, and a replay pass over those whose box is far from its fence.
//
// # Concurrency
//
// A History's owner lets in either one writer, or any number of readers. A [Track] or a [Snapshot]
// that a reader has taken may then be read without a lock.
package track

import (
	"cmp"
	"math"
	"slices"
	"time"

	"latlng/internal/spatial/geo"
)

// perDegree gives seven decimals, which is about a centimetre.
const perDegree = 1e7

// A Fix is where an object was at one time.
type Fix struct {
	Time     int64 // in Unix milliseconds
	Lat, Lon int32 // in 10⁻⁷ degrees
}

// NewFix rounds a position to a fix.
func NewFix(millis int64, p geo.Point) Fix {
	return Fix{millis, int32(math.Round(p.Lat * perDegree)), int32(math.Round(p.Lon * perDegree))}
}

// Point returns the position. One that was given with at most seven decimals comes back exactly.
func (f Fix) Point() geo.Point {
	return geo.Point{Lon: float64(f.Lon) / perDegree, Lat: float64(f.Lat) / perDegree}
}

// UTC returns the time.
func (f Fix) UTC() time.Time { return time.UnixMilli(f.Time).UTC() }

// seek returns the index of the first fix at or after a time, and whether it is at that time.
func seek(fixes []Fix, millis int64) (int, bool) {
	return slices.BinarySearchFunc(fixes, millis, func(f Fix, t int64) int { return cmp.Compare(f.Time, t) })
}

// since returns the fixes at or after a time.
func since(fixes []Fix, millis int64) []Fix {
	i, _ := seek(fixes, millis)
	return fixes[i:]
}

// insert puts f in its place, which is that of any fix with the same time.
func insert(fixes []Fix, f Fix) []Fix {
	i, repeated := seek(fixes, f.Time)
	if repeated {
		fixes[i] = f
		return fixes
	}
	return slices.Insert(fixes, i, f)
}

// A Period is a span of Unix milliseconds, both ends included.
type Period struct{ From, To int64 }

// Always is the period that has every fix.
var Always = Period{0, math.MaxInt64}

// A Box is a range of positions, in the units of a Fix, borders included.
type Box struct{ south, west, north, east int32 }

// nowhere is the box of no fixes.
var nowhere = Box{math.MaxInt32, math.MaxInt32, math.MinInt32, math.MinInt32}

// Around returns a box that holds every fix in a rectangle.
func Around(r geo.Rect) Box {
	low, high := NewFix(0, r.Min), NewFix(0, r.Max) // rounding keeps order
	return Box{low.Lat, low.Lon, high.Lat, high.Lon}
}

// Rect returns the box in degrees.
func (b Box) Rect() geo.Rect {
	return geo.Rect{Min: Fix{Lat: b.south, Lon: b.west}.Point(), Max: Fix{Lat: b.north, Lon: b.east}.Point()}
}

// Contains reports whether a fix is in the box.
func (b Box) Contains(f Fix) bool {
	return b.south <= f.Lat && f.Lat <= b.north && b.west <= f.Lon && f.Lon <= b.east
}

func (b Box) touches(o Box) bool {
	return b.south <= o.north && o.south <= b.north && b.west <= o.east && o.west <= b.east
}

func (b Box) with(fixes []Fix) Box {
	for _, f := range fixes {
		b = Box{min(b.south, f.Lat), min(b.west, f.Lon), max(b.north, f.Lat), max(b.east, f.Lon)}
	}
	return b
}

package track

import (
	"iter"
	"math"
	"slices"

	"latlng/internal/spatial/geo"
)

// A Track reads one object's fixes, and never changes. Its chunks are numbered from 0, and all the
// fixes that are not sealed count as the last, which may be empty.
type Track struct {
	t       *track
	horizon int64 // fixes before it are hidden
}

// ID returns the object's id.
func (r Track) ID() string { return r.t.id }

// Chunks returns the number of chunks.
func (r Track) Chunks() int { return len(r.t.sealed) + 1 }

// ChunkAt returns the first chunk that could have a fix at or after a time.
func (r Track) ChunkAt(millis int64) int { return r.t.seek(max(millis, r.horizon)) }

// Box returns a box around a chunk's fixes, and false if it has none.
func (r Track) Box(i int) (Box, bool) {
	t, box := r.t, nowhere
	if i < len(t.sealed) {
		return t.sealed[i].box, true
	}
	if t.open.data != "" {
		box = t.open.box
	}
	box = box.with(t.tail[:t.tailLen])
	return box, box != nowhere
}

// Skip returns the first chunk from i up to last that could have a fix in a box, or else last.
func (r Track) Skip(i, last int, box Box) int {
	for sealed := r.t.sealed[:last]; i < len(sealed) && !sealed[i].box.touches(box); {
		i++
	}
	return i
}

// AppendFixes appends the fixes of a chunk.
func (r Track) AppendFixes(dst []Fix, i int) []Fix {
	start := len(dst)
	if i < len(r.t.sealed) {
		dst = r.t.sealed[i].appendFixes(dst)
	} else {
		dst = r.t.appendRecent(dst)
	}
	if len(dst) > start && dst[start].Time < r.horizon {
		dst = append(dst[:start], since(dst[start:], r.horizon)...)
	}
	return dst
}

// Fixes yields the fixes of a period in order.
func (r Track) Fixes(p Period) iter.Seq[Fix] {
	return func(yield func(Fix) bool) {
		var s space
		for i := r.ChunkAt(p.From); i < r.Chunks(); i++ {
			for _, f := range since(r.AppendFixes(s[:0], i), p.From) {
				if f.Time > p.To || !yield(f) {
					return
				}
			}
		}
	}
}

// Before returns the last fix before a time, if there is one.
func (r Track) Before(millis int64) (Fix, bool) {
	var s space
	for i := r.ChunkAt(millis); i >= r.ChunkAt(0); i-- {
		fixes := r.AppendFixes(s[:0], i)
		if n, _ := seek(fixes, millis); n > 0 {
			return fixes[n-1], true
		}
	}
	return Fix{}, false
}

// Measure counts fixes, and the metres along them.
func Measure(fixes iter.Seq[Fix]) (count int, meters float64) {
	var last geo.Point
	for f := range fixes {
		p := f.Point()
		if count > 0 && p != last {
			meters += geo.Meters(last, p)
		}
		count, last = count+1, p
	}
	return count, meters
}

// Thin returns at most a number of the fixes, which is at least 2, given their count. It keeps the first
// and the last, divides the rest into equal runs, and keeps the fix of each run that is furthest
// out of the way between its neighbours. So corners and detours stay, and the times stay evenly spread.
func Thin(fixes iter.Seq[Fix], count, most int) []Fix {
	if count <= most {
		return slices.Collect(fixes)
	}
	runOf := func(i int) int {
		if i == 0 || i == count-1 {
			return min(i, most-1)
		}
		return 1 + int(int64(i-1)*int64(most-2)/int64(count-2))
	}
	// Until its own turn, each run is stood in for by its first fix.
	kept, i := make([]Fix, 0, most), 0
	for f := range fixes {
		if runOf(i) == len(kept) && (most > 2 || i == 0 || i == count-1) {
			kept = append(kept, f)
		}
		i++
	}
	i = 0
	for f := range fixes {
		if run := runOf(i); 0 < run && run < most-1 && via(kept[run-1], f, kept[run+1]) > via(kept[run-1], kept[run], kept[run+1]) {
			kept[run] = f
		}
		i++
	}
	return kept
}

// via returns about the length of the way from a to c through b.
func via(a, b, c Fix) float64 {
	narrowing := math.Cos(a.Point().Lat * math.Pi / 180)
	distance := func(p, q Fix) float64 {
		north, east := float64(p.Lat)-float64(q.Lat), (float64(p.Lon)-float64(q.Lon))*narrowing
		return math.Sqrt(north*north + east*east)
	}
	return distance(a, b) + distance(b, c)
}

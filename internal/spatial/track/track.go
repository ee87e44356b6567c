package track

import (
	"math"
	"slices"
	"sort"
	"unsafe"
)

// A track is one object's fixes. No two have the same time. Its pointers come first, since the
// collector reads no further than the last.
type track struct {
	id     string
	sealed []chunk
	open   chunk // whole groups, and fewer than chunkFixes
	trends trends

	packedFixes, packedBytes int

	epoch   uint64 // History.epoch when it was last edited
	cuts    uint32 // History.cuts when it was last trimmed
	shared  bool   // a snapshot may read sealed, so it may only be appended to
	tailLen uint8
	tail    [groupFixes]Fix
}

const (
	chunkOverhead = int(unsafe.Sizeof(chunk{}))
	// trackOverhead includes about what an id's places in a History's map and tree take.
	trackOverhead = int(unsafe.Sizeof(track{})) + 80
)

func (t *track) stats() Stats {
	return Stats{
		Tracks: 1, Fixes: t.packedFixes + int(t.tailLen), Packed: t.packedBytes,
		Bytes: trackOverhead + len(t.id) + cap(t.sealed)*chunkOverhead + t.packedBytes,
	}
}

// count counts a chunk in (sign 1) or out (sign -1).
func (t *track) count(c *chunk, sign int) {
	t.packedFixes += sign * c.len()
	t.packedBytes += sign * len(c.data)
}

// first returns the time of the first fix, or the greatest time if there is none.
func (t *track) first() int64 {
	switch {
	case len(t.sealed) > 0:
		return t.sealed[0].from
	case t.open.data != "":
		return t.open.from
	case t.tailLen > 0:
		return t.tail[0].Time
	}
	return math.MaxInt64
}

// seek returns the first sealed chunk that ends at or after a time, or else their number.
func (t *track) seek(millis int64) int {
	if n := len(t.sealed); n == 0 || t.sealed[n-1].to < millis {
		return n
	}
	return sort.Search(len(t.sealed), func(i int) bool { return t.sealed[i].to >= millis })
}

// space is room to decode and edit any chunk.
type space [maxChunkFixes + 1]Fix

func (t *track) add(f Fix) {
	if n := t.tailLen; n > 0 && t.tail[n-1].Time < f.Time { // the usual case
		t.tail[n] = f
		t.setTail(int(n) + 1)
		return
	}
	// An open chunk answers without a look at the sealed ones, which would be a cache miss.
	if t.open.data != "" && t.open.to < f.Time || t.open.data == "" && t.seek(f.Time) == len(t.sealed) {
		t.setTail(len(insert(t.tail[:t.tailLen], f)))
		return
	}
	t.addLate(f)
}

func (t *track) addLate(f Fix) {
	var s space
	if i := t.seek(f.Time); i < len(t.sealed) {
		t.rewrite(i, insert(t.sealed[i].appendFixes(s[:0]), f))
	} else {
		t.setRecent(insert(t.appendRecent(s[:0]), f))
	}
}

func (t *track) setTail(n int) {
	if t.tailLen = uint8(n % groupFixes); n == groupFixes {
		t.extend(t.tail[:])
	}
}

// appendRecent appends the fixes that are not sealed.
func (t *track) appendRecent(dst []Fix) []Fix {
	return append(t.open.appendFixes(dst), t.tail[:t.tailLen]...)
}

// setRecent replaces the fixes that are not sealed.
func (t *track) setRecent(fixes []Fix) {
	t.count(&t.open, -1)
	t.open = chunk{}
	whole := len(fixes) / groupFixes * groupFixes
	if t.tailLen = uint8(copy(t.tail[:], fixes[whole:])); whole > 0 {
		t.extend(fixes[:whole])
	}
}

// extend adds whole groups to the open chunk, and seals it if that fills it.
func (t *track) extend(fixes []Fix) {
	t.count(&t.open, -1)
	t.open.extend(&t.trends, fixes)
	if t.count(&t.open, 1); t.open.len() >= chunkFixes {
		t.reserve(1)
		t.sealed, t.open = append(t.sealed, t.open), chunk{}
	}
}

// rewrite replaces a sealed chunk with one or two that hold other fixes.
func (t *track) rewrite(i int, fixes []Fix) {
	t.own()
	t.count(&t.sealed[i], -1)
	if half := len(fixes) / 2; len(fixes) > maxChunkFixes {
		t.reserve(1)
		t.sealed, fixes = slices.Insert(t.sealed, i+1, pack(fixes[half:])), fixes[:half]
		t.count(&t.sealed[i+1], 1)
	}
	t.sealed[i] = pack(fixes)
	t.count(&t.sealed[i], 1)
}

// reserve makes room for more sealed chunks. Left to append, up to half of the list would be empty.
func (t *track) reserve(more int) {
	if len(t.sealed)+more > cap(t.sealed) {
		t.resize(max(more, len(t.sealed)/4))
	}
}

func (t *track) resize(spare int) {
	t.sealed, t.shared = append(make([]chunk, 0, len(t.sealed)+spare), t.sealed...), false
}

// own comes before any change to the sealed chunks but an addition at their end.
func (t *track) own() {
	if t.shared {
		t.resize(0)
	}
}

// trim removes the fixes before a time.
func (t *track) trim(before int64) {
	if t.first() >= before {
		return
	}
	t.own()
	old := t.seek(before)
	for i := range old {
		t.count(&t.sealed[i], -1)
	}
	if t.sealed = slices.Delete(t.sealed, 0, old); len(t.sealed) < cap(t.sealed)/2 {
		t.resize(0)
	}
	var s space
	switch {
	case t.first() >= before:
	case len(t.sealed) > 0:
		t.rewrite(0, since(t.sealed[0].appendFixes(s[:0]), before))
	default:
		t.setRecent(since(t.appendRecent(s[:0]), before))
	}
}

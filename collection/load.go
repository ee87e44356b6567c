package collection

import (
	"bytes"
	"encoding/binary"
	"iter"
	"slices"
	"sync"

	"latlng/internal/spatial/geo"
	"latlng/internal/spatial/paged"
	"latlng/internal/spatial/radix"
)

// NewLoading returns an empty collection that puts off sorting and indexing.
// Until Build, it supports Put, Delete, NextDeadline and Dump, and its View
// supports Get, Prefetch, Len and Stats.
func NewLoading() *Collection {
	c := New()
	c.loading = true
	return c
}

// Build indexes in bulk what a loading collection was given, which makes it an
// ordinary one. On any other collection it does nothing.
func (c *Collection) Build() {
	if !c.loading {
		return
	}
	var sorting sync.WaitGroup
	sorting.Go(c.buildIDs)
	c.points.Load(c.stats.Objects, c.handles(isPoint), func(handle uint32) geo.Point { return *c.staged.At(handle) })
	sorting.Wait()
	c.loading, c.staged = false, paged.Array[geo.Point]{}
}

const anyKind = isPoint | isShape | isText

// handles yields the objects of the given kinds.
func (c *contents) handles(kinds form) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		for handle := range c.records.End() {
			if c.records.At(handle).form.has(kinds) && !yield(handle) {
				return
			}
		}
	}
}

func (c *Collection) buildIDs() {
	keys := make([]radix.Key, 0, c.stats.Objects)
	for handle := range c.handles(anyKind) {
		keys = append(keys, radix.Key{Handle: handle})
	}
	c.sortByID(keys, 0)
	for chunk := range slices.Chunk(keys, blockFill) {
		block := make([]uint32, len(chunk), min(len(keys), blockCap))
		for i, k := range chunk {
			block[i] = k.Handle
		}
		c.ids.blocks.Insert(c.ids.blocks.Len(), block)
	}
}

// radixDepth is how many bytes of ids are sorted by radix. Comparison then
// settles ids that share a longer prefix, or differ only by trailing zero bytes.
const radixDepth = 64

// sortByID sorts handles whose ids agree on their first depth bytes. Sorting on
// eight bytes at a time visits each id a few times, not once per comparison.
func (c *Collection) sortByID(keys []radix.Key, depth int) {
	if depth == radixDepth {
		slices.SortFunc(keys, func(a, b radix.Key) int { return bytes.Compare(c.id(a.Handle), c.id(b.Handle)) })
		return
	}
	for i := range keys {
		var word [8]byte
		id := c.id(keys[i].Handle)
		copy(word[:], id[min(depth, len(id)):])
		keys[i].Bits = binary.BigEndian.Uint64(word[:])
	}
	radix.Sort(keys)
	for len(keys) > 0 {
		run := 1
		for run < len(keys) && keys[run].Bits == keys[0].Bits {
			run++
		}
		if run > 1 {
			c.sortByID(keys[:run], depth+8)
		}
		keys = keys[run:]
	}
}

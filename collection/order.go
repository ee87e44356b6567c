package collection

import (
	"slices"
	"sort"

	"latlng/internal/spatial/paged"
)

const (
	blockCap  = 1024
	blockFill = blockCap * 7 / 8 // of a loaded block, and at most of a merged one
)

// An order is a sorted list of handles, cut into blocks. It stores no keys:
// callers say how a handle compares with what they seek. One level is enough,
// since ten million handles make a directory of under a megabyte, and that
// shifts only when a block splits or merges.
type order struct {
	blocks paged.Pages[uint32] // none is empty
}

// A position is a place between two handles of an order. Its offset is within
// the block, except at the end of the order, which is {blocks.Len(), 0}.
type position struct{ block, offset int }

func (p position) before(q position) bool {
	return p.block < q.block || p.block == q.block && p.offset < q.offset
}

func (o *order) end() position { return position{block: o.blocks.Len()} }

// seekBlock returns the block of the first handle that has reached the target.
func (o *order) seekBlock(reached func(handle uint32) bool) int {
	return sort.Search(o.blocks.Len(), func(i int) bool {
		handles := o.blocks.Read(i)
		return reached(handles[len(handles)-1])
	})
}

// seek returns the position of the first handle that has reached the target.
func (o *order) seek(reached func(handle uint32) bool) position {
	block := o.seekBlock(reached)
	if block == o.blocks.Len() {
		return o.end()
	}
	handles := o.blocks.Read(block)
	return position{block, sort.Search(len(handles)-1, func(i int) bool { return reached(handles[i]) })}
}

// insert adds a handle before the first that has reached it.
func (o *order) insert(handle uint32, reached func(handle uint32) bool) {
	at := o.seek(reached)
	if at == o.end() {
		if at.block == 0 || len(o.blocks.Read(at.block-1)) >= blockFill {
			o.blocks.Insert(at.block, []uint32{handle}) // so that sorted input fills its blocks
			return
		}
		at = position{at.block - 1, len(o.blocks.Read(at.block - 1))}
	}
	handles := o.blocks.Write(at.block)
	if len(handles) == cap(handles) {
		handles = append(make([]uint32, 0, min(2*len(handles), blockCap)), handles...)
	}
	handles = slices.Insert(handles, at.offset, handle)
	if len(handles) == blockCap {
		o.blocks.Insert(at.block+1, newBlock(handles[blockCap/2:]))
		handles = handles[:blockCap/2]
	}
	o.blocks.Set(at.block, handles)
}

func newBlock(handles []uint32) []uint32 {
	return append(make([]uint32, 0, blockCap), handles...)
}

// remove deletes a handle that is present. Within its block it is found by a
// scan, which costs less than the cache misses of ten comparisons.
func (o *order) remove(handle uint32, reached func(handle uint32) bool) {
	block := o.seekBlock(reached)
	handles := o.blocks.Write(block)
	if len(handles) == 1 {
		o.blocks.Delete(block, block+1)
		return
	}
	i := slices.Index(handles, handle)
	o.blocks.Set(block, slices.Delete(handles, i, i+1))
	if !o.merge(block) {
		o.merge(block - 1)
	}
}

// merge joins a block with the next, if both exist and they fit in one.
func (o *order) merge(block int) bool {
	if block < 0 || block+1 >= o.blocks.Len() {
		return false
	}
	next := o.blocks.Read(block + 1)
	if len(o.blocks.Read(block))+len(next) > blockFill {
		return false
	}
	handles := o.blocks.Write(block)
	if cap(handles) < blockCap {
		handles = newBlock(handles)
	}
	o.blocks.Set(block, append(handles, next...))
	o.blocks.Delete(block+1, block+2)
	return true
}

// walk yields the handles between two positions, but for the first skip of
// them, which it passes over a block at a time.
func (o *order) walk(from, to position, desc bool, skip int, yield func(handle uint32) bool) {
	if !from.before(to) {
		return
	}
	last := min(to.block, o.blocks.Len()-1)
	for step := range last - from.block + 1 {
		block := directed(desc, from.block, last, step)
		handles := o.blocks.Read(block)
		if block == to.block {
			handles = handles[:to.offset]
		}
		if block == from.block {
			handles = handles[from.offset:]
		}
		for i := skip; i < len(handles); i++ {
			if !yield(handles[directed(desc, 0, len(handles)-1, i)]) {
				return
			}
		}
		skip = max(skip-len(handles), 0)
	}
}

// directed returns the index so many steps into a range, from either end.
func directed(desc bool, first, last, steps int) int {
	if desc {
		return last - steps
	}
	return first + steps
}

// Package radix sorts handles by 64-bit keys, in place and without allocating.
package radix

import (
	"cmp"
	"math/bits"
	"slices"
)

// A Key orders a handle: by Bits, then by the handle itself.
type Key struct {
	Bits   uint64
	Handle uint32
}

// Below returns 1 if k sorts before other, else 0. It does not branch, so
// summing it searches a short list with no mispredictions.
func (k Key) Below(other Key) int {
	_, borrow := bits.Sub64(uint64(k.Handle), uint64(other.Handle), 0)
	_, borrow = bits.Sub64(k.Bits, other.Bits, borrow)
	return int(borrow)
}

// Less reports whether k sorts before other.
func (k Key) Less(other Key) bool { return k.Below(other) != 0 }

// short is the length up to which insertion sort is the faster.
const short = 24

// Sort puts keys in ascending order.
func Sort(keys []Key) {
	if len(keys) <= short {
		insertionSort(keys)
		return
	}
	var differing uint64
	for _, k := range keys {
		differing |= k.Bits ^ keys[0].Bits
	}
	if differing == 0 {
		slices.SortFunc(keys, func(a, b Key) int { return cmp.Compare(a.Handle, b.Handle) })
		return
	}
	var ends [256]uint32
	distribute(keys, uint(max(bits.Len64(differing)-8, 0)), &ends)
	var start uint32
	for _, end := range &ends {
		if end-start > 1 {
			Sort(keys[start:end])
		}
		start = end
	}
}

// distribute groups keys by their byte at shift, and notes where each group ends.
func distribute(keys []Key, shift uint, ends *[256]uint32) {
	for _, k := range keys {
		ends[byte(k.Bits>>shift)]++
	}
	var next [256]uint32
	var sum uint32
	for digit := range ends {
		next[digit] = sum
		sum += ends[digit]
		ends[digit] = sum
	}
	for digit := range ends {
		// Each swap settles one key. Sweeping, rather than following one cycle,
		// keeps the swaps independent, so their cache misses overlap.
		for next[digit] < ends[digit] {
			for i := next[digit]; i < ends[digit]; i++ {
				home := &next[byte(keys[i].Bits>>shift)]
				keys[i], keys[*home] = keys[*home], keys[i]
				*home++
			}
		}
	}
}

func insertionSort(keys []Key) {
	for i := 1; i < len(keys); i++ {
		k, j := keys[i], i
		for ; j > 0 && k.Less(keys[j-1]); j-- {
			keys[j] = keys[j-1]
		}
		keys[j] = k
	}
}

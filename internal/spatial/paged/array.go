package paged

import (
	"math/bits"
	"unsafe"
)

// An Array is a sparse array with no length: a page appears, zeroed, when one
// of its elements is first edited. T is no larger than PageBytes.
//
// A pointer into an Array is valid until the next Edit of that Array, or,
// if it came from Edit itself, until an element is edited for the first time.
type Array[T any] struct {
	pages Pages[T]
}

// Attach makes a honour the pins of c. It comes before the first write.
func (a *Array[T]) Attach(c *Clock) { a.pages.Attach(c) }

// At returns element i, which has been edited before, for reading only.
func (a *Array[T]) At(i uint32) *T {
	var element T
	shift := pageShift(unsafe.Sizeof(element))
	return &a.pages.directory[i>>shift].items[i&(1<<shift-1)]
}

// Edit returns element i for changing in place.
func (a *Array[T]) Edit(i uint32) *T {
	var element T
	shift := pageShift(unsafe.Sizeof(element))
	offset := int(i & (1<<shift - 1))
	return &a.pages.Reach(int(i>>shift), offset+1, 1<<shift)[offset]
}

// Trim gives up the elements from n on. It keeps a spare page, so that a
// length that hovers at a page's edge does not allocate.
func (a *Array[T]) Trim(n uint32) {
	var element T
	a.pages.Truncate(int(n>>pageShift(unsafe.Sizeof(element))) + 2)
}

// pageShift is log2 of the number of elements in a page. It folds to a constant.
func pageShift(elementSize uintptr) int {
	return bits.Len(uint(PageBytes/elementSize)) - 1
}

package collection

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"latlng/internal/spatial/paged"
)

// A sizeClass is a size of cell: steps of four bytes up to fineLimit, then
// eight steps for each doubling.
type sizeClass uint16

const (
	ownerBytes  = 4 // each cell starts with the handle that owns it
	fineLimit   = 64
	fineClasses = fineLimit / 4
)

// classFor returns the smallest class that holds n bytes besides the owner.
func classFor(n int) sizeClass {
	last := n + ownerBytes - 1
	if last < fineLimit {
		return sizeClass(last / 4)
	}
	shift := bits.Len(uint(last)) - 4
	return sizeClass(fineClasses + (shift-3)*8 + last>>shift&7)
}

func (c sizeClass) size() int {
	if c < fineClasses {
		return 4 * int(c+1)
	}
	step := int(c - fineClasses)
	return (9 + step%8) << (3 + step/8)
}

// suits reports whether a cell of class c may keep contents that need only
// class need. The leeway stops a value of wavering length from hopping about.
func (c sizeClass) suits(need sizeClass) bool { return need <= c && c <= need+2 }

// A slab holds the cells of one class, with no gaps.
type slab struct {
	pages paged.Pages[byte]
	size  int   // of a cell
	shift uint8 // log2 of the cells in a page
	count uint32
}

func (s *slab) locate(cell uint32) (page, offset int) {
	return int(cell >> s.shift), int(cell&(1<<s.shift-1)) * s.size
}

func (s *slab) read(cell uint32) []byte {
	page, offset := s.locate(cell)
	return s.pages.Read(page)[offset : offset+s.size]
}

func (s *slab) write(cell uint32) []byte {
	page, offset := s.locate(cell)
	return s.pages.Reach(page, offset+s.size, s.size<<s.shift)[offset : offset+s.size]
}

// An arena stores the bodies that outgrow their records. A freed cell is
// filled at once with the last of its class, so the arena never fragments.
type arena struct {
	slabs []*slab // by class; nil until needed
}

func (a *arena) read(class sizeClass, cell uint32) []byte {
	return a.slabs[class].read(cell)[ownerBytes:]
}

func (a *arena) write(class sizeClass, cell uint32) []byte {
	return a.slabs[class].write(cell)[ownerBytes:]
}

// add makes a cell for a handle.
func (a *arena) add(class sizeClass, owner uint32, clock *paged.Clock) (cell uint32) {
	for len(a.slabs) <= int(class) {
		a.slabs = append(a.slabs, nil)
	}
	s := a.slabs[class]
	if s == nil {
		s = &slab{size: class.size()}
		s.shift = uint8(bits.Len(uint(paged.PageBytes / s.size / 2)))
		s.pages.Attach(clock)
		a.slabs[class] = s
	}
	cell = s.count
	s.count++
	binary.LittleEndian.PutUint32(s.write(cell), owner)
	return cell
}

// free gives up a cell. If another took its place, it returns that one's owner.
func (a *arena) free(class sizeClass, cell uint32) (owner uint32, moved bool) {
	s := a.slabs[class]
	s.count--
	if moved = cell != s.count; moved {
		last := s.read(s.count)
		owner = binary.LittleEndian.Uint32(last)
		copy(s.write(cell), last)
	}
	keep := int(s.count >> s.shift)
	if s.size <= paged.PageBytes {
		keep += 2 // the page in use, and a spare so that churn does not allocate
	}
	s.pages.Truncate(keep)
	return owner, moved
}

// snapshot returns an arena with the same pages, which later writes leave alone.
func (a *arena) snapshot() arena {
	slabs := slices.Clone(a.slabs)
	for class, s := range slabs {
		if s != nil {
			slabs[class] = new(*s)
		}
	}
	return arena{slabs}
}

package history

import "slices"

// A sparse is a map for keys that come in rising runs, as job numbers do. It has a page for all but
// the low bits of a key, and sorted slices serve each page in a fifth of a map's space. The zero
// value of T means absent, and no page is empty.
type sparse[T comparable] map[uint64]*page[T]

const pageBits = 12

type page[T comparable] struct {
	lows    []uint16
	values  []T
	cleared int // entries that wait to be squeezed out: at most half
}

func (s sparse[T]) locate(key uint64) (p *page[T], low uint16, i int, found bool) {
	if p, low = s[key>>pageBits], uint16(key%(1<<pageBits)); p != nil {
		i, found = slices.BinarySearch(p.lows, low)
	}
	return p, low, i, found
}

func (s sparse[T]) get(key uint64) (value T) {
	if p, _, i, found := s.locate(key); found {
		return p.values[i]
	}
	return value
}

func (s sparse[T]) set(key uint64, value T) {
	var absent T
	p, low, i, found := s.locate(key)
	if !found {
		if value == absent {
			return
		}
		if p == nil {
			p = &page[T]{}
			s[key>>pageBits] = p
		}
		p.lows, p.values = slices.Insert(p.lows, i, low), slices.Insert(p.values, i, value)
		return
	}
	if p.values[i] == absent {
		p.cleared--
	}
	if p.values[i] = value; value != absent {
		return
	}
	switch p.cleared++; {
	case p.cleared == len(p.lows):
		delete(s, key>>pageBits)
	case p.cleared > len(p.lows)/2:
		p.squeeze()
	}
}

// squeeze copies the entries that are left to slices of their own size, so that a few stragglers pin little.
func (p *page[T]) squeeze() {
	var absent T
	left := len(p.lows) - p.cleared
	next := page[T]{lows: make([]uint16, 0, left), values: make([]T, 0, left)}
	for i, value := range p.values {
		if value != absent {
			next.lows, next.values = append(next.lows, p.lows[i]), append(next.values, value)
		}
	}
	*p = next
}

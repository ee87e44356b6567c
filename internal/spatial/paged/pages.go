package paged

import "slices"

// PageBytes is the size that pages aim for: quick to copy, yet large enough
// that the directory of a huge container is too.
const PageBytes = 16 << 10

type page[T any] struct {
	items []T
	made  Epoch
}

// Pages is a list of copy-on-write pages of any length.
type Pages[T any] struct {
	directory []page[T]
	made      Epoch // of the directory; no page in it is newer while it is shared
	clock     *Clock
}

// Attach makes p honour the pins of c. It comes before the first write.
func (p *Pages[T]) Attach(c *Clock) { p.clock = c }

// Len returns the number of pages.
func (p *Pages[T]) Len() int { return len(p.directory) }

// Read returns page i, which the caller must not change.
func (p *Pages[T]) Read(i int) []T { return p.directory[i].items }

// Write returns page i for changing in place. It invalidates earlier results of Read.
func (p *Pages[T]) Write(i int) []T {
	if old := &p.directory[i]; p.clock.shares(old.made) {
		p.Set(i, append(make([]T, 0, cap(old.items)), old.items...))
	}
	return p.directory[i].items
}

// Set replaces page i with items, which are new or derive from a Write of it.
func (p *Pages[T]) Set(i int, items []T) {
	p.own()
	p.directory[i] = page[T]{items, p.clock.epoch()}
}

// Insert puts a new page before page i.
func (p *Pages[T]) Insert(i int, items []T) {
	p.own()
	p.directory = slices.Insert(p.directory, i, page[T]{items, p.clock.epoch()})
}

// Delete removes the pages from i up to, but not including, j.
func (p *Pages[T]) Delete(i, j int) {
	p.own()
	p.directory = slices.Delete(p.directory, i, j)
}

// Reach is Write for a page that may be absent or hold fewer than need items.
// Pages are made with full items, except that the first doubles up to that
// size, which keeps small containers small.
func (p *Pages[T]) Reach(i, need, full int) []T {
	if i < len(p.directory) {
		if have := &p.directory[i]; need <= len(have.items) && !p.clock.shares(have.made) {
			return have.items
		}
	}
	return p.prepare(i, need, full)
}

func (p *Pages[T]) prepare(i, need, full int) []T {
	for p.Len() <= i {
		p.Insert(p.Len(), nil)
	}
	if old := p.Read(i); len(old) < need {
		size := full
		if i == 0 {
			size = min(full, max(need, 2*len(old)))
		}
		grown := make([]T, size)
		copy(grown, old)
		p.Set(i, grown)
	}
	return p.Write(i)
}

// Truncate keeps at most n pages.
func (p *Pages[T]) Truncate(n int) {
	if n < p.Len() {
		p.Delete(n, p.Len())
	}
}

// own makes the directory safe to change.
func (p *Pages[T]) own() {
	if p.clock.shares(p.made) {
		p.directory, p.made = slices.Clone(p.directory), p.clock.epoch()
	}
}

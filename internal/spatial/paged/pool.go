package paged

// A Pool is an Array that hands out its indexes, and reuses those given back.
type Pool[T any] struct {
	Array[T]
	end   uint32        // no index from here on was ever handed out
	free  Array[uint32] // a stack; snapshots never read it, so it has no clock
	freed uint32        // the height of free
}

// Add stores v and returns its index.
func (p *Pool[T]) Add(v T) uint32 {
	i := p.end
	if p.freed > 0 {
		p.freed--
		i = *p.free.At(p.freed)
		p.free.Trim(p.freed)
	} else {
		p.end++
	}
	*p.Edit(i) = v
	return i
}

// Free zeroes element i and gives its index back.
func (p *Pool[T]) Free(i uint32) {
	var zero T
	*p.Edit(i) = zero
	*p.free.Edit(p.freed) = i
	p.freed++
}

// Len returns the number of indexes in use.
func (p *Pool[T]) Len() int { return int(p.end - p.freed) }

// End returns a bound on the indexes in use. Every element below it is readable.
func (p *Pool[T]) End() uint32 { return p.end }

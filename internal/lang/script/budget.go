package script

import (
	"context"
	"errors"
	"sync/atomic"
	"time"
)

// Limits bounds one run of a program. A zero field sets no bound.
type Limits struct {
	Deadline time.Time
	// Memory is the bytes that a run may allocate in all, by an estimate made
	// before each allocation. Garbage is not given back.
	Memory int
	// Steps counts instructions, so the outcome does not depend on the machine's load.
	Steps int
}

// The errors of a run that met a limit. A script cannot catch them.
var (
	ErrTime   = errors.New("script ran out of time")
	ErrMemory = errors.New("script ran out of memory")
	ErrSteps  = errors.New("script ran out of steps")
)

// Estimates, in bytes, of what gopher-lua allocates.
const (
	slotCost      = 48   // an array element: its slot, room to grow, and a boxed number or string header
	entryCost     = 192  // a hash key, which is kept in two maps and a list
	tableCost     = 128  // an empty table
	arrayPartCost = 512  // the first element of a table that was made without any
	hashPartCost  = 3072 // the first key of a table that was made without any
	closureCost   = 96
	upvalueCost   = 64
)

// bytesPerStep makes steps dearer as a run grows. One instruction can compare,
// hash or scan as many bytes as the run holds, and no more.
const bytesPerStep = 8192

// budget is what a run has left. gopher-lua asks its context for Done before
// every instruction, which is how steps are counted.
type budget struct {
	context.Context

	limits  Limits
	memory  int
	steps   int
	expired atomic.Bool // set by the deadline's timer
	err     error       // the limit that was met; once set, every step fails
}

var closed = func() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

func (b *budget) Done() <-chan struct{} {
	if b.step() {
		return nil
	}
	return closed
}

func (b *budget) Err() error { return b.err }

// step counts one step, and reports whether the run may go on.
func (b *budget) step() bool {
	b.steps += 1 + b.memory/bytesPerStep
	switch {
	case b.err != nil:
	case b.expired.Load():
		b.err = ErrTime
	case b.limits.Steps > 0 && b.steps > b.limits.Steps:
		b.err = ErrSteps
	}
	return b.err == nil
}

// allocate counts bytes that are about to be allocated, and reports whether they may be.
func (b *budget) allocate(bytes int) bool {
	if b.err == nil && b.limits.Memory > 0 && bytes > b.limits.Memory-b.memory {
		b.err = ErrMemory
	}
	b.memory += bytes
	return b.err == nil
}

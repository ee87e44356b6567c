package collection

import (
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
)

// A turnstile is a lock that lets a function run each time before it is taken.
type turnstile struct {
	sync.Mutex
	before func()
}

func (t *turnstile) Lock() {
	t.before()
	t.Mutex.Lock()
}

func TestDumpsShowTheirOwnMoment(t *testing.T) {
	for _, deletePercent := range []int{0, 30, 100} {
		g, c, m := generator{rand.New(rand.NewPCG(uint64(deletePercent), 3)), 6000}, New(), model{}
		write := func(n, deletePercent int) {
			for range n {
				g.write(t, c, m, deletePercent)
			}
		}
		var dumps []*Dump
		var moments []model
		for range 3 {
			write(5000, 30)
			dumps, moments = append(dumps, c.Dump()), append(moments, maps.Clone(m))
		}
		for i, d := range dumps {
			steps := 0
			lock := &turnstile{before: func() { steps++; write(300, deletePercent) }}
			got := collect(func(yield func(*Object) bool) {
				d.Each(lock, func(o *Object) bool {
					write(1, deletePercent) // the lock is free, and o is a copy
					return yield(o)
				})
			})
			d.Close()
			slices.SortFunc(got, byID)
			if expect(t, "Dump", got, slices.SortedFunc(maps.Values(moments[i]), byID)); steps < 3 {
				t.Errorf("%d objects took only %d steps", len(got), steps)
			}
		}
		write(1, 0)
		if g.compare(t, c.View(), m); len(c.dumps) > 0 {
			t.Errorf("writers still serve %d closed dumps", len(c.dumps))
		}
	}
}

func TestADumpEndsEarly(t *testing.T) {
	d, yields := newFleet(5000, false).Dump(), 0
	defer d.Close()
	if d.Each(new(sync.Mutex), func(*Object) bool { yields++; return yields < 3 }); yields != 3 {
		t.Errorf("it yielded %d times when told to end at 3", yields)
	}
}

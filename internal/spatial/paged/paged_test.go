package paged

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestPinnedCopiesNeverChange(t *testing.T) {
	type snapshot struct {
		array Array[uint64]
		want  map[uint32]uint64
		pin   Epoch
	}
	var (
		clock Clock
		array Array[uint64]
		open  []snapshot
	)
	array.Attach(&clock)
	rng, want := rand.New(rand.NewPCG(1, 1)), map[uint32]uint64{}
	for step := range uint32(20_000) {
		switch roll := rng.IntN(200); {
		case roll == 0:
			open = append(open, snapshot{array, maps.Clone(want), clock.Pin()})
		case roll == 1 && len(open) > 0:
			n := rng.IntN(len(open))
			for i, v := range open[n].want {
				if got := *open[n].array.At(i); got != v {
					t.Fatalf("step %d: a snapshot has %d at %d, want %d", step, got, i, v)
				}
			}
			clock.Unpin(open[n].pin)
			open = slices.Delete(open, n, n+1)
		default:
			i, v := rng.Uint32N(step+1), rng.Uint64()
			*array.Edit(i), want[i] = v, v
		}
	}
	for i, v := range want {
		if got := *array.At(i); got != v {
			t.Fatalf("the array has %d at %d, want %d", got, i, v)
		}
	}
}

func TestPagesAreCopiedOnlyWhilePinned(t *testing.T) {
	var (
		clock Clock
		array Array[int]
	)
	array.Attach(&clock)
	first := array.Edit(0)
	clock.Unpin(clock.Pin())
	if array.Edit(0) != first {
		t.Error("a page was copied after its pin ended")
	}
	pin := clock.Pin()
	clock.Repin(pin)
	clock.Unpin(pin)
	second := array.Edit(0)
	if second == first {
		t.Error("a pinned page was not copied")
	}
	if array.Edit(0) != second {
		t.Error("a page was copied twice for one pin")
	}
}

func TestPoolReusesIndexes(t *testing.T) {
	var pool Pool[string]
	a, b := pool.Add("a"), pool.Add("b")
	pool.Free(a)
	if pool.Len() != 1 || *pool.At(a) != "" {
		t.Errorf("after Free: Len is %d and the element is %q", pool.Len(), *pool.At(a))
	}
	if c := pool.Add("c"); c != a || *pool.At(b) != "b" || pool.End() != 2 {
		t.Errorf("Add gave index %d and End %d, want %d and 2", c, pool.End(), a)
	}
}

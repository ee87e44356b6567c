package history

import (
	"math/rand/v2"
	"testing"
)

func TestSparseAgainstAMap(t *testing.T) {
	random, all, want := rand.New(rand.NewPCG(1, 2)), sparse[int]{}, map[uint64]int{}
	var keys []uint64
	for key := uint64(1); len(keys) < 5000; key += 1 + random.Uint64N(200) {
		keys = append(keys, key)
		for range 1 + random.IntN(4) {
			k, value := keys[len(keys)-1-random.IntN(min(len(keys), 50))], random.IntN(3)
			all.set(k, value)
			want[k] = value
		}
	}
	for _, key := range keys {
		if got := all.get(key); got != want[key] {
			t.Fatalf("key %d has %d, want %d", key, got, want[key])
		}
		all.set(key, 0)
	}
	if len(all) != 0 {
		t.Errorf("%d pages are left", len(all))
	}
}

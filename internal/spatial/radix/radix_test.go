package radix

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSortAgreesWithComparison(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, mask := range []uint64{0, 1, 0xff00, 1<<63 | 7, 0x0f0f0f0f0f0f0f0f, 1<<64 - 1} {
		for _, n := range []int{0, 1, short, short + 1, 300, 20_000} {
			keys := make([]Key, n)
			for i := range keys {
				keys[i] = Key{Bits: rng.Uint64() & mask, Handle: rng.Uint32()}
			}
			want := slices.SortedFunc(slices.Values(keys), func(a, b Key) int {
				return cmp.Or(cmp.Compare(a.Bits, b.Bits), cmp.Compare(a.Handle, b.Handle))
			})
			if Sort(keys); !slices.Equal(keys, want) {
				t.Errorf("%d keys under mask %#x are out of order", n, mask)
			}
		}
	}
}

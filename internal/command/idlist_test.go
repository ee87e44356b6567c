package command

import (
	"bytes"
	"slices"
	"strconv"
	"testing"
)

func TestAnIDListKeepsOrderAcrossBlocks(t *testing.T) {
	var list idList
	for _, n := range []int{0, 1, idBlock, idBlock + 1, 3*idBlock - 1, 2} {
		list.reset()
		var want [][]byte
		for i := range n {
			want = append(want, []byte(strconv.Itoa(i)))
			list.add(want[i])
		}
		if got := slices.Collect(list.all); list.len() != n || !slices.EqualFunc(got, want, bytes.Equal) {
			t.Errorf("a list of %d has length %d, and yields %d or others", n, list.len(), len(got))
		}
	}
}

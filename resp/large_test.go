package resp

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"testing"

	"latlng/internal/budget"
)

func TestAReplyOfManyCopySteps(t *testing.T) {
	const n = 300_000
	w := NewWriter(Format{}, math.MaxInt)
	want := fmt.Appendf(nil, "*%d\r\n", n)
	w.Begin()
	w.Array()
	for i := range n {
		id := strconv.Itoa(i)
		w.String(id)
		want = fmt.Appendf(want, "$%d\r\n%s\r\n", len(id), id)
	}
	w.End()
	w.End()
	if len(want) < 10*copyStep || !bytes.Equal(w.Bytes(), want) {
		t.Errorf("a reply of %d bytes differs from the %d expected", len(w.Bytes()), len(want))
	}
}

func TestTheBudgetKnowsOfBothCopiesOfAGrowingReply(t *testing.T) {
	const size = 4 * copyStep
	var pool budget.Pool
	w := NewWriter(Format{}, 4*size)
	w.memory = &budget.Meter{Account: pool.Open(nil)}
	w.Begin()
	w.buf = make([]byte, size)
	w.String("more")
	if s := pool.Stats(); s.Taken != 3*size || s.Held != 2*size {
		t.Errorf("after a reply of %d bytes has doubled, the pool is %+v", size, s)
	}
}

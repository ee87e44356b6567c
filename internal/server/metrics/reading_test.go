package metrics

import (
	"testing"
	"testing/synctest"
)

func TestABlockedReadGivesTheLastValue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var r reading[int]
		values := make(chan *int, 1)
		want := func(value *int, late bool) {
			t.Helper()
			if got, gotLate := r.take(func() *int { return <-values }); got != value || gotLate != late {
				t.Fatalf("got %v and late %v, want %v and %v", got, gotLate, value, late)
			}
		}
		first, second := new(1), new(2)
		want(nil, true)
		want(nil, true)
		values <- first // a second blocked read would be left over, and take the next value
		synctest.Wait()
		values <- second
		want(second, false)
		want(second, true)
		close(values)
	})
}

package engine

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"latlng/collection"
)

func dumpCollections(keys func(string, func(string) bool), view func([]byte) *collection.View) string {
	var b strings.Builder
	keys("*", func(key string) bool { fmt.Fprintln(&b, key); return true })
	for i := range 4 {
		if v := view(fmt.Append(nil, i)); v != nil {
			v.Scan(collection.Range{}, func(o *collection.Object) bool {
				fmt.Fprintf(&b, "%d %s %s\n", i, o.ID, o.Geometry.AppendJSON(nil))
				return true
			})
		}
	}
	return b.String()
}

func TestAMomentStaysAsItWas(t *testing.T) {
	f, random := newFixture(t, nil), rand.New(rand.NewPCG(1, 1))
	some := func() []byte { return fmt.Append(nil, random.IntN(4)) }
	open := map[*Moment]string{}
	for step := range 3000 {
		_ = f.try(func(tx *Tx) (err error) { // what it names may be missing
			switch n := random.IntN(100); {
			case n < 60:
				err = tx.Set(point(string(some()), string(some()), random.Float64(), 0))
			case n < 85:
				err = tx.Delete(some(), some())
			case n < 90:
				_, err = tx.Drop(some())
			case n < 97:
				_, err = tx.Rename(some(), some(), Always)
			default:
				err = tx.Flush()
			}
			return err
		})
		if step%3 == 0 {
			r := f.Read()
			open[r.Moment()] = dumpCollections(r.Keys, r.Collection)
			r.Close()
		}
		for m, want := range open {
			if m.Collection(some()); step%20 == 19 {
				if got := dumpCollections(m.Keys, m.Collection); got != want {
					t.Fatalf("step %d: a moment shows\n%s\nwant\n%s", step, got, want)
				}
				m.Close()
				delete(open, m)
			}
		}
	}
	if f.mu.moments.any.Load() {
		t.Error("writes still look for moments")
	}
}

package hooks

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestAVisitSetAndItsFrozenCopiesStayInOrder(t *testing.T) {
	type moment struct {
		frozen visitSet
		want   []*visit
	}
	var (
		random  = rand.New(rand.NewPCG(1, 2))
		zones   = []*zone{{name: "dock"}, {name: "yard"}}
		r       visitSet
		open    []*visit // in order
		moments []moment
	)
	for step := 0; len(open) < 2*fewVisits; step++ {
		v := &visit{zone: zones[random.IntN(2)], id: fmt.Sprint(random.IntN(3 * fewVisits))}
		i, found := slices.BinarySearchFunc(open, v, compareVisits)
		if found {
			r.remove(open[i])
			open = slices.Delete(open, i, i+1)
		} else {
			r.add(v)
			open = slices.Insert(open, i, v)
		}
		got := slices.Collect(func(yield func(*visit) bool) { r.from(v, yield) })
		if !slices.Equal(got, open[i:]) {
			t.Fatalf("step %d: from %s/%s it yields %d visits, which are not the last %d", step, v.zone.name, v.id, len(got), len(open)-i)
		}
		if step%7 == 0 {
			moments = append(moments, moment{r.frozen(), slices.Clone(open)})
		}
	}
	for i, m := range moments {
		if !slices.Equal(slices.Collect(m.frozen.all), m.want) {
			t.Fatalf("frozen copy %d has changed", i)
		}
	}
}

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

func TestAVisitSetSortsTheRecentVisitsThatLast(t *testing.T) {
	var (
		random = rand.New(rand.NewPCG(3, 4))
		yard   = &zone{name: "yard"}
		r      = visitSet{tree: newTree(byZoneAndID)}
		open   []*visit // in order
	)
	for step := range 5000 {
		r.gatherRecent()
		v := &visit{zone: yard, id: fmt.Sprint(random.IntN(6))}
		if i, found := slices.BinarySearchFunc(open, v, compareVisits); found {
			r.remove(open[i])
			open = slices.Delete(open, i, i+1)
		} else {
			r.add(v)
			open = slices.Insert(open, i, v)
		}
		if r.empty() != (len(open) == 0) || len(r.recent) > 2*len(open) {
			t.Fatalf("step %d: with %d visits open, empty is %v and %d are recent", step, len(open), r.empty(), len(r.recent))
		}
		if step%37 != 0 {
			continue
		}
		if got := slices.Collect(r.all); !slices.Equal(got, open) || slices.ContainsFunc(got, func(v *visit) bool { return v.unsorted }) {
			t.Fatalf("step %d: it yields %d visits, which are not the %d open ones, all marked as sorted", step, len(got), len(open))
		}
	}
}

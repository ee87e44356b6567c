package hooks

import (
	"slices"

	"github.com/tidwall/btree"
)

// fewVisits is the most that a visitSet keeps unsorted. Comparing two visits misses the cache
// twice, so up to here it is cheaper to scan for a pointer, and to sort when someone reads.
const fewVisits = 256

// A visitSet is the open visits of one fence, by zone and then by object. The zero value is empty.
type visitSet struct {
	few    []*visit              // in no order
	shared bool                  // a frozen copy reads few, so it may only be appended to
	tree   *btree.BTreeG[*visit] // takes over from few

	// In a replay most visits end again before anyone reads. So once one has left the tree, new ones
	// wait here, and only those that last are sorted. It is nil at any other time.
	recent []*visit
	ended  int // how many of those are no longer marked unsorted, and only wait to be dropped
}

// add takes a visit whose object has no other in its zone.
func (r *visitSet) add(v *visit) {
	if r.recent != nil {
		v.unsorted, r.recent = true, append(r.recent, v)
		return
	}
	if r.tree == nil && len(r.few) < fewVisits {
		r.few = append(r.few, v)
		return
	}
	if r.tree == nil {
		few := r.few
		*r = visitSet{tree: newTree(byZoneAndID)}
		for _, earlier := range few {
			r.tree.Set(earlier)
		}
	}
	r.tree.Set(v)
}

// remove takes a visit that was added.
func (r *visitSet) remove(v *visit) {
	if v.unsorted {
		v.unsorted = false
		if r.ended++; r.ended > len(r.recent)/2 {
			r.dropEnded()
		}
		return
	}
	if r.tree != nil {
		r.tree.Delete(v)
		return
	}
	if r.shared {
		r.few, r.shared = slices.Clone(r.few), false
	}
	last := len(r.few) - 1
	r.few[slices.Index(r.few, v)] = r.few[last]
	r.few = truncate(r.few, last)
}

// gatherRecent puts off sorting the visits to come. Only the caller may read the set until sortRecent.
func (r *visitSet) gatherRecent() {
	if r.tree != nil && r.recent == nil {
		r.recent = []*visit{}
	}
}

func (r *visitSet) dropEnded() {
	r.recent, r.ended = slices.DeleteFunc(r.recent, func(v *visit) bool { return !v.unsorted }), 0
}

func (r *visitSet) sortRecent() {
	if r.recent == nil {
		return // and write nothing, since readers share the set
	}
	r.dropEnded()
	for _, v := range r.recent {
		v.unsorted = false
		r.tree.Set(v)
	}
	r.recent = nil
}

// frozen returns a copy for reading, which later changes leave alone. It counts as a write.
func (r *visitSet) frozen() visitSet {
	if r.tree != nil {
		return visitSet{tree: r.tree.Copy()}
	}
	r.shared = true
	return *r
}

func (r *visitSet) empty() bool {
	return len(r.few)+len(r.recent) == r.ended && (r.tree == nil || r.tree.Len() == 0)
}

// beforeAll sorts before every visit.
var beforeAll = &visit{zone: &zone{}}

func (r *visitSet) all(yield func(*visit) bool) { r.from(beforeAll, yield) }

// from yields the visits in order, from first on. First need not be in the set.
func (r *visitSet) from(first *visit, yield func(*visit) bool) {
	if r.sortRecent(); r.tree != nil {
		r.tree.Ascend(first, yield)
		return
	}
	rest := slices.DeleteFunc(slices.Clone(r.few), func(v *visit) bool { return byZoneAndID(v, first) })
	slices.SortFunc(rest, compareVisits)
	slices.Values(rest)(yield)
}

package hooks

import "github.com/tidwall/btree"

// A roster is the open visits of one fence, by zone and then by object. The zero value is empty.
type roster struct {
	tree *btree.BTreeG[*visit] // nil until the first visit
}

func (r *roster) add(v *visit) {
	if r.tree == nil {
		r.tree = newTree(byZoneAndID)
	}
	r.tree.Set(v)
}

func (r *roster) remove(v *visit) { r.tree.Delete(v) }

func (r *roster) len() int {
	if r.tree == nil {
		return 0
	}
	return r.tree.Len()
}

// frozen returns a copy that later changes leave alone. It counts as a write.
func (r *roster) frozen() roster {
	if r.len() == 0 {
		return roster{}
	}
	return roster{r.tree.Copy()}
}

func (r *roster) all(yield func(*visit) bool) { r.from("", "", yield) }

// from yields the visits in order, from the given zone and object on.
func (r *roster) from(zoneName, id string, yield func(*visit) bool) {
	if r.tree != nil {
		r.tree.Ascend(&visit{zone: &zone{name: zoneName}, id: id}, yield)
	}
}

package hooks

import (
	"slices"

	"latlng/internal/lang/query"
)

// keyFences is the fences of one collection.
type keyFences struct {
	all        map[*entry]struct{}
	everywhere []*entry // those that the index cannot narrow down
	borrowers  []*entry // those with ZONES FROM, whose zones are not in the index
	crossers   int      // how many detect cross, which widens the search to the whole path
	stateful   int      // how many are stateful; if any is, every write looks up its object's visits
	live       int      // how many are live fences

	index    index
	zones    []*zone // by handle
	unused   []uint32
	visitors map[string]*visit // the first of each object's visits
}

func (k *keyFences) add(e *entry) {
	if k.all == nil {
		k.all = map[*entry]struct{}{}
	}
	k.all[e] = struct{}{}
	if e.hook.everywhere {
		k.everywhere = append(k.everywhere, e)
	}
	if e.hook.ZonesFrom() != "" {
		k.borrowers = append(k.borrowers, e)
	}
	k.count(e.hook, 1)
}

func (k *keyFences) remove(e *entry) {
	delete(k.all, e)
	if e.hook.everywhere {
		i := slices.Index(k.everywhere, e)
		k.everywhere = slices.Delete(k.everywhere, i, i+1)
	}
	if i := slices.Index(k.borrowers, e); i >= 0 {
		k.borrowers = slices.Delete(k.borrowers, i, i+1)
	}
	k.count(e.hook, -1)
}

func (k *keyFences) count(h *Hook, n int) {
	if h.detects(query.Cross) {
		k.crossers += n
	}
	if h.stateful {
		k.stateful += n
	}
	if h.live {
		k.live += n
	}
}

func (k *keyFences) insert(z *zone) {
	if n := len(k.unused); n > 0 {
		z.handle, k.unused = k.unused[n-1], k.unused[:n-1]
		k.zones[z.handle] = z
	} else {
		z.handle, k.zones = uint32(len(k.zones)), append(k.zones, z)
	}
	for _, box := range z.area.Boxes() {
		k.index.insert(box, z.handle)
	}
}

func (k *keyFences) unindex(z *zone) {
	if z.borrowed {
		return
	}
	for _, box := range z.area.Boxes() {
		k.index.delete(box, z.handle)
	}
	k.zones[z.handle] = nil
	k.unused = append(k.unused, z.handle)
}

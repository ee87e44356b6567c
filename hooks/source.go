package hooks

import (
	"math"
	"slices"
	"sync/atomic"

	"latlng/collection"
	"latlng/internal/lang/query"
)

// A source is a key that fences take their zones from, with ZONES FROM. There need be no collection at it.
type source struct {
	key    string
	fences map[*entry]struct{}
	layers []*layer
}

// sources is the registry's part for ZONES FROM. It is empty while no fence has that.
type sources struct {
	byKey   map[string]*source
	unbuilt []*layer     // for Sweep to build
	idle    []*layer     // that may have no fence, for Sweep to drop
	holds   atomic.Int32 // while there are any, idle layers stay
	loading bool         // collections cannot be scanned yet
}

// buildShare is how many steps of a sweep it costs to put one zone in a layer.
const buildShare = 4

// A link ties a fence to the layer that finds its zones.
type link struct {
	registry *Registry
	layer    *layer
	extra    float64 // metres of the fence's BUFFER that the layer's areas lack
}

// ZonesFrom returns the collection that a fence takes its zones from, or "".
func (h *Hook) ZonesFrom() string {
	if h.Query == nil {
		return ""
	}
	return h.Query.Fence.ZonesFrom
}

// sameZones reports whether two fences take the same areas from one collection.
func sameZones(a, b *Hook) bool {
	return a.ZonesFrom() != "" && a.ZonesFrom() == b.ZonesFrom() && a.Query.Fence.Buffer == b.Query.Fence.Buffer
}

// HoldsZones reports whether any fence takes its zones from a collection.
func (r *Registry) HoldsZones(key []byte) bool { return r.sources.byKey[string(key)] != nil }

func (s *source) layer(buffer query.Buffer) *layer {
	if s != nil {
		for _, l := range s.layers {
			if l.buffer == buffer {
				return l
			}
		}
	}
	return nil
}

// layerOf returns a collection's layer for a buffer. A new one is empty, and is dropped unless a fence takes it.
func (r *Registry) layerOf(key string, buffer query.Buffer) *layer {
	s := r.sources.byKey[key]
	if s == nil {
		if r.sources.byKey == nil {
			r.sources.byKey = map[string]*source{}
		}
		s = &source{key: key, fences: map[*entry]struct{}{}}
		r.sources.byKey[key] = s
	}
	l := s.layer(buffer)
	if l == nil {
		l = &layer{source: s, buffer: buffer}
		s.layers, r.sources.idle = append(s.layers, l), append(r.sources.idle, l)
		r.buildLater(l)
	}
	return l
}

// linkFor picks a fence's layer. One that is grown by just the fence's metres is the quickest, but a
// layer for each of many distances would multiply the memory. So only one distance gets its own, and
// the others share the layer that is not grown, and search further around each object.
func (r *Registry) linkFor(h *Hook) *link {
	buffer, extra := h.Query.Fence.Buffer, 0.0
	if s := r.sources.byKey[h.ZonesFrom()]; s != nil && buffer.Meters > 0 && s.layer(buffer) == nil {
		for e := range s.fences {
			if e.link.layer.buffer.Meters > 0 && (h.live || e.hook.Name != h.Name) {
				buffer, extra = query.Buffer{}, buffer.Meters
				break
			}
		}
	}
	return &link{r, r.layerOf(h.ZonesFrom(), buffer), extra}
}

// relink gives e the link that its definition calls for, in place of any that it had.
func (r *Registry) relink(e *entry) {
	if r.unlink(e); e.hook.ZonesFrom() == "" {
		return
	}
	e.link = r.linkFor(e.hook)
	l := e.link.layer
	l.fences++
	l.source.fences[e] = struct{}{}
	if !r.sources.loading {
		l.build(r.collections(l.source.key), smallLayer)
	}
	r.buildLater(l)
}

func (r *Registry) unlink(e *entry) {
	if e.link == nil {
		return
	}
	l := e.link.layer
	delete(l.source.fences, e)
	if l.fences--; l.fences == 0 {
		r.sources.idle = append(r.sources.idle, l)
	}
	e.link = nil
}

func (r *Registry) buildLater(l *layer) {
	if !l.queued && !l.built() {
		l.queued, r.sources.unbuilt = true, append(r.sources.unbuilt, l)
	}
}

// sweepLayers drops the layers that no fence uses, and builds the others by up to n steps of a sweep.
func (r *Registry) sweepLayers(n int) (more bool) {
	all := &r.sources
	if len(all.idle) > 0 && all.holds.Load() == 0 {
		for _, l := range all.idle {
			if l.fences == 0 {
				r.dropLayer(l)
			}
		}
		all.idle = nil
	}
	for n > 0 && len(all.unbuilt) > 0 && !all.loading {
		l, before := all.unbuilt[0], all.unbuilt[0].pool.Len()
		if l.fences > 0 { // PrepareZones builds the others
			l.build(r.collections(l.source.key), max(1, n/buildShare))
			if !l.built() {
				break
			}
		}
		n -= 1 + buildShare*(l.pool.Len()-before)
		l.queued, all.unbuilt[0], all.unbuilt = false, nil, all.unbuilt[1:]
	}
	return len(all.unbuilt) > 0 && !all.loading
}

func (r *Registry) dropLayer(l *layer) {
	s := l.source
	s.layers = slices.DeleteFunc(s.layers, func(other *layer) bool { return other == l })
	if len(s.layers) == 0 {
		delete(r.sources.byKey, s.key)
	}
}

// SetLoading says whether collections are being loaded, and so cannot be scanned. When that ends, the
// zones that fences take from them are indexed.
func (r *Registry) SetLoading(loading bool) {
	r.sources.loading = loading
	r.sweepLayers(math.MaxInt)
}

// smallLayer is the most zones that take about a millisecond to index.
const smallLayer = 512

// HoldZones keeps what PrepareZones and PrepareRename have done until release is called, which needs no lock.
func (r *Registry) HoldZones() (release func()) {
	r.sources.holds.Add(1)
	return func() { r.sources.holds.Add(-1) }
}

// PrepareZones does up to n steps of indexing the zones that a fence takes from a collection, and reports
// whether the fence can now be Put. If it is Put sooner, the first write that it sees does the rest.
func (r *Registry) PrepareZones(h *Hook, n int) (ready bool) {
	if old := r.Lookup(h.Name); h.ZonesFrom() == "" || !h.live && old != nil && sameZones(h, old) {
		return true
	}
	return r.prepare(r.linkFor(h).layer, n)
}

// PrepareRename is PrepareZones for a collection that is about to become the zones of some fences.
func (r *Registry) PrepareRename(key, to []byte, n int) (ready bool) {
	s := r.sources.byKey[string(to)]
	if s == nil {
		return true
	}
	for _, l := range s.layers {
		if l.fences > 0 && !r.prepare(r.layerOf(string(key), l.buffer), n) {
			return false
		}
	}
	return r.SettleZones(n)
}

func (r *Registry) prepare(l *layer, n int) (ready bool) {
	l.build(r.collections(l.source.key), max(1, n/buildShare))
	return l.built()
}

// PutZone comes before any object is stored. If fences take their zones from its collection, it acts as
// SetZone does, or for an object that has no position as DeleteZone.
func (r *Registry) PutZone(key string, o *collection.Object) {
	if len(r.sources.byKey) > 0 {
		r.putZone(key, o)
	}
}

func (r *Registry) putZone(key string, o *collection.Object) {
	s := r.sources.byKey[key]
	if s == nil {
		return
	}
	if !isZone(o) {
		r.ForgetZone(key, o.ID)
		return
	}
	for _, l := range s.layers {
		if l.handles != nil {
			l.put(o)
			r.buildLater(l)
		}
	}
	for e := range s.fences {
		if z := e.held[string(o.ID)]; z != nil && z.settle() {
			z.redraw(o)
		}
	}
}

// TrialZones comes before a collection's objects are moved on trial, to see what events some writes would
// raise. That concerns the fences which both watch the collection and take their zones from it. They first
// read all that they still have to, since they would keep what they read during the trial. Pass each move,
// and each undoing of one, to move, with nil for an object that is gone. It is nil if there is no such fence.
func (r *Registry) TrialZones(key []byte) (move func(id []byte, to *collection.Object)) {
	s, k := r.sources.byKey[string(key)], r.byKey[string(key)]
	if s == nil || k == nil {
		return nil
	}
	var layers []*layer
	for _, e := range k.borrowers {
		if l := e.link.layer; l.source == s {
			if e.settleAll(); !slices.Contains(layers, l) {
				layers = append(layers, l)
			}
		}
	}
	if layers == nil {
		return nil
	}
	for _, l := range layers {
		r.finishReading(l)
	}
	return func(id []byte, to *collection.Object) {
		for _, l := range layers {
			if to != nil && isZone(to) {
				l.put(to)
			} else {
				l.delete(id)
			}
			r.buildLater(l)
		}
	}
}

// finishReading reads the objects that a layer still lacks, for a write that cannot wait for the sweeps.
func (r *Registry) finishReading(l *layer) {
	if !l.read {
		l.readSome(r.collections(l.source.key), math.MaxInt)
		r.buildLater(l)
	}
}

// ForgetZone is PutZone for an object that is deleted.
func (r *Registry) ForgetZone(key string, id []byte) {
	s := r.sources.byKey[key]
	if s == nil {
		return
	}
	for _, l := range s.layers {
		if l.delete(id); l.read && l.pool.Len() == 0 && l.pool.End() > smallLayer {
			l.sites = sites{} // neither the pool nor the map gives memory back
		}
		r.buildLater(l)
	}
	for e := range s.fences {
		r.DeleteZone(e.hook, string(id))
	}
}

// ForgetZones is PutZone for a collection that is dropped.
func (r *Registry) ForgetZones(key string) {
	s := r.sources.byKey[key]
	if s == nil {
		return
	}
	for _, l := range s.layers {
		l.sites = sites{}
		r.buildLater(l)
	}
	for e := range s.fences {
		r.erase(e)
	}
}

// RenameZones is PutZone for a collection that is renamed.
func (r *Registry) RenameZones(key, to string) {
	if s := r.sources.byKey[to]; s != nil {
		for e := range s.fences {
			r.switchZones(e)
		}
		for _, l := range s.layers {
			l.sites = sites{}
			if prepared := r.sources.byKey[key].layer(l.buffer); prepared != nil {
				l.sites = prepared.sites
			}
			r.buildLater(l)
		}
	}
	r.ForgetZones(key)
}

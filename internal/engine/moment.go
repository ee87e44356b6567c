package engine

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tidwall/btree"

	"latlng/collection"
)

// A Moment is every collection as it was at one time, to be read with no lock while writes go on. It
// costs the same however many there are: a collection is snapshotted when it is first read, or just
// before it is first changed. It belongs to one goroutine, which must Close it.
type Moment struct {
	e         *Engine
	keys      *btree.Set[string]
	deletions map[string]*deletion
	need      uint64

	// The engine's lock guards these. The shared one is enough for the Moment's own goroutine.
	kept    map[string]keptView
	flushed map[string]*keyed // if set, the collections that were there before a Flush
}

type keptView struct {
	view *collection.View // nil if there was no such collection
	seq  uint64
}

// moments are those that are open. Readers add and remove them side by side.
type moments struct {
	mu   sync.Mutex
	any  atomic.Bool
	open []*Moment
}

// Moment returns the present moment. The Reader must not be that of a Tx.
func (r *Reader) Moment() *Moment {
	s := &r.e.mu.state
	m := &Moment{e: r.e, kept: map[string]keptView{}}
	if len(s.deletions) > 0 {
		m.deletions = maps.Clone(s.deletions)
	}
	s.moments.mu.Lock()
	defer s.moments.mu.Unlock()
	m.keys = s.keys.Copy() // this marks the tree, so two readers must not do it at once
	s.moments.open = append(s.moments.open, m)
	s.moments.any.Store(true)
	return m
}

// Close ends the moment, and returns the sequence to Wait for before any answer leaves.
func (m *Moment) Close() (seq uint64) {
	all := &m.e.mu.moments
	all.mu.Lock()
	all.open = slices.DeleteFunc(all.open, func(other *Moment) bool { return other == m })
	all.any.Store(len(all.open) > 0)
	all.mu.Unlock()
	for _, k := range m.kept {
		if k.view != nil {
			k.view.Release()
		}
	}
	return (&Reader{e: m.e, need: m.need}).dependency()
}

// Collection is Reader.Collection. The view is valid until Close.
func (m *Moment) Collection(key []byte) *collection.View {
	m.e.mu.RLock()
	defer m.e.mu.RUnlock()
	k := m.keep(string(key), m.e.mu.byKey)
	m.need = max(m.need, k.seq)
	return k.view
}

// Keys is Reader.Keys.
func (m *Moment) Keys(pattern string, yield func(key string) bool) {
	m.need = pending
	matchKeys(m.keys, pattern, yield)
}

// Settled is Reader.Settled.
func (m *Moment) Settled(key []byte) error { return m.deletions[string(key)].delay() }

// SettledID is Reader.SettledID.
func (m *Moment) SettledID(key, id []byte) error {
	return m.deletions[string(key)].covering(id).delay()
}

func (m *Moment) keep(key string, byKey map[string]*keyed) keptView {
	k, kept := m.kept[key]
	if kept {
		return k
	}
	if m.flushed != nil {
		byKey = m.flushed
	}
	if k.seq = pending; byKey[key] != nil {
		k = keptView{byKey[key].View().Snapshot(), byKey[key].seq}
	}
	m.kept[key] = k
	return k
}

// willChange comes before every change to what a key names.
func (s *state) willChange(key string) {
	if s.moments.any.Load() {
		s.moments.each(func(m *Moment) { m.keep(key, s.byKey) })
	}
}

// keepAll hands over collections that will never change again.
func (all *moments) keepAll(byKey map[string]*keyed) {
	all.each(func(m *Moment) {
		if m.flushed == nil {
			m.flushed = byKey
		}
	})
}

func (all *moments) each(visit func(*Moment)) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, m := range all.open {
		visit(m)
	}
}

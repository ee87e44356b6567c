package engine

import (
	"github.com/tidwall/btree"

	"latlng/collection"
	"latlng/hooks"
)

// state is everything that the log rebuilds. Writes and replay change it through the same methods,
// none of which can fail.
type state struct {
	byKey    map[string]*keyed
	keys     btree.Set[string]
	expiries *btree.BTreeG[*keyed] // each collection whose wakeAt is set, soonest first
	hooks    *hooks.Registry
	// deletions are the large deletes that are under way, by collection.
	deletions map[string]*deletion
	moments   moments

	histories map[string]*history
	cuts      *btree.BTreeG[*history] // each history whose cutAt is set, soonest first
	sweeps    map[*history]struct{}   // each that has cut fixes to free

	// lastNumber is the last of the numbers that hooks, events and jobs share. It never falls.
	lastNumber uint64
	// loading is set during replay, when collections put off building their indexes.
	loading bool
}

// keyed is a collection under its key. It is never empty.
type keyed struct {
	*collection.Collection
	key string
	// seq is the last batch that changed it, or pending while the open Tx has.
	seq uint64
	// wakeAt is when the timers next look at it: no later than its first deadline, unless the
	// queue or the disk made that wait. It is 0 if nothing in it expires.
	wakeAt  int64
	overdue overdue
}

const pending = ^uint64(0)

func (s *state) init(seed uint64) (err error) {
	s.byKey, s.deletions = map[string]*keyed{}, map[string]*deletion{}
	s.expiries = btree.NewBTreeGOptions(wakesBefore, btree.Options{NoLocks: true})
	s.histories, s.sweeps = map[string]*history{}, map[*history]struct{}{}
	s.cuts = btree.NewBTreeGOptions(cutsBefore, btree.Options{NoLocks: true})
	s.hooks, err = hooks.NewRegistry(seed, func(key string) *collection.View {
		if c := s.byKey[key]; c != nil {
			return c.View()
		}
		return nil
	})
	return err
}

func wakesBefore(a, b *keyed) bool {
	if a.wakeAt != b.wakeAt {
		return a.wakeAt < b.wakeAt
	}
	return a.key < b.key
}

func (s *state) setWake(c *keyed, at int64) {
	if c.wakeAt != 0 {
		s.expiries.Delete(c)
	}
	if c.wakeAt = at; at != 0 {
		s.expiries.Set(c)
	}
}

// create adds a collection, into which the caller must put an object.
func (s *state) create(key []byte) *keyed {
	c := &keyed{key: string(key)}
	if s.loading {
		c.Collection = collection.NewLoading()
	} else {
		c.Collection = collection.New()
	}
	s.attach(c)
	return c
}

func (s *state) attach(c *keyed) {
	s.willChange(c.key)
	s.byKey[c.key] = c
	s.keys.Insert(c.key)
}

func (s *state) detach(c *keyed) {
	s.willChange(c.key)
	delete(s.byKey, c.key)
	s.keys.Delete(c.key)
	s.setWake(c, 0)
}

func (s *state) put(c *keyed, o *collection.Object) {
	// A deadline that moves later leaves wakeAt alone: one idle look costs less than a move on each write.
	if o.Deadline != 0 && (c.wakeAt == 0 || o.Deadline < c.wakeAt) {
		s.setWake(c, o.Deadline)
	}
	s.hooks.PutZone(c.key, o)
	s.willChange(c.key)
	c.Put(o)
}

func (s *state) delete(c *keyed, key, id []byte) {
	s.hooks.ForgetObject(key, id)
	s.hooks.ForgetZone(c.key, id)
	s.willChange(c.key)
	d, before := s.deleting(key, id), c.View().Stats()
	if c.Delete(id); d != nil {
		d.noteDeleted(before, c.View().Stats())
	}
	if c.View().Len() == 0 {
		s.detach(c)
	}
}

// has reports whether a key has objects or a history, either of which can be dropped or renamed.
func (s *state) has(key []byte) bool {
	return s.byKey[string(key)] != nil || s.histories[string(key)] != nil
}

func (s *state) drop(key []byte) {
	s.hooks.ForgetZones(string(key))
	s.vacate(key)
}

// vacate is drop, but for the fences that take their zones from the key.
func (s *state) vacate(key []byte) {
	s.takeHistory(key)
	if c := s.byKey[string(key)]; c != nil {
		s.hooks.ForgetCollection(key)
		s.detach(c)
	}
}

func (s *state) rename(key, to []byte) {
	s.hooks.RenameZones(string(key), string(to))
	s.vacate(to)
	s.moveHistory(key, to)
	c := s.byKey[string(key)]
	if c == nil {
		return
	}
	wakeAt := c.wakeAt
	s.vacate(key)
	c.key = string(to)
	s.attach(c)
	s.setWake(c, wakeAt)
}

func (s *state) flush() {
	s.moments.keepAll(s.byKey)
	for key := range s.deletions {
		s.endDeletion(key)
	}
	s.byKey = map[string]*keyed{}
	s.keys.Clear()
	s.expiries.Clear()
	s.hooks.Flush()
	clear(s.histories)
	clear(s.sweeps)
	s.cuts.Clear()
}

package engine

import (
	"bytes"
	"errors"

	"github.com/cespare/xxhash/v2"

	"latlng/collection"
	"latlng/internal/spatial/geo"
)

// A SetList is several Sets in one collection, of which all are stored or none.
//
// A write that has been applied cannot be taken back, so the list is admitted before the first is. Its
// Sets run twice. In the rehearsal they are staged, and stop short of being applied. What they have
// staged is then put to the checks that one command meets, and discarded. If it passed they run for real,
// on the room in the log that was reserved for the rehearsal, and nothing can refuse them.
//
// The rehearsal moves objects, since a Set may depend on those before it, but opens and closes no visit.
// So when an object crosses a border several times in one list, its events are only estimated, and the
// queue may end up past its limit by the difference.
type SetList struct {
	key     []byte
	sets    []Set
	ids     [][]byte
	points  []geo.Point
	repeats bool // some id comes twice
}

// NewSetList does the work that needs no lock. The Sets must have one key, and no TTL that is over at once.
func NewSetList(sets []Set) *SetList {
	l := &SetList{sets: sets, ids: make([][]byte, len(sets)), points: make([]geo.Point, len(sets))}
	seen := make(map[uint64]struct{}, len(sets))
	for i := range sets {
		l.key, l.ids[i], l.points[i] = sets[i].Key, sets[i].ID, sets[i].Geometry.Center()
		seen[xxhash.Sum64(sets[i].ID)] = struct{}{} // a collision only costs time
	}
	l.repeats = len(seen) < len(sets)
	return l
}

// A listPhase says how far a SetList has come.
type listPhase uint8

const (
	noList listPhase = iota
	rehearsing
	admitted
)

// errRehearsed stops a Set that has been staged from being applied.
var errRehearsed = errors.New("the write was only rehearsed")

// PlaceAll makes the Sets of a list, in order, and passes the effect of each to note. After an error none is stored.
func (tx *Tx) PlaceAll(l *SetList, note func(Effect)) error {
	if len(l.sets) > 1 { // one Set is whole by itself
		defer tx.endList()
		if err := tx.admitList(l.key, l.ids, ordinary, func() error { return tx.rehearseList(l) }); err != nil {
			return err
		}
	}
	for i := range l.sets {
		effect, err := tx.Place(&l.sets[i])
		if err != nil {
			return err
		}
		note(effect)
	}
	return nil
}

// DeleteAll removes the objects that exist among some ids, and counts them. It is admitted as a SetList
// is, so after an error none is removed.
func (tx *Tx) DeleteAll(key []byte, ids [][]byte) (deleted int, err error) {
	deleteEach := func() error {
		for i := 0; i < len(ids) && tx.fits(0); i++ {
			if err := tx.Delete(key, ids[i]); err == nil {
				deleted++
			} else if !absent(err) && !errors.Is(err, errRehearsed) {
				return err
			}
		}
		return nil
	}
	defer tx.endList()
	if err := tx.admitList(key, ids, freesSpace, deleteEach); err != nil {
		return 0, err
	}
	err = deleteEach()
	return deleted, err
}

// admitList admits, as one, the writes to some objects that rehearse stages.
func (tx *Tx) admitList(key []byte, ids [][]byte, u urgency, rehearse func() error) error {
	// An expiry is a write of its own, which must not happen in the rehearsal.
	if c := tx.find(key); c != nil && c.wakeAt != 0 {
		for _, id := range ids {
			if _, _, err := tx.load(key, id); err != nil {
				return err
			}
		}
	}
	m, counters := tx.mark(), &tx.e.counters
	stale, failed := counters.staleReports.Load(), counters.evalErrors.Load()
	tx.list = rehearsing
	err := rehearse()
	tx.list = noList
	counters.staleReports.Store(stale)
	counters.evalErrors.Store(failed)
	if err != nil {
		tx.slowWork = nil
	} else if err = tx.admit(m, u); err == nil {
		tx.list, tx.listRoom = admitted, tx.batch.Len()-m.batch
	}
	tx.discard(m)
	return err
}

// prefetchStep is how many Sets are warmed at a time. More would evict each other before their turn.
const prefetchStep = 16

// rehearseList stages a list, and leaves its objects as they were.
func (tx *Tx) rehearseList(l *SetList) error {
	moves := trialMoves{state: &tx.e.mu.state, key: l.key, moveZone: tx.registry().TrialZones(l.key)}
	defer moves.undo()
	// A fence sees the other objects of the list if it roams, or has them as its zones.
	dependent := l.repeats || tx.e.mu.hooks.Fenced(l.key)
	for i := 0; i < len(l.sets) && tx.fits(0); i++ {
		if i%prefetchStep == 0 {
			end := min(i+prefetchStep, len(l.sets))
			tx.Prefetch(l.key, l.ids[i:end], l.points[i:end])
		}
		tx.new.ID = nil // and so it stays, if the Set is skipped
		if _, err := tx.Place(&l.sets[i]); err != nil && !errors.Is(err, errRehearsed) {
			return err
		}
		if dependent && tx.new.ID != nil {
			moves.put(&tx.new)
		}
	}
	return nil
}

// admitInList is admit for one write of a list.
func (tx *Tx) admitInList(m mark) error {
	if tx.e.mu.lastNumber != m.lastNumber {
		tx.stageSequence()
	}
	if tx.list == rehearsing {
		return errRehearsed
	}
	if tx.listRoom -= tx.batch.Len() - m.batch; tx.listRoom < 0 {
		// The estimate was low. It is too late to refuse, so this takes from the headroom. A failed log shows in Wait.
		_ = tx.e.log.Reserve(-tx.listRoom, true)
		tx.listRoom = 0
	}
	return nil
}

func (tx *Tx) endList() {
	if tx.listRoom > 0 {
		_ = tx.e.log.Reserve(-tx.listRoom, false) // a failed log shows in Wait
	}
	tx.list, tx.listRoom, tx.compared = noList, 0, 0
}

// trialMoves are changes to the objects of one collection that are undone before the lock is released.
type trialMoves struct {
	state   *state
	key     []byte
	c       *keyed
	created bool
	before  []formerObject

	moveZone func(id []byte, to *collection.Object) // nil unless a fence on the collection has its zones there
}

type formerObject struct {
	collection.Object
	existed bool
}

func (t *trialMoves) put(o *collection.Object) {
	if t.c == nil {
		t.state.willChange(string(t.key))
		if t.c = t.state.byKey[string(t.key)]; t.c == nil {
			t.c, t.created = t.state.create(t.key), true
		}
	}
	var old formerObject
	old.existed = t.c.View().Get(o.ID, &old.Object)
	old.ID, old.Text, old.Fields = o.ID, bytes.Clone(old.Text), bytes.Clone(old.Fields)
	t.before = append(t.before, old)
	t.c.Put(o)
	if t.moveZone != nil {
		t.moveZone(o.ID, o)
	}
}

func (t *trialMoves) undo() {
	for i := len(t.before) - 1; i >= 0 && t.moveZone != nil; i-- {
		if old := &t.before[i]; old.existed {
			t.moveZone(old.ID, &old.Object)
		} else {
			t.moveZone(old.ID, nil)
		}
	}
	if t.created {
		t.state.detach(t.c)
		return
	}
	for i := len(t.before) - 1; i >= 0; i-- {
		if old := &t.before[i]; old.existed {
			t.c.Put(&old.Object)
		} else {
			t.c.Delete(old.ID)
		}
	}
}

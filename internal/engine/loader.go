package engine

import (
	"bytes"
	"math"

	"latlng/internal/storage/record"
)

// loadGroup is about as many cache misses as a core can have in flight.
const loadGroup = 16

// A loader replays the log. It holds back consecutive objects of one collection and looks
// them up together, since most of a replay would go on waiting for memory one object at a time.
type loader struct {
	replayer
	held []*record.SetObject
	ids  [][]byte // of those held
}

// load applies records as record.DecodeAhead gives them.
func (l *loader) load(records []record.Record) error {
	for _, rec := range records {
		if err := l.take(rec); err != nil {
			return err
		}
	}
	return l.release()
}

func (l *loader) take(rec record.Record) error {
	switch rec := rec.(type) {
	case nil: // the end of a batch
		l.hooks.Sweep(math.MaxInt) // nobody is waiting for the lock yet
		return nil
	case *record.SetObject:
		return l.hold(rec)
	case *record.SetVisit, *record.EndVisit, *record.SetSilence, *record.Sequence:
		// These come between a fenced collection's objects, and do not look at them unless they are zones.
		if len(l.held) == 0 || !l.hooks.HoldsZones(l.held[0].Key) {
			return l.apply(rec)
		}
	}
	if err := l.release(); err != nil {
		return err
	}
	return l.apply(rec)
}

func (l *loader) hold(set *record.SetObject) error {
	if n := len(l.held); n == loadGroup || n > 0 && !bytes.Equal(set.Key, l.held[0].Key) {
		if err := l.release(); err != nil {
			return err
		}
	}
	l.held, l.ids = append(l.held, set), append(l.ids, set.ID)
	return nil
}

// release applies the objects that were held back.
func (l *loader) release() error {
	if len(l.held) == 0 {
		return nil
	}
	c := l.byKey[string(l.held[0].Key)]
	if c != nil && len(l.held) > 1 {
		c.View().Prefetch(l.ids)
	}
	for _, set := range l.held {
		if err := l.setObject(c, set); err != nil {
			return err
		}
	}
	l.held, l.ids = l.held[:0], l.ids[:0]
	return nil
}

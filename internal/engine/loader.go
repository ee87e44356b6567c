package engine

import (
	"bytes"
	"math"

	"latlng/internal/storage/record"
)

// loadGroup is about as many cache misses as a core can have in flight.
const loadGroup = 16

// A loader replays whole batches. It holds back consecutive objects of one collection and looks
// them up together, since most of a replay would go on waiting for memory one object at a time.
type loader struct {
	replayer
	decoder record.Decoder
	held    []record.SetObject
	ids     [][]byte // of those held
}

func (l *loader) load(batch []byte) error {
	if err := l.decoder.Each(batch, l.take); err != nil {
		return err
	}
	l.hooks.Sweep(math.MaxInt) // nobody is waiting for the lock yet
	return l.release()
}

func (l *loader) take(rec record.Record) error {
	switch rec.(type) {
	case *record.SetVisit, *record.EndVisit, *record.SetSilence, *record.Sequence:
		// These come between a fenced collection's objects, and do not look at them unless they are zones.
		if len(l.held) == 0 || !l.hooks.HoldsZones(l.held[0].Key) {
			return l.apply(rec)
		}
	}
	set, isSet := rec.(*record.SetObject)
	if n := len(l.held); n > 0 && (!isSet || n == loadGroup || !bytes.Equal(set.Key, l.held[0].Key)) {
		if err := l.release(); err != nil {
			return err
		}
	}
	if !isSet {
		return l.apply(rec)
	}
	l.held, l.ids = append(l.held, *set), append(l.ids, set.ID)
	return nil
}

// release applies the objects that were held back.
func (l *loader) release() error {
	if len(l.held) > 1 {
		if c := l.byKey[string(l.held[0].Key)]; c != nil {
			c.View().Prefetch(l.ids)
		}
	}
	for i := range l.held {
		if err := l.setObject(&l.held[i]); err != nil {
			return err
		}
	}
	l.held, l.ids = l.held[:0], l.ids[:0]
	return nil
}

package engine

import (
	"context"
	"slices"
	"strings"

	"latlng/aof"
	"latlng/collection"
	"latlng/hooks"
	"latlng/internal/record"
	"latlng/webhook"
)

// snapshotBatch is the size at which a snapshot's records are cut into a batch.
const snapshotBatch = 64 << 10

// A snapshot is the state as of one batch of the log. Writes go on while it is read.
type snapshot struct {
	lastNumber  uint64
	collections []frozen
	hooks       *hooks.Snapshot
	// history is the log up to that batch. Jobs are folded from it, never read from SQLite, so
	// that no fault in the queue can become the truth.
	history aof.History
}

type frozen struct {
	key  string
	view *collection.View // nil once released
}

// freeze takes a snapshot. The caller holds the exclusive lock, and took history under it.
func (s *state) freeze(history aof.History) *snapshot {
	snap := &snapshot{lastNumber: s.lastNumber, hooks: s.hooks.Snapshot(), history: history}
	snap.collections = make([]frozen, 0, len(s.byKey))
	for key, c := range s.byKey {
		snap.collections = append(snap.collections, frozen{key, c.View().Snapshot()})
	}
	return snap
}

func (f *frozen) release() {
	if f.view != nil {
		f.view.Release()
		f.view = nil
	}
}

func (s *snapshot) release() {
	for i := range s.collections {
		s.collections[i].release()
	}
}

// write passes the snapshot to put as batches, until ctx ends. It releases each collection as it
// goes, since writers copy pages for as long as it is held.
func (s *snapshot) write(ctx context.Context, put func(batch []byte) error) error {
	var batch record.Batch
	flush := func() error {
		if err := ctx.Err(); err != nil || batch.Len() == 0 {
			return err
		}
		defer batch.Truncate(0)
		return put(batch.Bytes())
	}
	emit := func(r record.Record) error {
		if batch.Add(r); batch.Len() < snapshotBatch {
			return nil
		}
		return flush()
	}

	batch.Add(&record.Sequence{Last: s.lastNumber})
	slices.SortFunc(s.collections, func(a, b frozen) int { return strings.Compare(a.key, b.key) })
	for i := range s.collections {
		if err := s.collections[i].each(emit); err != nil {
			return err
		}
		s.collections[i].release()
	}
	if err := s.hooks.Each(emit); err != nil {
		return err
	}
	if err := webhook.Fold(s.history, emit); err != nil {
		return err
	}
	return flush()
}

func (f *frozen) each(emit func(record.Record) error) (err error) {
	var (
		key  = []byte(f.key)
		rec  record.SetObject
		text []byte
	)
	f.view.All(func(o *collection.Object) bool {
		text = objectRecord(&rec, key, o, text)
		err = emit(&rec)
		return err == nil
	})
	return err
}

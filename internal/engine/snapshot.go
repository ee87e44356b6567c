package engine

import (
	"context"
	"slices"
	"strings"
	"sync"

	"latlng/aof"
	"latlng/collection"
	"latlng/hooks"
	"latlng/internal/storage/record"
	"latlng/webhook"
)

// snapshotBatch is the size at which a snapshot's records are cut into a batch.
const snapshotBatch = 64 << 10

// A snapshot is the state as of one batch of the log. Writes go on while it is read.
type snapshot struct {
	lastNumber  uint64
	collections []dump
	histories   []historyDump
	deletions   []record.BeginDelete
	reading     sync.Locker // keeps writers out for a step of a dump
	hooks       *hooks.Snapshot
	// history is the log up to that batch. Jobs are folded from it, never read from SQLite, so
	// that no fault in the queue can become the truth.
	history aof.History
}

type dump struct {
	key     string
	objects *collection.Dump
}

// freeze takes a snapshot. The caller holds the exclusive lock, and took history under it.
func (e *Engine) freeze(history aof.History) *snapshot {
	snap := &snapshot{lastNumber: e.mu.lastNumber, reading: e.mu.RLocker(), hooks: e.mu.hooks.Snapshot(), history: history}
	snap.collections = make([]dump, 0, len(e.mu.byKey))
	for key, c := range e.mu.byKey {
		snap.collections = append(snap.collections, dump{key, c.Dump()})
	}
	for _, h := range e.mu.histories {
		snap.histories = append(snap.histories, h.dump())
	}
	for _, d := range e.mu.deletions {
		snap.deletions = append(snap.deletions, d.BeginDelete)
	}
	return snap
}

func (s *snapshot) release() {
	s.reading.Lock()
	defer s.reading.Unlock()
	for _, d := range s.collections {
		d.objects.Close()
	}
	for _, d := range s.histories {
		d.tracks.Release()
	}
}

// write passes the snapshot to put as batches, until ctx ends.
func (s *snapshot) write(ctx context.Context, put func(batch []byte) error) error {
	var batch record.Batch
	packer := record.Packer{Compression: record.Zstd}
	flush := func() error {
		if err := ctx.Err(); err != nil || batch.Len() == 0 {
			return err
		}
		defer batch.Truncate(0)
		return put(packer.Pack(batch.Bytes()))
	}
	emit := func(r record.Record) error {
		if batch.Add(r); batch.Len() < snapshotBatch {
			return nil
		}
		return flush()
	}

	batch.Add(&record.Sequence{Last: s.lastNumber})
	for i := range s.deletions {
		batch.Add(&s.deletions[i])
	}
	slices.SortFunc(s.collections, func(a, b dump) int { return strings.Compare(a.key, b.key) })
	for _, d := range s.collections {
		if err := d.each(s.reading, emit); err != nil {
			return err
		}
	}
	slices.SortFunc(s.histories, func(a, b historyDump) int { return strings.Compare(a.key, b.key) })
	for _, d := range s.histories {
		if err := d.each(emit); err != nil {
			return err
		}
	}
	if err := s.hooks.Each(emit); err != nil {
		return err
	}
	if err := webhook.Fold(s.history, emit); err != nil {
		return err
	}
	return flush()
}

func (d dump) each(reading sync.Locker, emit func(record.Record) error) (err error) {
	var (
		key  = []byte(d.key)
		rec  record.SetObject
		text []byte
	)
	d.objects.Each(reading, func(o *collection.Object) bool {
		text = objectRecord(&rec, key, o, text)
		err = emit(&rec)
		return err == nil
	})
	return err
}

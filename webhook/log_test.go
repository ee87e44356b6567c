package webhook

import (
	"slices"
	"sync"

	"latlng/aof"
	"latlng/internal/storage/record"
)

// A fakeLog keeps its batches in memory. Tests can hold back its sync, fill it, fail it and crash it.
type fakeLog struct {
	aof.Log // the methods that the outbox must not call
	failed  chan struct{}

	mu       sync.Mutex
	changed  sync.Cond
	batches  [][]byte // the last has the sequence last
	last     uint64
	synced   uint64
	holdSync bool
	full     bool
	refusals int
	waiters  int
	err      error
}

func newFakeLog() *fakeLog {
	l := &fakeLog{failed: make(chan struct{})}
	l.changed.L = &l.mu
	return l
}

// change runs f under the lock, and wakes whoever waits.
func (l *fakeLog) change(f func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f()
	if !l.holdSync {
		l.synced = l.last
	}
	l.changed.Broadcast()
}

func (l *fakeLog) await(condition func() bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for !condition() {
		l.changed.Wait()
	}
}

func (l *fakeLog) Reserve(int, bool) (err error) {
	l.change(func() {
		if err = l.err; l.full {
			l.refusals++
			err = aof.ErrFull
		}
	})
	return err
}

func (l *fakeLog) Append(batch []byte) (seq uint64) {
	l.change(func() {
		l.batches = append(l.batches, slices.Clone(batch))
		l.last++
		seq = l.last
	})
	return seq
}

func (l *fakeLog) WaitSynced(seq uint64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.synced < seq && l.err == nil {
		l.waiters++
		l.changed.Broadcast()
		for synced := l.synced; l.synced == synced && l.err == nil; {
			l.changed.Wait()
		}
		l.waiters--
	}
	return l.err
}

func (l *fakeLog) History() (aof.History, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return fakeHistory{l.last, slices.Clone(l.batches)}, nil
}

func (l *fakeLog) Failed() <-chan struct{} { return l.failed }

func (l *fakeLog) Err() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.err
}

func (l *fakeLog) fail(err error) {
	l.change(func() { l.err = err })
	close(l.failed)
}

// crash loses the batches that were not synced.
func (l *fakeLog) crash() {
	l.change(func() {
		l.batches = l.batches[:len(l.batches)-int(l.last-l.synced)]
		l.last = l.synced
	})
}

// records returns the log's records of one kind. Their []byte fields stay valid.
func (l *fakeLog) records(kind record.Kind) (all []record.Record) {
	h, _ := l.History()
	for _, r := range decodeAll(h) {
		if r.Kind() == kind {
			all = append(all, r)
		}
	}
	return all
}

// compact replaces the log by a snapshot, as the engine would.
func (l *fakeLog) compact() error {
	h, _ := l.History()
	live := map[uint64]*record.SetHook{}
	for _, r := range decodeAll(h) {
		switch r := r.(type) {
		case *record.SetHook:
			live[r.Hook.ID] = r
		case *record.DeleteHook:
			delete(live, r.Hook)
		case *record.Flush:
			clear(live)
		}
	}
	var snapshot record.Batch
	for _, r := range live {
		snapshot.Add(r)
	}
	err := Fold(h, func(r record.Record) error {
		snapshot.Add(r)
		return nil
	})
	l.change(func() {
		after := l.batches[len(l.batches)-int(l.last-h.Seq()):]
		l.batches, l.synced = append([][]byte{slices.Clone((&record.Packer{Compression: record.Zstd}).Pack(snapshot.Bytes()))}, after...), max(l.synced, h.Seq())
	})
	return err
}

// clearOrder does to every job what the snapshots of format 1 did to those that had died.
func (l *fakeLog) clearOrder() {
	h, _ := l.History()
	records := decodeAll(h)
	for _, r := range records {
		if job, isJob := r.(*record.WebhookEnqueue); isJob {
			job.Order = 0
		}
	}
	l.change(func() { l.batches = [][]byte{encode(records...)} })
}

type fakeHistory struct {
	seq     uint64
	batches [][]byte
}

func (h fakeHistory) Seq() uint64  { return h.seq }
func (h fakeHistory) Close() error { return nil }

func (h fakeHistory) Each(f func([]byte) error) error {
	for _, batch := range h.batches {
		if err := f(batch); err != nil {
			return err
		}
	}
	return nil
}

func encode(records ...record.Record) []byte {
	var b record.Batch
	for _, r := range records {
		b.Add(r)
	}
	return b.Bytes()
}

// decodeAll returns records that share nothing with each other.
func decodeAll(h aof.History) (all []record.Record) {
	err := h.Each(func(batch []byte) error {
		return new(record.Decoder).Each(batch, func(r record.Record) error {
			return new(record.Decoder).Each(encode(r), func(copied record.Record) error {
				all = append(all, copied)
				return nil
			})
		})
	})
	if err != nil {
		panic(err)
	}
	return all
}

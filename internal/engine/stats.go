package engine

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"latlng/collection"
	"latlng/internal/spatial/track"
	"latlng/internal/storage/record"
)

type counters struct {
	evalErrors, expiredObjects, staleReports, skippedEvents atomic.Uint64
	compactions, failedCompactions                          atomic.Uint64
	compacting                                              atomic.Bool
	lastCompaction                                          atomic.Int64 // how long it took
}

// Stats describes the database. Its counters begin at zero with the process.
type Stats struct {
	Collections, Objects, Points, Strings int
	ObjectBytes                           int
	Hooks, Channels, Subscriptions        int
	SnapshotBytes, LogBytes               int64
	History                               track.Stats

	EvalErrors     uint64 // fences that were skipped because they failed
	ExpiredObjects uint64
	StaleReports   uint64 // SETs whose AT was older than the stored one
	SkippedEvents  uint64 // subscriptions' jobs that the lane or the log had no room for

	Compacting                     bool
	Compactions, FailedCompactions uint64
	LastCompaction                 time.Duration
}

// Stats costs a step for each collection. It depends on the whole log.
func (r *Reader) Stats() Stats {
	e, registry := r.e, r.registry()
	s := Stats{
		Collections:       len(e.mu.byKey),
		Hooks:             registry.Count(record.Webhook),
		Channels:          registry.Count(record.Channel),
		Subscriptions:     registry.Count(record.Subscription),
		EvalErrors:        e.counters.evalErrors.Load(),
		ExpiredObjects:    e.counters.expiredObjects.Load(),
		StaleReports:      e.counters.staleReports.Load(),
		SkippedEvents:     e.counters.skippedEvents.Load(),
		Compacting:        e.counters.compacting.Load(),
		Compactions:       e.counters.compactions.Load(),
		FailedCompactions: e.counters.failedCompactions.Load(),
		LastCompaction:    time.Duration(e.counters.lastCompaction.Load()),
	}
	s.SnapshotBytes, s.LogBytes = e.log.Size()
	for _, c := range e.mu.byKey {
		s.add(c.View().Stats())
	}
	for _, h := range e.mu.histories {
		s.History.Add(h.Stats())
	}
	for _, d := range e.mu.deletions {
		s.add(d.deleted) // they count until all are gone
	}
	return s
}

func (s *Stats) add(c collection.Stats) {
	s.Objects += c.Objects
	s.Points += c.Points
	s.Strings += c.Strings
	s.ObjectBytes += c.Size
}

// Stats is Reader.Stats for a caller that holds no lock. A reply waits for Last before it shows them; a scrape does not.
func (e *Engine) Stats() Stats {
	r := e.Read()
	defer r.Close()
	return r.Stats()
}

type warning uint8

const (
	fenceFailed warning = iota
	eventSkipped
	timerWaits
	deleteWaits
)

var warningTexts = [...]string{
	fenceFailed:  "a fence failed and was skipped",
	eventSkipped: "a subscription's event was skipped",
	timerWaits:   "timers are waiting for room",
	deleteWaits:  "a large delete is waiting for room",
}

// warningInterval keeps a fault that recurs on every write from flooding the log. The counters miss none.
const warningInterval = 5 * time.Second

// warnings is guarded by the engine's exclusive lock.
type warnings struct {
	logger *slog.Logger
	next   [len(warningTexts)]int64
}

func (w *warnings) warn(now int64, kind warning, attrs ...slog.Attr) {
	if now < w.next[kind] {
		return
	}
	w.next[kind] = now + int64(warningInterval)
	// On its own goroutine, since a blocked standard error must not block the lock.
	go w.logger.LogAttrs(context.Background(), slog.LevelWarn, warningTexts[kind], attrs...)
}

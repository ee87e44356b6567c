package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"latlng/aof"
)

const (
	compactionCheck = time.Second
	// compactionRetry spaces out compactions that failed, or that a full disk asked for.
	compactionRetry = 30 * time.Second

	// jobCompression is about how many times smaller a job is in the log.
	jobCompression = 3
)

func (e *Engine) compactionLoop() {
	e.backlogPeak.Store(e.backlogBytes())
	for wait, before := compactionCheck, int64(0); ; {
		select {
		case <-e.closing.Done():
			return
		case <-e.log.Failed():
			return
		case <-time.After(wait):
		}
		wait = compactionCheck
		full, backlog := e.diskFull.Swap(false), e.backlogBytes()
		peak := max(e.backlogPeak.Load(), backlog)
		e.backlogPeak.Store(peak)
		// A compaction would copy jobs that are about to go, and slow them. Soon it will cost almost nothing.
		draining := backlog > 0 && backlog < before-before/100 && !full
		if before = backlog; !draining && e.needsCompaction(full, backlog, peak) && (e.Compact() != nil || full) {
			wait = compactionRetry
		}
	}
}

func (e *Engine) needsCompaction(diskFull bool, backlog, peak int64) bool {
	snapshot, log := e.log.Size()
	if e.config.CompactPercent == 0 || log == 0 {
		return false
	}
	outgrown := func(needed int64) bool { return snapshot+log-needed >= needed/100*int64(e.config.CompactPercent) }
	// A backlog that has drained leaves jobs in the snapshot as well as in the log, and adds almost
	// nothing to either, so the log alone would never call for a compaction.
	drained := backlog <= peak/8 && peak >= e.config.CompactMinBytes/16
	grown := log >= e.config.CompactMinBytes && outgrown(snapshot)
	if diskFull || !drained && !grown {
		return diskFull
	}
	// A log that grew because the data did, as in an import, has nothing to drop.
	needed := e.stateBytes() + backlog
	return outgrown(needed) && (grown || peak >= needed/4)
}

// backlogBytes estimates what the jobs that remain take in the log.
func (e *Engine) backlogBytes() (size int64) {
	stats := e.Outbox().Stats()
	for _, lane := range stats.Lanes {
		size += int64(stats.MeanJobBytes/jobCompression) * int64(lane.Pending+lane.Leased+lane.DeadLetter)
	}
	return size
}

// stateBytes estimates what the objects, their tracks and the fences would take in a snapshot.
func (e *Engine) stateBytes() (size int64) {
	const framing = 7 // of a record: its kind, its lengths and its absent parts
	e.mu.RLock()
	defer e.mu.RUnlock()
	for key, c := range e.mu.byKey {
		stats := c.View().Stats()
		size += int64(stats.Content) + int64(stats.Objects)*int64(len(key)+framing)
	}
	for key, h := range e.mu.histories {
		size += int64(h.Stats().Stored(len(key) + framing))
	}
	return size + int64(e.mu.hooks.StoredBytes())
}

// Compact replaces the log by a snapshot, beside writes, and returns when that is durable. With
// memory storage there is nothing to do. Do not call it while holding a Reader or a Tx.
func (e *Engine) Compact() error {
	e.compacting.Lock()
	defer e.compacting.Unlock()
	e.counters.compacting.Store(true)
	defer e.counters.compacting.Store(false)

	began := time.Now()
	switch err := e.compact(); {
	case errors.Is(err, aof.ErrNoHistory):
		return nil
	case errors.Is(err, context.Canceled):
		return aof.ErrClosed
	case err != nil:
		e.counters.failedCompactions.Add(1)
		e.config.Logger.Error("compaction failed; the log is kept as it was", "error", err)
		return fmt.Errorf("compact the log: %w", err)
	}
	took := time.Since(began)
	e.counters.compactions.Add(1)
	e.counters.lastCompaction.Store(int64(took))
	size, _ := e.log.Size()
	e.config.Logger.Info("compacted the log", "snapshot_bytes", size, "took", took.Round(time.Millisecond))
	if e.config.Compacted != nil {
		e.config.Compacted()
	}
	return nil
}

func (e *Engine) compact() error {
	compaction, err := e.log.Compact()
	if err != nil {
		return err
	}
	defer compaction.Abort()
	e.lockPrepared(e.mu.hooks.SettleZones)
	snap, backlog := e.freeze(compaction.Seal()), e.backlogBytes()
	e.mu.Unlock()
	defer snap.release()
	if err := snap.write(e.closing, compaction.Write); err != nil {
		return err
	}
	if err = compaction.Commit(); err == nil {
		e.backlogPeak.Store(backlog)
	}
	return err
}

// Backup writes the whole database as of now, unresolved jobs included, in the format of a
// snapshot. It fails with aof.ErrNoHistory, before writing anything, if storage is memory.
func (e *Engine) Backup(ctx context.Context, w io.Writer) error {
	e.lockPrepared(e.mu.hooks.SettleZones)
	history, err := e.log.History()
	if err != nil {
		e.mu.Unlock()
		return err
	}
	snap := e.freeze(history)
	e.mu.Unlock()
	defer history.Close()
	defer snap.release()

	// A backup carries jobs that a restore would deliver, so like a webhook it waits for the sync.
	if err := e.log.WaitSynced(history.Seq()); err != nil {
		return err
	}
	backup := aof.NewBackupWriter(w, history.Seq())
	if err := snap.write(ctx, backup.Write); err != nil {
		return err
	}
	return backup.Close()
}

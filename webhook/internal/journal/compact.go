package journal

import (
	"errors"
	"sync"

	"latlng/internal/storage/record"
	"latlng/webhook/internal/history"
)

const (
	// A compaction is due once the file has doubled, or most of a backlog has drained, and there is
	// this much to gain.
	minBytes = 1 << 20

	rowBytes = 128 << 10 // of a snapshot's records, before compression
)

var errBusy = errors.New("the file is being read")

// compaction is guarded by Journal.mu.
type compaction struct {
	running  sync.WaitGroup
	active   bool
	written  int64 // the bytes in the file
	baseline int64 // as many after the last compaction
	peak     int   // the most jobs since it began
}

// compactIfDue needs mu, and that nothing is unwritten.
func (j *Journal) compactIfDue(backlog int) {
	c := &j.compaction
	c.peak = max(c.peak, backlog)
	due := c.written >= minBytes && (c.written >= 2*c.baseline || backlog < c.peak/8)
	if !due || c.active || j.readers > 0 || j.closing.Err() != nil {
		return
	}
	v, replaced := j.pin(0, nil), c.written
	j.generation++
	c.active, c.peak = true, backlog
	c.running.Go(func() {
		err := j.writeSnapshot(v)
		_ = v.Close() // it cannot fail
		j.mu.Lock()
		defer j.mu.Unlock()
		if err == nil {
			err = j.replace(v.generation + 1)
		}
		if err == nil {
			c.written -= replaced
		} else if j.closing.Err() == nil {
			j.logger.Warn("the webhook queue's file was not compacted", "error", err)
		}
		c.active, c.baseline = false, c.written
	})
}

func (j *Journal) writeSnapshot(v *view) error {
	var batch record.Batch
	save := func() error {
		j.mu.Lock()
		defer j.mu.Unlock()
		defer batch.Truncate(0)
		return j.insert(v.generation+1, false, batch.Bytes())
	}
	err := history.Fold(v, true, func(r record.Record) error {
		if batch.Add(r); batch.Len() < rowBytes {
			return nil
		}
		return save()
	})
	if err != nil || batch.Len() == 0 {
		return err
	}
	return save()
}

// replace makes a generation's snapshot the base. mu must be held.
func (j *Journal) replace(generation int64) error {
	if j.readers > 0 {
		return errBusy
	}
	j.db.Exec("DELETE FROM batches WHERE generation < ?", generation)
	j.db.Exec("UPDATE base SET generation = ?", generation)
	if err := j.commit(); err != nil {
		return err
	}
	j.base = generation
	return nil
}

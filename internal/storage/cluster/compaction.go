package cluster

import (
	"errors"
	"fmt"

	"latlng/aof"
	"latlng/internal/storage/logfile"
)

var errNotSealed = errors.New("the compaction is not sealed, or has ended")

// A compaction is used by one goroutine at a time.
type compaction struct {
	member  *Member
	upload  *upload                 // nil once the stream may refer to it
	history *history                // from Seal
	writer  *logfile.SnapshotWriter // from Seal until the end
	ended   bool
}

// Compact implements [aof.Log], on a leader.
func (m *Member) Compact() (aof.Compaction, error) {
	m.mu.Lock()
	err := m.unwritable()
	if err == nil && m.compacting {
		err = errors.New("a compaction is already running")
	}
	m.compacting = m.compacting || err == nil
	m.mu.Unlock()
	if err != nil {
		return nil, err
	}
	c := &compaction{member: m}
	if c.upload, err = m.store.newUpload(m.ctx); err != nil {
		c.Abort()
		return nil, fmt.Errorf("prepare the snapshot: %w", err)
	}
	return c, nil
}

func (c *compaction) Seal() aof.History {
	m := c.member
	m.mu.Lock()
	defer m.mu.Unlock()
	c.history = m.pin()
	c.upload.Seq, c.upload.From = c.history.seq, m.tip
	c.writer = logfile.NewSnapshotWriter(c.upload, c.history.seq)
	return c.history
}

func (c *compaction) Write(batch []byte) error {
	if c.writer == nil {
		return errNotSealed
	}
	return c.writer.Write(batch)
}

func (c *compaction) Commit() error {
	if c.writer == nil {
		return errNotSealed
	}
	defer c.Abort()
	if err := c.writer.Close(); err != nil {
		return err
	}
	if err := c.upload.finish(); err != nil {
		return err
	}
	if err := c.member.Wait(c.history.seq); err != nil {
		return err
	}
	stored := c.upload.snapshot
	c.upload = nil
	return c.member.publishSnapshot(stored)
}

func (c *compaction) Abort() {
	if c.ended {
		return
	}
	c.ended, c.writer = true, nil
	if c.upload != nil {
		c.upload.discard()
	}
	if c.history != nil {
		_ = c.history.Close() // it cannot fail
	}
	c.member.mu.Lock()
	defer c.member.mu.Unlock()
	c.member.compacting = false
}

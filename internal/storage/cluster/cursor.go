package cluster

import (
	"encoding/json"
	"errors"
	"fmt"

	"latlng/internal/storage/logfile"
)

var (
	errTrimmed  = errors.New("the stream has been trimmed past this reader")
	errDiverged = errors.New("it does not follow the message before it, so JetStream has lost or replaced some")
)

// A cursor turns the stream's messages into batches. It does no I/O.
type cursor struct {
	mark
	seq      uint64   // the last batch visited, or that the first snapshot covers
	snapshot snapshot // the latest that it knows of

	parts uint32 // of a group whose end has yet to come
	group []byte
}

// newCursor starts where a snapshot ends. The zero snapshot is the empty database.
func newCursor(s snapshot) *cursor { return &cursor{mark: s.From, seq: s.Seq, snapshot: s} }

// advance takes the next message, and visits the batches that it completes. After an error the
// cursor is of no more use.
func (c *cursor) advance(d delivery, visit logfile.Visit) error {
	if err := c.take(d.message, visit); err != nil {
		return fmt.Errorf("message %d of the stream: %w", c.Position+1, err)
	}
	c.mark = c.after(d.encoded)
	return nil
}

func (c *cursor) take(m message, visit logfile.Visit) error {
	if m.previous != c.Checksum || m.base > c.seq || m.kind != kindFence && m.part != c.parts {
		return errDiverged
	}
	if m.kind == kindGroupPart {
		c.parts, c.group = c.parts+1, append(c.group, m.body...)
		return nil
	}
	group := c.group
	c.parts, c.group = 0, nil
	switch {
	case m.kind == kindFence:
		return nil
	case m.kind == kindSnapshot:
		return json.Unmarshal(m.body, &c.snapshot)
	case group == nil:
		group = m.body
	default:
		group = append(group, m.body...)
	}
	return eachBatch(group, m.base, func(seq uint64, batch []byte) error {
		if seq <= c.seq {
			return nil // a snapshot's cut may fall inside a group
		}
		c.seq = seq
		return visit(seq, batch)
	})
}

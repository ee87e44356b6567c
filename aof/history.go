package aof

import (
	"errors"
	"fmt"
	"slices"

	"latlng/internal/storage/logfile"
)

// history names the files up to a batch. While it is open they are not removed.
type history struct {
	log          *fileLog
	seq          uint64
	snapshotSize int64
	segments     []*segment
}

// errEnough ends the reading of a file that goes on past the history.
var errEnough = errors.New("past the end of the history")

func (l *fileLog) History() (History, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.stopped(); err != nil {
		return nil, err
	}
	return l.pin(), nil
}

// pin needs mu.
func (l *fileLog) pin() *history {
	h := &history{l, l.last.Load(), l.snapshotSize, slices.Clone(l.segments)}
	l.histories[h] = struct{}{}
	return h
}

func (h *history) Seq() uint64 { return h.seq }

func (h *history) Each(f func(batch []byte) error) error {
	if err := h.log.WaitSynced(h.seq); err != nil {
		return err
	}
	visit := func(seq uint64, batch []byte) error {
		if seq > h.seq {
			return errEnough
		}
		return f(batch)
	}
	if h.snapshotSize > 0 {
		if err := h.read(logfile.Snapshot, h.segments[0].number, h.snapshotSize, visit); err != nil {
			return err
		}
	}
	for _, s := range h.segments {
		if s.header.Base == h.seq {
			break // it holds nothing of ours, and may have no name yet
		}
		h.log.mu.Lock()
		size := s.written
		h.log.mu.Unlock()
		if err := h.read(logfile.Log, s.number, size, visit); err != nil && !errors.Is(err, errEnough) {
			return err
		}
	}
	return nil
}

// read visits a file whose frames are known to fill exactly size bytes.
func (h *history) read(kind logfile.Kind, number, size int64, visit logfile.Visit) error {
	path := h.log.dir.File(kind, number)
	f, err := h.log.opts.FS.Open(path)
	if err != nil {
		return fmt.Errorf("read the log: %w", err)
	}
	defer f.Close()
	r, err := logfile.NewReader(path, f, size)
	if err != nil {
		return err
	}
	if err = r.Read(visit); err == nil && r.End < size {
		return &logfile.DamageError{Path: path, Offset: r.End, Reason: "zeros have replaced its frames"}
	}
	return err
}

func (h *history) Close() error {
	h.log.mu.Lock()
	delete(h.log.histories, h)
	h.log.mu.Unlock()
	h.log.sweep()
	return nil
}

package cluster

import (
	"context"

	"latlng/aof"
)

// A history is a snapshot and the stream after it. While it is open, this leader trims neither.
type history struct {
	member   *Member
	snapshot snapshot
	seq      uint64
}

// History implements [aof.Log], on a leader.
func (m *Member) History() (aof.History, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.unwritable(); err != nil {
		return nil, err
	}
	return m.pin(), nil
}

// pin needs mu.
func (m *Member) pin() *history {
	h := &history{m, m.snapshot, m.last.Load()}
	m.histories[h] = struct{}{}
	return h
}

func (h *history) Seq() uint64 { return h.seq }

func (h *history) Each(f func(batch []byte) error) error {
	m := h.member
	if err := m.Wait(h.seq); err != nil {
		return err
	}
	visit := func(seq uint64, batch []byte) error {
		if seq > h.seq {
			return nil
		}
		return f(batch)
	}
	err := m.store.readSnapshot(m.ctx, h.snapshot, visit)
	for c := newCursor(h.snapshot); err == nil && c.seq < h.seq; {
		var found []delivery
		err = m.retryWithTimeout(m.ctx, func(ctx context.Context) (err error) {
			if found, _, err = m.store.fetch(ctx, c.Position); err == nil && len(found) == 0 {
				return errBehind
			}
			return err
		})
		for i := 0; i < len(found) && err == nil; i++ {
			err = c.advance(found[i], visit)
		}
	}
	return err
}

func (h *history) Close() error {
	m := h.member
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.histories, h)
	signal(m.wakeTrim)
	return nil
}

// oldestNeeded returns the earliest snapshot that a history reads, or else the latest.
func (m *Member) oldestNeeded() snapshot {
	m.mu.Lock()
	defer m.mu.Unlock()
	oldest := m.snapshot
	for h := range m.histories {
		if h.snapshot.From.Position < oldest.From.Position {
			oldest = h.snapshot
		}
	}
	return oldest
}

// trimLoop trims late enough that a follower which is still fit to serve reads is not cut off.
func (m *Member) trimLoop() {
	var trimmed snapshot
	for {
		select {
		case <-m.wakeTrim:
		case <-m.ctx.Done():
			return
		}
		behind := m.oldestNeeded()
		if behind == trimmed || !sleep(m.ctx, m.config.MaxLag) {
			continue
		}
		if m.store.trim(m.ctx, behind) == nil {
			trimmed = behind
		} else {
			signal(m.wakeTrim)
		}
	}
}

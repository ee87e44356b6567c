package aof

import "sync/atomic"

// NewMemory returns a log that numbers batches and keeps none of them. Its waits
// return at once, and History and Compact fail with [ErrNoHistory].
func NewMemory() Log { return &memoryLog{} }

type memoryLog struct {
	last   atomic.Uint64
	closed atomic.Bool
	final  atomic.Uint64 // the last batch before Close; set before closed
}

func (m *memoryLog) Reserve(int, bool) error {
	if m.closed.Load() {
		return ErrClosed
	}
	return nil
}

func (m *memoryLog) Wait(seq uint64) error {
	if m.closed.Load() && seq > m.final.Load() {
		return ErrClosed
	}
	return nil
}

func (m *memoryLog) Close() error {
	if !m.closed.Load() {
		m.final.Store(m.last.Load())
		m.closed.Store(true)
	}
	return nil
}

func (m *memoryLog) Append([]byte) uint64         { return m.last.Add(1) }
func (m *memoryLog) Last() uint64                 { return m.last.Load() }
func (m *memoryLog) WaitSynced(seq uint64) error  { return m.Wait(seq) }
func (m *memoryLog) History() (History, error)    { return nil, ErrNoHistory }
func (m *memoryLog) Compact() (Compaction, error) { return nil, ErrNoHistory }
func (m *memoryLog) Size() (snapshot, log int64)  { return 0, 0 }
func (m *memoryLog) Failed() <-chan struct{}      { return nil }
func (m *memoryLog) Err() error                   { return nil }

package aof

import (
	"cmp"
	"log/slog"
	"time"

	"latlng/internal/storage/vfs"
)

// SyncPolicy says what [Log.Wait] waits for.
type SyncPolicy uint8

const (
	// SyncAlways waits for the sync.
	SyncAlways SyncPolicy = iota
	// SyncEverySecond waits for the write, and the sync follows within a second.
	SyncEverySecond
)

// Options configure a log on files. Only Dir is required.
type Options struct {
	Dir    string
	Sync   SyncPolicy
	Logger *slog.Logger
	// OnSync is told how long each sync of the log took.
	OnSync func(time.Duration)

	// FS stands in for the operating system, in tests.
	FS vfs.FS
	// Headroom is the reserved space that ordinary batches may not use: half
	// for urgent batches and half for a compaction. The default is 1 MiB.
	Headroom int64
	// ReserveStep is how much is reserved at a time. The log stays one to two
	// steps ahead of the headroom. The default is 1 MiB.
	ReserveStep int64
	// WriteDelay is how long a batch that nobody waits for stays in memory.
	// The default is 2 ms.
	WriteDelay time.Duration
	// SyncDelay is the longest that such a batch waits for its sync to begin.
	// The default is 800 ms, which leaves the sync time to end within a second.
	SyncDelay time.Duration
}

func (o Options) withDefaults() Options {
	o.Logger = cmp.Or(o.Logger, slog.Default())
	o.Headroom = cmp.Or(o.Headroom, 1<<20)
	o.ReserveStep = cmp.Or(o.ReserveStep, 1<<20)
	o.WriteDelay = cmp.Or(o.WriteDelay, 2*time.Millisecond)
	o.SyncDelay = cmp.Or(o.SyncDelay, 800*time.Millisecond)
	if o.FS == nil {
		o.FS = vfs.OS{}
	}
	if o.OnSync == nil {
		o.OnSync = func(time.Duration) {}
	}
	return o
}

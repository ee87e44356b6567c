package aof

import (
	"io"

	"latlng/internal/storage/logfile"
)

// A BackupWriter streams a snapshot that `latlng restore` can install.
type BackupWriter struct{ w *logfile.SnapshotWriter }

// NewBackupWriter starts a backup of the state after batch seq.
func NewBackupWriter(w io.Writer, seq uint64) *BackupWriter {
	return &BackupWriter{logfile.NewSnapshotWriter(w, seq)}
}

// Write adds a batch.
func (b *BackupWriter) Write(batch []byte) error { return b.w.Write(batch) }

// Close ends the backup and leaves the destination open. Call it only once every
// batch is in: a backup that was not closed is refused as incomplete.
func (b *BackupWriter) Close() error { return b.w.Close() }

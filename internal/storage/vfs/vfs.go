// Package vfs is the log's view of a file system: the few operations that it
// needs, with the promises that it relies on. [OS] is the real one, and package
// crashfs has one that tests can fail and crash.
//
// Nothing is durable until it is synced. A file's contents and size are synced
// by [File.Sync]; its name, once created, renamed or removed, by [FS.SyncDir].
// A power cut keeps any part of the rest, in any order, but never damages bytes
// that were not being written and never splits a rename.
package vfs

import (
	"errors"
	"io"
)

var (
	// ErrFull is wrapped by the error of an operation that found no room on
	// the disk or in the user's quota. A write may have been done in part.
	ErrFull = errors.New("the disk is full")

	// ErrLocked means that someone else holds the lock.
	ErrLocked = errors.New("in use by another process")
)

// FS is a file system. It is safe for concurrent use. A file must not be
// renamed or removed while it is open, since Windows refuses that.
type FS interface {
	// MkdirAll durably makes a directory and its parents, for the owner only.
	MkdirAll(dir string) error
	// List returns the names in a directory, sorted.
	List(dir string) ([]string, error)
	// SyncDir makes the names in a directory durable.
	SyncDir(dir string) error
	// Free returns the bytes that the disk under a directory can still take.
	Free(dir string) (int64, error)
	// Lock takes an exclusive lock, which lasts until it is closed or the
	// process ends. It fails with ErrLocked rather than wait.
	Lock(path string) (io.Closer, error)

	// Create makes an empty file for the owner only, or empties an existing one.
	Create(path string) (File, error)
	// Open opens a file for reading.
	Open(path string) (File, error)
	// Edit opens an existing file for reading and writing.
	Edit(path string) (File, error)
	// Rename moves a file within its directory, replacing any of the new name.
	Rename(from, to string) error
	// Remove deletes a file.
	Remove(path string) error
}

// File is an open file. It is safe for concurrent use.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Size() (int64, error)
	Truncate(size int64) error
	// Sync makes durable the writes that ended before it began. If it fails,
	// they may be lost for good, though reads still show them and a later Sync
	// succeeds.
	Sync() error
}

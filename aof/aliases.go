package aof

import "latlng/internal/storage/vfs"

// This package's signatures name these internal types. The aliases let a program outside the
// module name them too.
type (
	// An FS is the file system that holds a log.
	FS = vfs.FS

	// A File is an open file of an FS.
	File = vfs.File
)

package vfs

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// ReplaceFile durably puts a new file at path, with the permissions perm less the umask. If write
// fails or the machine stops, path has either all of its old contents or all of the new.
//
// Write is given a temporary file in the same directory, and must leave it open. Whatever was at path
// is replaced, even a link or a device; [WriteOutput] is for a path that may be one.
func ReplaceFile(path string, perm os.FileMode, write func(*os.File) error) error {
	file, err := os.OpenFile(path+"."+rand.Text()[:8]+".partial", os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return fmt.Errorf("create %s: %w", path, errors.Unwrap(err))
	}
	defer os.Remove(file.Name())
	if err := errors.Join(write(file), file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	return syncDir(filepath.Dir(path))
}

// WriteOutput is [ReplaceFile] for a path that a user named as a command's output. A link stays a
// link, an existing file's permissions carry over, and a pipe or a device is written directly.
func WriteOutput(path string, write func(*os.File) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	perm := os.FileMode(0o666)
	if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
		perm = info.Mode().Perm()
	} else if err == nil {
		// A pipe, a device or a link to nothing has no contents to keep.
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, perm)
		if err != nil {
			return err
		}
		return errors.Join(write(file), file.Close())
	}
	return ReplaceFile(path, perm, write)
}

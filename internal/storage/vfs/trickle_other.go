//go:build !linux

package vfs

import "os"

// Trickle does nothing: only Linux can write back a part of a file.
func Trickle(*os.File) (stop func()) { return func() {} }

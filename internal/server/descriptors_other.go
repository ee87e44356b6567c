//go:build !unix

package server

import "math"

// openFileLimit is no limit, on a system that does not count sockets against one.
func openFileLimit() int { return math.MaxInt32 }

//go:build unix

package http

import "syscall"

// readable reports whether a read would return at once. Go's sockets do not block.
func readable(fd uintptr) bool {
	var b [1]byte
	_, _, err := syscall.Recvfrom(int(fd), b[:], syscall.MSG_PEEK)
	return err != syscall.EAGAIN
}

package http

import (
	"syscall"
	"unsafe"
)

const fionread = 0x4004667f

// readable reports whether bytes are waiting. It does not see that the peer has closed, which the
// request then finds out.
func readable(fd uintptr) bool {
	var waiting, size uint32
	err := syscall.WSAIoctl(syscall.Handle(fd), fionread, nil, 0, (*byte)(unsafe.Pointer(&waiting)), 4, &size, nil, 0)
	return err == nil && waiting > 0
}

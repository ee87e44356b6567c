//go:build unix

package destination

import "syscall"

// shortages are the errors of a process that is out of descriptors, ports or socket buffers.
var shortages = []syscall.Errno{syscall.EMFILE, syscall.ENFILE, syscall.EADDRNOTAVAIL, syscall.EADDRINUSE, syscall.ENOBUFS, syscall.ENOMEM}

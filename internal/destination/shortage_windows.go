package destination

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// shortages are the errors of a process that is out of descriptors, ports or socket buffers.
var shortages = []syscall.Errno{syscall.EMFILE, windows.WSAEMFILE, windows.WSAEADDRINUSE, windows.WSAENOBUFS}

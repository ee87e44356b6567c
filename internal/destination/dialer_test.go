//go:build unix

package destination

import (
	"context"
	"net"
	"os"
	"syscall"
	"testing"
)

func TestShortages(t *testing.T) {
	failed := func(errno syscall.Errno) error {
		return &net.OpError{Op: "dial", Addr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 1}, Err: os.NewSyscallError("connect", errno)}
	}
	for err, want := range map[error]Fault{
		failed(syscall.EMFILE):                             Shortage,
		failed(syscall.ENFILE):                             Shortage,
		failed(syscall.EADDRNOTAVAIL):                      Shortage,
		failed(syscall.ECONNREFUSED):                       Unreachable,
		&net.DNSError{Err: failed(syscall.EMFILE).Error()}: Shortage,
		&net.DNSError{Err: "no such host"}:                 Unreachable,
	} {
		closed := false
		d := Dialer{CloseIdle: func() { closed = true }, Config: &Config{Dial: func(context.Context, string, string) (net.Conn, error) { return nil, err }}}
		_, got := d.DialContext(t.Context(), "tcp", "receiver.test:1")
		if fault := Failure(Unreachable, got).Fault; fault != want || closed != (want == Shortage) {
			t.Errorf("%v: fault %d, and idle connections closed: %t", err, fault, closed)
		}
	}
}

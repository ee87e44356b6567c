//go:build unix

package resp

import (
	"errors"
	"io"
	"net"
	"syscall"
)

// A rawSocket reads and writes a TCP connection without blocking, which lets a
// connection give up its buffer before it waits, and write from the goroutine
// that reads. Its callbacks are bound once, so that a call allocates nothing.
type rawSocket struct {
	conn syscall.RawConn

	onReadable func(fd uintptr) bool
	in         **inbox
	readErr    error

	onWritable func(fd uintptr) bool
	unsent     []byte
}

// newRawSocket returns nil for anything but plain TCP.
func newRawSocket(conn net.Conn) *rawSocket {
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return nil
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return nil
	}
	s := &rawSocket{conn: raw}
	s.onReadable, s.onWritable = s.readOnce, s.writeOnce
	return s
}

// read waits for input and adds it to *in, which is nil while it would be empty.
func (s *rawSocket) read(in **inbox) error {
	s.in = in
	if err := s.conn.Read(s.onReadable); err != nil {
		return err
	}
	return s.readErr
}

func (s *rawSocket) readOnce(fd uintptr) (done bool) {
	if *s.in == nil {
		*s.in = inboxes.Get().(*inbox)
	}
	in := *s.in
	n, err := syscall.Read(int(fd), in.room())
	switch {
	case err == nil && n == 0:
		s.readErr = io.EOF
	case err == nil:
		in.received(n)
	case errors.Is(err, syscall.EAGAIN):
		if in.empty() {
			inboxes.Put(in)
			*s.in = nil
		}
		return false
	case !errors.Is(err, syscall.EINTR):
		s.readErr = err
	}
	return true
}

// offer writes as much of data as the socket takes at once, and returns the
// rest. After an error that is all of it, and a blocking write will say why.
func (s *rawSocket) offer(data []byte) (rest []byte) {
	s.unsent = data
	_ = s.conn.Write(s.onWritable)
	rest, s.unsent = s.unsent, nil
	return rest
}

func (s *rawSocket) writeOnce(fd uintptr) (done bool) {
	if n, err := syscall.Write(int(fd), s.unsent); err == nil {
		s.unsent = s.unsent[n:]
	}
	return true
}

package http

import (
	"net"
	"os"
	"syscall"
)

// A socket is a connection that can be read without waiting, even from beneath TLS.
type socket struct {
	net.Conn
	// polling makes Read fail at once if nothing has arrived. The error is a deadline's, after which
	// a TLS stream can still be used.
	polling bool

	raw     syscall.RawConn // nil if the connection is not the kernel's, and so has no buffer
	peek    func(fd uintptr)
	arrived bool // peek's answer
}

func newSocket(c net.Conn) *socket {
	s := &socket{Conn: c}
	if kernel, ok := c.(syscall.Conn); ok {
		s.raw, _ = kernel.SyscallConn()
		s.peek = func(fd uintptr) { s.arrived = readable(fd) }
	}
	return s
}

func (s *socket) Read(b []byte) (int, error) {
	if s.polling && (s.raw == nil || s.raw.Control(s.peek) == nil && !s.arrived) {
		return 0, os.ErrDeadlineExceeded
	}
	return s.Conn.Read(b)
}

// records follows the framing of the TLS records that are read through it. crypto/tls says nothing
// of a record that has arrived only in part.
type records struct {
	net.Conn
	header int // bytes read of the five that begin a record; the last two are its length
	length int
	body   int // bytes of the record that are yet to come
}

func (r *records) Read(b []byte) (int, error) {
	n, err := r.Conn.Read(b)
	for rest := b[:n]; len(rest) > 0; {
		if skip := min(r.body, len(rest)); skip > 0 {
			r.body, rest = r.body-skip, rest[skip:]
			continue
		}
		r.length, rest = (r.length<<8|int(rest[0]))&0xffff, rest[1:]
		if r.header++; r.header == 5 {
			r.header, r.body = 0, r.length
		}
	}
	return n, err
}

func (r *records) partial() bool { return r.header > 0 || r.body > 0 }

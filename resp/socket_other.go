//go:build !unix

package resp

import "net"

// Without non-blocking calls, every connection is served as a TLS one is.
type rawSocket struct{}

func newRawSocket(net.Conn) *rawSocket { return nil }

func (*rawSocket) read(**inbox) error { panic("unreachable") }

func (*rawSocket) offer([]byte) []byte { panic("unreachable") }

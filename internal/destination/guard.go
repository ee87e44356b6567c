package destination

import (
	"bufio"
	"errors"
	"io"
	"net"
	"slices"
)

// MaxLine is the longest line that a FrameReader can get from ReadSlice.
const MaxLine = 64 << 10

// ErrMalformed is what a FrameReader's refusals wrap.
var ErrMalformed = errors.New("the broker's reply is malformed")

// A FrameReader appends one whole frame of a protocol to dst, or refuses it.
type FrameReader func(dst []byte, in *bufio.Reader) ([]byte, error)

// Guard returns a socket that yields the given bytes, and then only the frames that read accepts. A
// refusal breaks the link. It is for a client library that trusts its peer: the URL may be anyone's,
// and a panic in the library's own goroutine would end the process.
func (l *Link) Guard(socket net.Conn, first []byte, read FrameReader) net.Conn {
	return &guarded{Conn: socket, link: l, in: bufio.NewReaderSize(socket, MaxLine), read: read, unread: first}
}

type guarded struct {
	net.Conn
	link          *Link
	in            *bufio.Reader
	read          FrameReader
	frame, unread []byte
	err           error
}

func (g *guarded) Read(p []byte) (int, error) {
	if len(g.unread) == 0 && g.err == nil {
		if g.frame, g.err = g.read(g.frame[:0], g.in); errors.Is(g.err, ErrMalformed) {
			g.link.Fail(g.err)
		}
		g.unread = g.frame
	}
	if g.err != nil {
		return 0, g.err
	}
	n := copy(p, g.unread)
	g.unread = g.unread[n:]
	return n, nil
}

// AppendFull appends the next n bytes.
func AppendFull(dst []byte, in io.Reader, n int) ([]byte, error) {
	dst = slices.Grow(dst, n)[:len(dst)+n]
	_, err := io.ReadFull(in, dst[len(dst)-n:])
	return dst, err
}

package resp

import "sync"

const (
	// Large enough that a deep pipeline arrives in one read, and shares a sync.
	readSize = 64 << 10
	// A TLS read returns one record at most, and holds its buffer while idle.
	recordSize = 16 << 10
	// Bounds what a buffer of tiny requests is parsed into at a time.
	maxRequests = 1024
)

// An inbox holds what a connection has read and not yet run.
type inbox struct {
	data     []byte // data[start:] is unparsed
	start    int
	usual    int // the capacity of data, but for a large request
	framer   framer
	words    [][]byte // the backing of requests
	requests []Request
}

var inboxes = sync.Pool{New: func() any { return newInbox(readSize) }}

func newInbox(size int) *inbox { return &inbox{data: make([]byte, 0, size), usual: size} }

func (in *inbox) empty() bool { return in.start == len(in.data) }

// filled reports whether the last read took all the room that it was given.
func (in *inbox) filled() bool { return len(in.data) == cap(in.data) }

// room returns space to read into, and invalidates the last requests. The
// buffer grows with what has arrived, never by what a header announces.
func (in *inbox) room() []byte {
	rest := in.data[in.start:]
	switch {
	case len(rest) == cap(in.data):
		in.data = append(make([]byte, 0, 2*len(rest)), rest...)
	case in.start == 0:
	default:
		in.data = append(in.data[:0], rest...)
	}
	in.start = 0
	return in.data[len(in.data):cap(in.data)]
}

// trim gives up the buffer of a large request that has run, and invalidates the last requests.
func (in *inbox) trim() {
	if rest := in.data[in.start:]; cap(in.data) > in.usual && len(rest) < in.usual {
		// The request's words would keep its buffer alive.
		in.data, in.start, in.words, in.requests = append(make([]byte, 0, in.usual), rest...), 0, nil, nil
	}
}

func (in *inbox) received(n int) { in.data = in.data[:len(in.data)+n] }

// parse returns the next whole requests. It reports an error only when none
// comes before it, because one of those may authenticate and raise the limits.
func (in *inbox) parse(limits requestLimits) ([]Request, error) {
	in.words, in.requests = in.words[:0], in.requests[:0]
	for len(in.requests) < maxRequests {
		words, size, err := in.framer.next(in.data[in.start:], in.words, limits)
		if err != nil && len(in.requests) == 0 {
			return nil, err
		}
		if err != nil || size == 0 {
			break
		}
		if len(words) > len(in.words) {
			in.requests = append(in.requests, words[len(in.words):len(words):len(words)])
		}
		in.words = words
		in.start += size
	}
	return in.requests, nil
}

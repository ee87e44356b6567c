package resp

import (
	"bytes"
	"errors"
	"fmt"
)

// A Request is a command's name and arguments. It has at least one word.
type Request = [][]byte

const (
	maxInline = 64 << 10

	// Enough for HELLO with a name and a password, and little enough that a
	// stranger cannot make the server hold memory.
	strangerRequestBytes = 16 << 10
	strangerArguments    = 16

	// A type byte, the digits of any length within the limits, and CRLF.
	maxHeader = 1 + 18 + 2
)

var (
	errArrayLength = errors.New("invalid multibulk length")
	errBulkLength  = errors.New("invalid bulk length")
	errHTTP        = errors.New("HTTP on the RESP port")
)

type requestLimits struct {
	bytes, arguments, inline int
	unauthenticated          bool // lowered until the client authenticates
	native                   bool // only Tile38's native framing is allowed
}

// line bounds an inline request.
func (l requestLimits) line() int { return min(l.inline, l.bytes) }

func (l requestLimits) exceeded(what string, limit int) error {
	if l.unauthenticated {
		return fmt.Errorf("authentication required for a request of more than %d %s", limit, what)
	}
	return fmt.Errorf("the request has more than the limit of %d %s", limit, what)
}

// A framer splits requests into words, within the limits. redcon's parser cannot, since it trusts lengths
// and starts afresh on every call. This resumes where it stopped, so no byte is checked more than twice.
type framer struct {
	checked int // bytes of the current request that need no second look
	missing int // arguments that follow them; 0 until an array's header is read
}

// next appends the words of the request at the start of data, and returns its
// size, which is 0 if it is incomplete. The next call must then be given the
// same bytes and more. After an error it may be tried again with other limits.
func (f *framer) next(data []byte, words [][]byte, limits requestLimits) (_ [][]byte, size int, err error) {
	if len(data) == 0 {
		return words, 0, nil
	}
	if limits.native {
		return nativeRequest(data, words, limits)
	}
	if data[0] != '*' {
		return f.inline(data, words, limits)
	}
	resumed := f.checked > 0
	all, size, err := f.array(data, words, limits)
	if size == 0 {
		return words, 0, err
	}
	if *f = (framer{}); resumed { // it is whole now, so one more pass gets its words
		return f.next(data, words, limits)
	}
	return all, size, nil
}

// array checks on from where it stopped. Only a pass from the start appends the words: any others
// would be of no use, and would keep alive a buffer that has since been outgrown.
func (f *framer) array(data []byte, words [][]byte, limits requestLimits) (_ [][]byte, size int, err error) {
	fromStart := f.checked == 0
	if fromStart {
		n, width, ok := header(data)
		switch {
		case !ok:
			return nil, 0, errArrayLength
		case width == 0:
			return nil, 0, nil
		case n > int64(limits.arguments):
			return nil, 0, limits.exceeded("arguments", limits.arguments)
		}
		f.checked, f.missing = width, int(n)
	}
	for ; f.missing > 0; f.missing-- {
		rest := data[f.checked:]
		if len(rest) > 0 && rest[0] != '$' {
			return nil, 0, fmt.Errorf("expected '$', got %q", rest[0])
		}
		n, width, ok := header(rest)
		switch {
		case !ok:
			return nil, 0, errBulkLength
		case width == 0:
			return nil, 0, nil
		case n > int64(limits.bytes-f.checked-width-2):
			return nil, 0, limits.exceeded("bytes", limits.bytes)
		}
		end := width + int(n) + 2
		if len(rest) < end {
			return nil, 0, nil
		}
		if rest[end-2] != '\r' || rest[end-1] != '\n' {
			return nil, 0, errBulkLength
		}
		if f.checked += end; fromStart {
			words = append(words, rest[width:end-2:end-2])
		}
	}
	return words, f.checked, nil
}

// header reads a type byte, a length and CRLF. Its width is 0 if more is needed.
func header(data []byte) (n int64, width int, ok bool) {
	for i := 1; i < len(data); i++ {
		switch c := data[i]; {
		case '0' <= c && c <= '9' && i < maxHeader-2:
			n = n*10 + int64(c-'0')
		case c != '\r' || i == 1:
			return 0, 0, false
		case i+1 == len(data):
			return 0, 0, true
		default:
			return n, i + 2, data[i+1] == '\n'
		}
	}
	return 0, 0, true
}

func (f *framer) inline(data []byte, words [][]byte, limits requestLimits) (_ [][]byte, size int, err error) {
	limit := limits.line()
	window := data[:min(len(data), limit)]
	i := bytes.IndexByte(window[f.checked:], '\n')
	if i < 0 {
		if len(window) == limit {
			return words, 0, limits.exceeded("bytes on a line", limit)
		}
		f.checked = len(window)
		return words, 0, nil
	}
	size = f.checked + i + 1
	line := bytes.TrimSuffix(data[:size-1], []byte("\r"))
	if isHTTP(line) {
		return words, 0, errHTTP
	}
	all, err := splitInline(words, line)
	if err == nil && len(all)-len(words) > limits.arguments {
		err = limits.exceeded("arguments", limits.arguments)
	}
	if err != nil {
		return words, 0, err
	}
	*f = framer{}
	return all, size, nil
}

package migrate

import (
	"bytes"
	"errors"
)

const (
	maxLength = 1 << 30 // of a string or an array
	maxLine   = 64 << 10
	maxDepth  = 8
)

var errMalformed = errors.New("malformed RESP")

// A framer finds where a RESP2 value ends, so that redcon, which trusts lengths and depths, is given
// only whole and sound ones. It resumes where it stopped, so a value costs the same however it is split.
type framer struct {
	commands bool // accept only an array of one or more bulk strings

	checked int
	depth   int
	missing [maxDepth]int // the elements that each open array still lacks
}

// next returns the size of the value at the start of data. If that is incomplete it returns 0, and
// must next be given the same bytes and more.
func (f *framer) next(data []byte) (int, error) {
	for {
		size, children, err := f.element(data[f.checked:])
		if size == 0 {
			return 0, err
		}
		f.checked += size
		if children > 0 {
			if f.depth == maxDepth {
				return 0, errMalformed
			}
			f.missing[f.depth] = children
			f.depth++
			continue
		}
		for ; f.depth > 0; f.depth-- {
			if f.missing[f.depth-1]--; f.missing[f.depth-1] > 0 {
				break
			}
		}
		if f.depth == 0 {
			size, f.checked = f.checked, 0
			return size, nil
		}
	}
}

// element measures a scalar, or the header of an array.
func (f *framer) element(data []byte) (size, children int, err error) {
	if len(data) == 0 {
		return 0, 0, nil
	}
	kind := data[0]
	if !f.allows(kind) {
		return 0, 0, errMalformed
	}
	size = bytes.IndexByte(data[:min(len(data), maxLine)], '\n') + 1
	switch {
	case size == 0 && len(data) < maxLine:
		return 0, 0, nil
	case size == 0 || data[size-2] != '\r':
		return 0, 0, errMalformed
	case kind == '+' || kind == '-':
		return size, 0, nil
	}
	n, ok := integer(data[1 : size-2])
	switch {
	case ok && (kind == ':' || n == -1 && !f.commands):
		return size, 0, nil
	case !ok || n < 0 || n > maxLength || f.commands && kind == '*' && n == 0:
		return 0, 0, errMalformed
	case kind == '*':
		return size, int(n), nil
	}
	switch size += int(n) + 2; {
	case len(data) < size:
		return 0, 0, nil
	case string(data[size-2:size]) != "\r\n":
		return 0, 0, errMalformed
	}
	return size, 0, nil
}

func (f *framer) allows(kind byte) bool {
	switch kind {
	case '*':
		return !f.commands || f.depth == 0
	case '$':
		return !f.commands || f.depth == 1
	case '+', '-', ':':
		return !f.commands
	}
	return false
}

// integer reads decimal digits, with an optional minus. Past 18 of them the value is only known to be large.
func integer(text []byte) (n int64, ok bool) {
	digits, negative := bytes.CutPrefix(text, []byte("-"))
	for _, c := range digits {
		if c < '0' || c > '9' {
			return 0, false
		}
		n = min(n, 1e17)*10 + int64(c-'0')
	}
	if negative {
		return -n, n != 0
	}
	return n, len(digits) > 0
}

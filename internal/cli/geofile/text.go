package geofile

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// headSize is how much text is examined for the format and a CSV header.
	headSize = 256 << 10
	// maxRowSize stops an unclosed quote from reading a whole file into memory.
	// It is the server's default limit on a request.
	maxRowSize = 128 << 20
)

// text is a file as UTF-8, with its lines counted.
type text struct {
	source *bufio.Reader
	head   []byte // how the text begins
	fault  error  // what ended the text early, once the head or Read has met it

	offset   int64   // bytes read
	rowStart int64   // offset when the last row was finished
	passed   int     // line ends that are no longer in ends
	ends     []int64 // offsets of the line ends read since the last lineAt
	oldMac   bool    // lines end in CR alone
}

func newText(r io.Reader, encodingName string) (*text, error) {
	named, err := htmlindex.Get(cmp.Or(encodingName, "utf-8"))
	if err != nil {
		return nil, fmt.Errorf("--encoding %q is unknown: try windows-1252, utf-16le or shift_jis", encodingName)
	}
	if named == unicode.UTF8 {
		named = encoding.Nop // its decoder would replace what the validator must see
	}
	raw := bufio.NewReader(r)
	if err := refuseBinary(raw); err != nil {
		return nil, err
	}
	decoded := transform.NewReader(raw, transform.Chain(unicode.BOMOverride(named.NewDecoder()), encoding.UTF8Validator))
	t := &text{source: bufio.NewReaderSize(decoded, headSize)}
	head, err := t.source.Peek(headSize)
	t.head = bytes.Clone(head)
	t.oldMac = bytes.IndexByte(head, '\n') < 0 && bytes.IndexByte(head, '\r') >= 0
	t.mendLineEnds(t.head)
	if err != nil && !errors.Is(err, io.EOF) {
		t.fault = readFault(1+bytes.Count(t.head, []byte("\n")), err)
	}
	return t, nil
}

func (t *text) mendLineEnds(p []byte) {
	for i := 0; t.oldMac && i < len(p); i++ {
		if p[i] == '\r' {
			p[i] = '\n'
		}
	}
}

func (t *text) Read(p []byte) (int, error) {
	if t.offset-t.rowStart > maxRowSize {
		t.fault = fmt.Errorf("line %d: a row near here is longer than %d MiB; is a quote or a bracket left open?", t.passed+1, maxRowSize>>20)
		return 0, t.fault
	}
	n, err := t.source.Read(p)
	t.mendLineEnds(p[:n])
	for i, c := range p[:n] {
		if c == '\n' {
			t.ends = append(t.ends, t.offset+int64(i))
		}
	}
	t.offset += int64(n)
	if err != nil && !errors.Is(err, io.EOF) {
		t.fault = readFault(t.passed+len(t.ends)+1, err)
		return n, t.fault
	}
	return n, err
}

func readFault(line int, err error) error {
	if errors.Is(err, encoding.ErrInvalidUTF8) {
		return fmt.Errorf("line %d: the text is not UTF-8; name its encoding, as in --encoding windows-1252", line)
	}
	return fmt.Errorf("line %d: %w", line, err)
}

// lineAt returns the line of an offset, which must not be below an earlier one.
// A reader calls it for each row, so that nothing is kept of the text before.
func (t *text) lineAt(offset int64) int {
	for len(t.ends) > 0 && t.ends[0] < offset {
		t.ends = t.ends[1:]
		t.passed++
	}
	t.rowStart = t.offset
	return t.passed + 1
}

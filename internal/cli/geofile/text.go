package geofile

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"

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
	source io.Reader
	head   []byte // how the text begins
	fault  error  // what ended the text early, once the head or Read has met it

	declared string // the encoding that was taken from the XML declaration, if any

	offset   int64   // bytes read
	rowStart int64   // offset when the last row was finished
	passed   int     // line ends that are no longer in ends
	ends     []int64 // offsets of the line ends read since the last lineAt
	oldMac   bool    // lines end in CR alone

	blankNULs bool // Read turns them to spaces, since JSON and XML have none but as padding
}

// declaration captures the encoding that XML declares.
var declaration = regexp.MustCompile(`^\s*<\?xml[^>]*\sencoding\s*=\s*["']([^"']+)`)

// declaredEncoding returns the name of the one that the file declares, or "" for Unicode's, which a byte-order mark tells apart.
func declaredEncoding(head []byte) string {
	m := declaration.FindSubmatch(head)
	if m == nil || bytes.HasPrefix(bytes.ToLower(m[1]), []byte("utf")) {
		return ""
	}
	return string(m[1])
}

func lookUpEncoding(name string) (encoding.Encoding, error) {
	named, err := htmlindex.Get(name)
	if err != nil {
		return nil, fmt.Errorf("the encoding %.40q is unknown: give another with --encoding, such as windows-1252, utf-16le or shift_jis", name)
	}
	return named, nil
}

func newText(r io.Reader, encodingName string) (*text, error) {
	t, raw := new(text), bufio.NewReaderSize(r, headSize)
	if encodingName == "" {
		head, err := raw.Peek(headSize)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		t.declared = declaredEncoding(head)
	}
	named, err := lookUpEncoding(cmp.Or(encodingName, t.declared, "utf-8"))
	if err != nil {
		return nil, err
	}
	if named == unicode.UTF8 {
		named = encoding.Nop // its decoder would replace what the validator must see
	}
	decoded := transform.NewReader(raw, transform.Chain(unicode.BOMOverride(named.NewDecoder()), encoding.UTF8Validator))
	source := bufio.NewReaderSize(decoded, headSize)
	head, err := source.Peek(headSize)
	t.source, t.head = source, bytes.Clone(head)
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
		} else if c == 0 && t.blankNULs {
			p[i] = ' '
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
		return AtLine(line, errors.New("the text is not UTF-8; name its encoding, as in --encoding windows-1252"))
	}
	return AtLine(line, err)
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

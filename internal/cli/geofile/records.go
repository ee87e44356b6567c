package geofile

import (
	"bufio"
	"errors"
	"io"
	"strings"
	"unicode"
)

// errQuote spoils one record. The next can still be read.
var errQuote = errors.New("a quoted cell does not end properly (a quote inside one must be doubled)")

// records splits CSV into trimmed cells. Unlike encoding/csv it takes padding
// around a quoted cell, and a quote in an unquoted one, such as 5" pipe,
// while it still refuses a quoted cell that is never closed.
type records struct {
	source    *bufio.Reader
	delimiter rune
	cells     []string
	lines     int   // read so far
	offset    int64 // bytes read so far
}

func newRecords(source io.Reader, delimiter rune) *records {
	return &records{source: bufio.NewReader(source), delimiter: delimiter}
}

func (r *records) readLine() (string, error) {
	line, err := r.source.ReadString('\n')
	if err != nil && (!errors.Is(err, io.EOF) || line == "") {
		return "", err
	}
	r.lines, r.offset = r.lines+1, r.offset+int64(len(line))
	return strings.TrimRight(line, "\r\n"), nil
}

// isPadding includes the NULs with which loggers fill a value, or the rest of a file.
func isPadding(c rune) bool { return c == 0 || unicode.IsSpace(c) }

func trim(text string) string {
	if text != "" && text[0]-'!' <= '~'-'!' && text[len(text)-1]-'!' <= '~'-'!' {
		return text
	}
	return strings.TrimFunc(text, isPadding)
}

func (r *records) isPadding(c rune) bool { return c != r.delimiter && isPadding(c) }

// next returns the cells of the next record, which begins on line r.lines+1. They are valid until
// the next call.
func (r *records) next() ([]string, error) {
	rest, err := r.readLine()
	if err != nil {
		return nil, err
	}
	r.cells = r.cells[:0]
	delimiter := string(r.delimiter)
	for more := true; more; {
		var cell string
		if quoted, ok := strings.CutPrefix(strings.TrimLeftFunc(rest, r.isPadding), `"`); !ok {
			cell, rest, more = strings.Cut(rest, delimiter)
		} else if cell, rest, err = r.unquote(quoted); err != nil {
			return nil, err
		} else if rest, more = strings.CutPrefix(strings.TrimLeftFunc(rest, r.isPadding), delimiter); !more && rest != "" {
			return nil, errQuote
		}
		r.cells = append(r.cells, trim(cell))
	}
	return r.cells, nil
}

// unquote reads up to the closing quote, on whatever line, and returns what follows it.
func (r *records) unquote(line string) (cell, rest string, err error) {
	var b strings.Builder
	for {
		part, after, found := strings.Cut(line, `"`)
		b.WriteString(part)
		switch {
		case strings.HasPrefix(after, `"`):
			b.WriteByte('"')
			line = after[1:]
		case found:
			return b.String(), after, nil
		default:
			b.WriteByte('\n')
			if line, err = r.readLine(); errors.Is(err, io.EOF) {
				return "", "", errQuote
			} else if err != nil {
				return "", "", err
			}
		}
	}
}

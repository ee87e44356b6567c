package geofile

import (
	"bytes"

	"golang.org/x/text/transform"
)

// nanToNull turns the bare NaN that Python writes for a missing number into null, which JSON has. It leaves strings alone.
type nanToNull struct {
	transform.NopResetter
	quoted, escaped bool
	found           func()
}

func (t *nanToNull) Transform(dst, src []byte, atEOF bool) (written, read int, _ error) {
	const nan, null = "NaN", "null"
	for read < len(src) {
		c := src[read]
		switch {
		case len(dst)-written < len(null):
			return written, read, transform.ErrShortDst
		case t.quoted:
			// No string holds a line end, so a quote left open spoils only its own line.
			t.quoted, t.escaped = c != '\n' && (c != '"' || t.escaped), c == '\\' && !t.escaped
		case c != 'N' && c != 'n':
			t.quoted = c == '"'
		case len(src)-read < len(nan) && !atEOF:
			return written, read, transform.ErrShortSrc
		case bytes.EqualFold(src[read:min(read+len(nan), len(src))], []byte(nan)):
			t.found()
			written, read = written+copy(dst[written:], null), read+len(nan)
			continue
		}
		dst[written] = c
		written, read = written+1, read+1
	}
	return written, read, nil
}

// allowNaN has the rest of the text read through nanToNull.
func (r *reader) allowNaN() {
	r.text.source = transform.NewReader(r.text.source, &nanToNull{found: func() { r.noteAt(0, "a bare NaN, which JSON lacks, is read as null", "") }})
}

package resp

import (
	"bytes"
	"errors"
	"regexp"
	"strconv"
)

var errQuotes = errors.New("unbalanced quotes in request")

// A web page can make a browser send commands to any port, as the body of a
// request. Its request line, or failing that its Host header, comes first.
var httpLine = regexp.MustCompile(`^(?:\S+ (?:[/*]|https?://)\S* HTTP/\d\.\d$|GET /.* HTTP/\d\.\d$|(?i:host:|post ))`)

func isHTTP(line []byte) bool { return httpLine.Match(line) }

// splitInline appends the words of a line. A word may be quoted with ' or ".
// A JSON object needs no quotes: it runs to its closing brace, spaces and all.
func splitInline(words [][]byte, line []byte) ([][]byte, error) {
	for {
		line = bytes.TrimLeft(line, " \t")
		if len(line) == 0 {
			return words, nil
		}
		var word []byte
		if line[0] == '"' || line[0] == '\'' {
			var ok bool
			if word, line, ok = cutQuoted(line); !ok {
				return nil, errQuotes
			}
		} else {
			end := 0
			if line[0] == '{' {
				end = objectEnd(line)
			}
			for end < len(line) && !isSpace(line[end]) {
				end++
			}
			word, line = line[:end], line[end:]
		}
		words = append(words, word)
	}
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' }

// objectEnd returns the offset after the brace that closes the one at the
// start of line, or the line's length if there is none.
func objectEnd(line []byte) int {
	depth, quoted := 0, false
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case !quoted && c == '{':
			depth++
		case !quoted && c == '}':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return len(line)
}

// cutQuoted reads the quoted word at the start of line. As in Redis, double
// quotes know backslash escapes, and single quotes only \'.
func cutQuoted(line []byte) (word, rest []byte, ok bool) {
	quote := line[0]
	word = []byte{}
	for i := 1; i < len(line); i++ {
		c := line[i]
		switch {
		case c == quote:
			rest = line[i+1:]
			return word, rest, len(rest) == 0 || isSpace(rest[0])
		case c == '\\' && i+1 < len(line) && (quote == '"' || line[i+1] == quote):
			var width int
			c, width = unescape(line[i+1:])
			i += width
		}
		word = append(word, c)
	}
	return nil, nil, false
}

// unescape decodes what follows a backslash.
func unescape(text []byte) (c byte, width int) {
	if text[0] == 'x' && len(text) >= 3 {
		if n, err := strconv.ParseUint(string(text[1:3]), 16, 8); err == nil {
			return byte(n), 3
		}
	}
	if i := bytes.IndexByte([]byte("nrtba"), text[0]); i >= 0 {
		return "\n\r\t\b\a"[i], 1
	}
	return text[0], 1
}

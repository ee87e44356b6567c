package transport

import (
	"bytes"
	"fmt"
	"io"
)

// Split appends the words of a command line, as Tile38 finds them: at spaces, with no quoting. But a word
// that starts with a brace takes the rest of the line, and so does a value in quotes after SET's STRING.
// It stops once it has found more than limit words, which the caller then refuses.
func Split(words [][]byte, line []byte, limit int) [][]byte {
	for first := len(words); len(words)-first <= limit; {
		line = bytes.TrimLeft(line, " ")
		switch end := len(line) - 1; {
		case end < 0:
			return words
		case line[0] == '{':
			return append(words, line)
		case end > 0 && line[0] == '"' && line[end] == '"' && awaitsString(words[first:]):
			return append(words, line[1:end])
		}
		var word []byte
		word, line, _ = bytes.Cut(line, []byte(" "))
		words = append(words, word)
	}
	return words
}

func awaitsString(words [][]byte) bool {
	return len(words) > 1 && bytes.EqualFold(words[0], []byte("SET")) && bytes.EqualFold(words[len(words)-1], []byte("STRING"))
}

// NativeEncoder frames each reply and push as the native protocol does: $, its length, a space, itself and CRLF.
func NativeEncoder(socket io.Writer) Encoder {
	return func(output []byte) error {
		w := gather(socket, len(output))
		for document := range documents(output) {
			// The writer keeps its first error for Flush.
			_, _ = fmt.Fprintf(w, "$%d ", len(document))
			_, _ = w.Write(document)
			_, _ = w.WriteString("\r\n")
		}
		return w.Flush()
	}
}

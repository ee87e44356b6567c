// Package validutf8 repairs text on its way into JSON.
//
// Users' text is stored as the bytes that were sent, and RESP returns those. JSON must be UTF-8, so
// there each byte that is not becomes U+FFFD. Encoding a string does that by itself. This package is
// for JSON that is copied as it was given, such as a Feature's properties.
package validutf8

import (
	"bytes"
	"unicode/utf8"
)

// From repairs b[start:], and returns b, which may have grown. Valid text is only read.
func From(b []byte, start int) []byte {
	if utf8.Valid(b[start:]) {
		return b
	}
	// Map decodes each invalid byte as U+FFFD, where ToValidUTF8 would merge a run of them.
	return append(b[:start], bytes.Map(func(r rune) rune { return r }, b[start:])...)
}

// String returns s, repaired.
func String(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return string(From([]byte(s), 0))
}

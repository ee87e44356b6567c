// Package glob matches the patterns of KEYS, MATCH, PSUBSCRIBE and similar commands.
//
//	pattern  matches
//	*        any text
//	?        one character
//	[a-cx]   one character of the set
//	[^a]     one character outside the set
//	\*       the character after the backslash
//
// A pattern with an unclosed set matches nothing. Characters are UTF-8, and a
// byte that is not valid UTF-8 is a character of its own.
//
// Matching allocates nothing and only ever returns to the latest star, so for
// a given pattern its cost is linear in the text, however many stars there are.
package glob

import (
	"strings"
	"unicode/utf8"
)

// MaxPattern is the longest pattern to accept where it is tried on object after
// object. At worst, matching costs the product of the two lengths.
const MaxPattern = 1024

// Match reports whether the whole of text matches pattern.
func Match[T ~string | ~[]byte](pattern string, text T) bool {
	p, t := 0, 0
	afterStar, starEnd := -1, 0 // the latest star has taken the text up to starEnd
	for t < len(text) {
		if p < len(pattern) && pattern[p] == '*' {
			p++
			if p == len(pattern) {
				return true
			}
			afterStar, starEnd = p, t
			continue
		}
		c, size := character(text[t:])
		if n := matchOne(pattern[p:], c); n > 0 {
			p, t = p+n, t+size
			continue
		}
		if afterStar < 0 {
			return false
		}
		_, size = character(text[starEnd:])
		starEnd += size
		p, t = afterStar, starEnd
	}
	return strings.TrimLeft(pattern[p:], "*") == ""
}

// Prefix returns text that every match of pattern starts with. It may be empty.
func Prefix(pattern string) string {
	if i := strings.IndexAny(pattern, `*?[\`); i >= 0 {
		return pattern[:i]
	}
	return pattern
}

// matchOne returns the length of the pattern's first element if that matches c, else 0.
func matchOne(pattern string, c rune) int {
	if pattern == "" {
		return 0
	}
	switch pattern[0] {
	case '?':
		return 1
	case '[':
		return matchSet(pattern, c)
	}
	if want, n := literal(pattern); want == c {
		return n
	}
	return 0
}

func matchSet(pattern string, c rune) int {
	i, found := 1, false
	negated := strings.HasPrefix(pattern, "[^")
	if negated {
		i++
	}
	for i < len(pattern) && pattern[i] != ']' {
		low, n := literal(pattern[i:])
		i += n
		high := low
		if i+1 < len(pattern) && pattern[i] == '-' && pattern[i+1] != ']' {
			high, n = literal(pattern[i+1:])
			i += 1 + n
		}
		found = found || low <= c && c <= high
	}
	if i == len(pattern) || found == negated {
		return 0
	}
	return i + 1
}

// literal reads one character of a pattern, which may be escaped.
func literal(pattern string) (c rune, size int) {
	if pattern[0] == '\\' && len(pattern) > 1 {
		c, size = character(pattern[1:])
		return c, size + 1
	}
	return character(pattern)
}

// character reads the first character of s. Invalid bytes come back as
// distinct values beyond Unicode, so that binary ids match only themselves.
func character[T ~string | ~[]byte](s T) (c rune, size int) {
	if s[0] < utf8.RuneSelf {
		return rune(s[0]), 1
	}
	c, size = utf8.DecodeRuneInString(string(s[:min(len(s), utf8.UTFMax)]))
	if size == 1 {
		return utf8.MaxRune + rune(s[0]), 1
	}
	return c, size
}

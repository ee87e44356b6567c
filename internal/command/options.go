package command

import (
	"slices"

	"latlng/internal/lang/args"
)

// nonEmpty reads a word that may not be empty. In a filter an empty word would match everything.
func nonEmpty(p *parser) string {
	word := p.Next()
	if len(word) == 0 {
		p.Fail(args.ErrCount)
	}
	return string(word)
}

func optionalName(p *parser, given bool) string {
	if !given {
		return ""
	}
	return nonEmpty(p)
}

// keywords records the options that a command has been given.
type keywords []string

// once fails if the next word has been seen before.
func (k *keywords) once(p *parser) {
	keyword := string(appendUpper(nil, p.Peek(0)))
	if slices.Contains(*k, keyword) {
		p.Fail(args.Duplicate([]byte(keyword)))
	}
	*k = append(*k, keyword)
}

// eachOption calls read for each remaining option, which takes its keyword and reports whether it knew it.
func eachOption(p *parser, read func() bool) {
	var seen keywords
	for p.More() {
		if seen.once(p); !read() {
			p.Reject()
		}
	}
}

package script

import (
	"strings"

	lua "github.com/yuin/gopher-lua"
)

const (
	maxCaptures     = 32
	maxPatternDepth = 200

	noMatch = -1
	// The ends of captures that hold no text, or none yet.
	unfinished = -1
	position   = -2
)

// matcher matches Lua's patterns. They backtrack, and so can take exponential
// time; unlike gopher-lua's matcher, this one counts its steps and can be stopped.
type matcher struct {
	m        *machine
	text     string
	pattern  string
	captures []span
	depth    int
}

type span struct{ begin, end int }

// newMatcher takes the text and the pattern from a function's first two arguments.
func (m *machine) newMatcher() *matcher {
	return &matcher{m: m, text: m.state.CheckString(1), pattern: m.state.CheckString(2)}
}

// search finds the first match at or after from.
func (p *matcher) search(from int) (begin, end int) {
	pattern, anchored := strings.CutPrefix(p.pattern, "^")
	for begin = from; begin <= len(p.text); begin++ {
		p.captures, p.depth = p.captures[:0], 0
		if end = p.try(begin, pattern); end != noMatch {
			return begin, end
		}
		if anchored {
			break
		}
	}
	return noMatch, noMatch
}

// try returns the end of a match of pattern that starts at i, leaving no trace if there is none.
func (p *matcher) try(i int, pattern string) int {
	if p.depth++; p.depth > maxPatternDepth {
		p.m.state.RaiseError("pattern too complex")
	}
	for i != noMatch && pattern != "" {
		p.m.tick()
		i, pattern = p.advance(i, pattern)
	}
	p.depth--
	return i
}

// advance matches the pattern's first item. One that can be undone matches all the rest as well.
func (p *matcher) advance(i int, pattern string) (next int, rest string) {
	switch {
	case strings.HasPrefix(pattern, "()"):
		return p.open(i, position, pattern[2:]), ""
	case pattern[0] == '(':
		return p.open(i, unfinished, pattern[1:]), ""
	case pattern[0] == ')':
		return p.close(i, pattern[1:]), ""
	case pattern == "$":
		return when(i == len(p.text), i), ""
	case strings.HasPrefix(pattern, "%b") && len(pattern) >= 4:
		return p.balanced(i, pattern[2], pattern[3]), pattern[4:]
	case strings.HasPrefix(pattern, "%f["):
		set, rest := p.cutClass(pattern[2:])
		return when(!accepts(set, p.byteAt(i-1)) && accepts(set, p.byteAt(i)), i), rest
	case len(pattern) > 1 && pattern[0] == '%' && inClass(pattern[1], 'd'):
		earlier := lua.LVAsString(p.closedCapture(int(pattern[1]) - '1'))
		return when(strings.HasPrefix(p.text[i:], earlier), i+len(earlier)), pattern[2:]
	}
	class, rest := p.cutClass(pattern)
	if rest == "" || !strings.ContainsAny(rest[:1], "*+-?") {
		return when(p.acceptsAt(class, i), i+1), rest
	}
	return p.repeat(i, class, rest[0], rest[1:]), ""
}

func when(matched bool, end int) int {
	if matched {
		return end
	}
	return noMatch
}

func (p *matcher) repeat(i int, class string, quantifier byte, rest string) int {
	if quantifier == '-' {
		for ; ; i++ {
			if end := p.try(i, rest); end != noMatch || !p.acceptsAt(class, i) {
				return end
			}
		}
	}
	least, most := i, i
	if quantifier == '+' {
		least++
	}
	for (quantifier != '?' || most == i) && p.acceptsAt(class, most) {
		most++
	}
	for ; most >= least; most-- {
		if end := p.try(most, rest); end != noMatch {
			return end
		}
	}
	return noMatch
}

func (p *matcher) open(i, kind int, rest string) int {
	if len(p.captures) == maxCaptures {
		p.m.state.RaiseError("too many captures")
	}
	p.captures = append(p.captures, span{i, kind})
	end := p.try(i, rest)
	if end == noMatch {
		p.captures = p.captures[:len(p.captures)-1]
	}
	return end
}

func (p *matcher) close(i int, rest string) int {
	for n := len(p.captures) - 1; n >= 0; n-- {
		if p.captures[n].end != unfinished {
			continue
		}
		p.captures[n].end = i
		end := p.try(i, rest)
		if end == noMatch {
			p.captures[n].end = unfinished
		}
		return end
	}
	p.m.state.RaiseError("invalid pattern capture")
	return noMatch
}

func (p *matcher) balanced(i int, left, right byte) int {
	if i == len(p.text) || p.text[i] != left {
		return noMatch
	}
	depth := 1
	for i++; i < len(p.text); i++ {
		switch p.text[i] {
		case right:
			if depth--; depth == 0 {
				return i + 1
			}
		case left:
			depth++
		}
	}
	return noMatch
}

// cutClass splits off what matches one byte: a byte, a dot, %x or [set].
func (p *matcher) cutClass(pattern string) (class, rest string) {
	n := 1
	switch pattern[0] {
	case '%':
		n = 2
	case '[':
		if strings.HasPrefix(pattern, "[^") {
			n++
		}
		for first := n; n < len(pattern) && (n == first || pattern[n] != ']'); n++ {
			if pattern[n] == '%' {
				n++
			}
		}
		n++
	}
	if n > len(pattern) {
		p.m.state.RaiseError("malformed pattern")
	}
	return pattern[:n], pattern[n:]
}

// byteAt returns a byte of the text, which a frontier takes to lie between two zeros.
func (p *matcher) byteAt(i int) byte {
	if i < 0 || i >= len(p.text) {
		return 0
	}
	return p.text[i]
}

func (p *matcher) acceptsAt(class string, i int) bool {
	p.m.tick()
	return i < len(p.text) && accepts(class, p.text[i])
}

func accepts(class string, c byte) bool {
	switch class[0] {
	case '.':
		return true
	case '%':
		return inClass(c, class[1])
	case '[':
		set, negated := strings.CutPrefix(class[1:len(class)-1], "^")
		return inSet(c, set) != negated
	}
	return class[0] == c
}

func inSet(c byte, set string) bool {
	for found := false; set != ""; {
		switch {
		case set[0] == '%' && len(set) > 1:
			found, set = inClass(c, set[1]), set[2:]
		case len(set) > 2 && set[1] == '-':
			found, set = set[0] <= c && c <= set[2], set[3:]
		default:
			found, set = set[0] == c, set[1:]
		}
		if found {
			return true
		}
	}
	return false
}

// classes gives the members of each %x, as a set. A capital is the complement.
var classes = [256]string{
	'a': "A-Za-z", 'c': "\x00-\x1f\x7f", 'd': "0-9", 'l': "a-z", 'p': "!-/:-@[-`{-~", 's': "\t-\r ",
	'u': "A-Z", 'w': "0-9A-Za-z", 'x': "0-9A-Fa-f", 'z': "\x00",
}

func inClass(c, letter byte) bool {
	const lowerCase = 'a' - 'A'
	if set := classes[letter|lowerCase]; set != "" {
		return inSet(c, set) == (letter&lowerCase != 0)
	}
	return c == letter
}

// capture returns capture n. A pattern without any captures the whole match.
func (p *matcher) capture(n, begin, end int) lua.LValue {
	if n == 0 && len(p.captures) == 0 {
		return lua.LString(p.text[begin:end])
	}
	return p.closedCapture(n)
}

func (p *matcher) closedCapture(n int) lua.LValue {
	if n < 0 || n >= len(p.captures) || p.captures[n].end == unfinished {
		p.m.state.RaiseError("invalid capture index")
	}
	c := p.captures[n]
	if c.end == position {
		return lua.LNumber(c.begin + 1)
	}
	return lua.LString(p.text[c.begin:c.end])
}

func (p *matcher) pushCaptures(begin, end int) int {
	count := max(1, len(p.captures))
	for n := range count {
		p.m.state.Push(p.capture(n, begin, end))
	}
	return count
}

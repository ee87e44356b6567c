package filter

import (
	"fmt"
	"math"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"

	"latlng/internal/spatial/geo"
)

// Limits on an expression. Stored fences are parsed again by later releases,
// so these may rise but never fall.
const (
	maxExpression   = 64 << 10
	maxNesting      = 100
	maxRegex        = 1024
	maxRegexProgram = 10_000 // instructions of all its regexes, with repeats written out
)

// Expression is "WHERE expression", in a subset of JavaScript.
//
// It is parsed here into a tree, once. An evaluator that works on the text,
// such as tidwall/expr, finds a syntax error only in the branches that some
// object happens to take, and parses again for every object.
func Expression(source string) (Condition, error) {
	if len(source) > maxExpression {
		return nil, fmt.Errorf("expression is longer than %d bytes", maxExpression)
	}
	p := parser{source: source}
	p.advance()
	root := p.conditional()
	if p.token != "" {
		p.unexpected()
	}
	if p.err != nil {
		return nil, p.err
	}
	return func(id []byte, g geo.Geometry, f Fields, z Zone) (bool, error) {
		return root.eval(&subject{id, g, f, z}).truthy(), nil
	}, nil
}

// node is one operation of an expression.
type node struct {
	op      operator
	a, b, c *node
	value   operand        // of opLiteral; of opZone, the name of the part
	regex   *regexp.Regexp // of opRegex
}

type operator int

const (
	opLiteral operator = iota
	opMember
	opOptionalMember
	opZone // zone.id or zone.properties. Where there is no zone it is a, which reads a field
	opMatch
	opRegex
	opNot
	opConditional
	opOr
	opCoalesce
	opAnd
	opBitOr
	opBitXor
	opBitAnd
	opEqual
	opNotEqual
	opSame
	opNotSame
	opLess
	opLessOrEqual
	opGreater
	opGreaterOrEqual
	opAdd
	opSubtract
	opMultiply
	opDivide
	opRemainder
)

var binaryOperators = map[string]struct {
	op         operator
	precedence int
}{
	"||": {opOr, 1}, "??": {opCoalesce, 1},
	"&&": {opAnd, 2},
	"|":  {opBitOr, 3},
	"^":  {opBitXor, 4},
	"&":  {opBitAnd, 5},
	"==": {opEqual, 6}, "!=": {opNotEqual, 6}, "===": {opSame, 6}, "!==": {opNotSame, 6}, "=~": {opRegex, 6},
	"<": {opLess, 7}, "<=": {opLessOrEqual, 7}, ">": {opGreater, 7}, ">=": {opGreaterOrEqual, 7},
	"+": {opAdd, 8}, "-": {opSubtract, 8},
	"*": {opMultiply, 9}, "/": {opDivide, 9}, "%": {opRemainder, 9},
}

var constants = map[string]operand{
	"true": boolean(true), "false": boolean(false), "null": {kind: isNull}, "undefined": {kind: isUndefined},
	"NaN": number(math.NaN()), "Infinity": number(math.Inf(1)), "this": {kind: isThis},
}

// tokenPattern matches a number, a name, a string, an operator, or any other character.
var tokenPattern = regexp.MustCompile(`^(?s:0[xX][[:xdigit:]]+|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?` +
	`|[\pL_$][\pL\d_$]*|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'` +
	`|[=!]==|[=!<>]=|=~|&&|\|\||\?\?|\?\.|.)`)

var namePattern = regexp.MustCompile(`^[\pL_$]`)

// parser is a recursive-descent parser. After an error it sees only the end of
// the input, so every rule winds up without checking.
type parser struct {
	source       string
	token        string // the next token, or "" at the end
	offset       int    // of token in source
	depth        int
	regexProgram int
	err          error
}

func (p *parser) advance() {
	rest := strings.TrimLeft(p.source[p.offset+len(p.token):], " \t\r\n")
	p.offset = len(p.source) - len(rest)
	p.token = tokenPattern.FindString(rest)
	if p.token == "?." && len(rest) > 2 && isDigit(rest[2]) { // as in a?.5:1
		p.token = "?"
	}
}

func (p *parser) fail(problem string) {
	if p.err == nil {
		p.err = fmt.Errorf("syntax error in expression at character %d: %s", p.offset+1, problem)
	}
	p.offset, p.token = len(p.source), ""
}

func (p *parser) unexpected() {
	if p.token == "" {
		p.fail("unexpected end")
		return
	}
	p.fail(fmt.Sprintf("unexpected '%.20s'", p.token))
}

func (p *parser) accept(token string) bool {
	if p.token != token {
		return false
	}
	p.advance()
	return true
}

func (p *parser) expect(token string) {
	if !p.accept(token) {
		p.unexpected()
	}
}

// nested parses by rule, one level deeper.
func (p *parser) nested(rule func() *node) *node {
	if p.depth++; p.depth > maxNesting {
		p.fail(fmt.Sprintf("nested more than %d deep", maxNesting))
	}
	n := rule()
	p.depth--
	return n
}

func (p *parser) conditional() *node {
	n := p.binary(1)
	if !p.accept("?") {
		return n
	}
	yes := p.nested(p.conditional)
	p.expect(":")
	return &node{op: opConditional, a: n, b: yes, c: p.nested(p.conditional)}
}

// binary parses a run of operators that bind at least as tightly as precedence.
func (p *parser) binary(precedence int) *node {
	n := p.unary()
	for {
		next := binaryOperators[p.token]
		if next.precedence < precedence {
			return n
		}
		p.advance()
		n = &node{op: next.op, a: n, b: p.binary(next.precedence + 1)}
		if n.op == opRegex {
			n.regex = p.compileRegex(n.b)
		}
	}
}

func (p *parser) compileRegex(pattern *node) *regexp.Regexp {
	source := pattern.value.text
	if pattern.value.kind != isString || len(source) > maxRegex {
		p.fail(fmt.Sprintf("=~ takes a quoted regex of at most %d bytes", maxRegex))
		return nil
	}
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		p.fail(err.Error())
		return nil
	}
	if p.regexProgram += programSize(tree); p.regexProgram > maxRegexProgram {
		p.fail("regex is too large")
		return nil
	}
	regex, err := regexp.Compile(source)
	if err != nil {
		p.fail(err.Error())
	}
	return regex
}

// programSize estimates the instructions that a regex compiles to.
func programSize(re *syntax.Regexp) int {
	size := 1
	if re.Op == syntax.OpLiteral {
		size = len(re.Rune)
	}
	for _, sub := range re.Sub {
		size += programSize(sub)
	}
	return size * max(1, re.Min, re.Max)
}

func (p *parser) unary() *node {
	switch {
	case p.accept("!"):
		return &node{op: opNot, a: p.nested(p.unary)}
	case p.accept("-"):
		return &node{op: opMultiply, a: p.nested(p.unary), b: &node{value: number(-1)}}
	case p.accept("+"):
		return &node{op: opMultiply, a: p.nested(p.unary), b: &node{value: number(1)}}
	}
	startsWithZone := p.token == "zone"
	first := p.primary()
	n := p.members(first)
	if startsWithZone {
		markZone(n, first)
	}
	return n
}

// markZone makes an opZone of the first step in a chain of members, if that names a part of the zone.
func markZone(chain, zone *node) {
	for chain != zone && chain.a != zone {
		chain = chain.a
	}
	isMember := chain != zone && (chain.op == opMember || chain.op == opOptionalMember)
	if part := chain.b.value; isMember && chain.b.op == opLiteral && (part.text == "id" || part.text == "properties") {
		*chain = node{op: opZone, a: new(*chain), value: part}
	}
}

// members parses what follows a value: .name, ?.name, [index] and .match(glob).
func (p *parser) members(n *node) *node {
	access := opMember
	for {
		dotted := p.accept(".")
		if !dotted && p.accept("?.") {
			access, dotted = opOptionalMember, p.token != "["
		}
		switch {
		case dotted:
			name := p.name()
			if name.value.text == "match" && p.accept("(") {
				n = &node{op: opMatch, a: n, b: p.nested(p.conditional)}
				p.expect(")")
			} else {
				n = &node{op: access, a: n, b: name}
			}
		case p.accept("["):
			n = &node{op: access, a: n, b: p.nested(p.conditional)}
			p.expect("]")
		default:
			return n
		}
	}
}

func (p *parser) name() *node {
	if !namePattern.MatchString(p.token) {
		p.unexpected()
	}
	n := &node{value: text(p.token)}
	p.advance()
	return n
}

func (p *parser) primary() *node {
	if p.accept("(") {
		n := p.nested(p.conditional)
		p.expect(")")
		return n
	}
	value, ok := literal(p.token)
	if !ok {
		return &node{op: opMember, a: &node{value: operand{kind: isThis}}, b: p.name()}
	}
	p.advance()
	return &node{value: value}
}

func literal(token string) (operand, bool) {
	switch {
	case len(token) > 1 && (token[0] == '"' || token[0] == '\''):
		return text(unescape(token[1 : len(token)-1])), true
	case len(token) > 2 && (token[:2] == "0x" || token[:2] == "0X"):
		n, err := strconv.ParseUint(token[2:], 16, 64)
		return number(float64(n)), err == nil
	case token != "" && (isDigit(token[0]) || token[0] == '.'):
		n, err := strconv.ParseFloat(token, 64)
		return number(n), err == nil
	}
	value, ok := constants[token]
	return value, ok
}

// unescape resolves backslashes. As in JavaScript, an unknown escape is the character itself.
func unescape(s string) string {
	var out strings.Builder
	for {
		i := strings.IndexByte(s, '\\')
		if i < 0 {
			return out.String() + s
		}
		out.WriteString(s[:i])
		if c, _, rest, err := strconv.UnquoteChar(s[i:], 0); err == nil {
			out.WriteRune(c)
			s = rest
		} else {
			out.WriteByte(s[i+1])
			s = s[i+2:]
		}
	}
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

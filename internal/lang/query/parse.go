package query

import (
	"bytes"
	"fmt"
	"math"
	"time"

	"latlng/internal/lang/args"
	"latlng/internal/lang/script"
	"latlng/internal/spatial/geo"
)

// Options is what Parse needs besides the words.
type Options struct {
	// Fence implies FENCE, as SETHOOK does.
	Fence bool
	// Script finds the source of a WHEREEVALSHA.
	Script func(sha string) (source string, ok bool)
	// Limits bounds the WHEREEVALs of a search. Those of a fence have fixed limits.
	Limits script.Limits
	// CompileBy, if set, is the time after which no further WHEREEVAL is compiled.
	CompileBy time.Time
}

const (
	defaultLimit = 100
	maxSparse    = 16
	maxPrecision = 12
	// maxRepeats bounds the MATCHes, the WHEREs and the CLIPBYs of a query, since each is tried on every object.
	maxRepeats = 1024
)

// option is one of a query's keywords, as an index into optionNames.
type option int

const (
	optLimit option = iota
	optCursor
	optAfter
	optAsc
	optDesc
	optNoFields
	optWithTime
	optDistance
	optSparse
	optClip
	optBuffer
	optFence
	optDetect
	optCommands
	optNoDwell
	optMargin
	optDwell
	optSilent
	// These may be repeated.
	optMatch
	optWhere
	optWhereIn
	optWhereEval
	optWhereEvalSHA
)

var optionNames = [...]string{
	"LIMIT", "CURSOR", "AFTER", "ASC", "DESC", "NOFIELDS", "WITHTIME", "DISTANCE", "SPARSE", "CLIP", "BUFFER",
	"FENCE", "DETECT", "COMMANDS", "NODWELL", "MARGIN", "DWELL", "SILENT",
	"MATCH", "WHERE", "WHEREIN", "WHEREEVAL", "WHEREEVALSHA",
}

// keyword returns the index of word among names, or -1.
func keyword(word []byte, names []string) int {
	for i, name := range names {
		if args.Is(word, name) {
			return i
		}
	}
	return -1
}

type parser struct {
	args.Scanner

	options Options
	words   int // how many there were
	query   *Query
	given   [len(optionNames)]bool
	fence   Fence
	evals   []eval // compiled last, when it is known whose limits apply
	clauses []int
}

// Parse reads a search or a fence. The first word is the verb.
func Parse(words [][]byte, o Options) (*Query, error) {
	q := &Query{Radius: math.Inf(1)}
	p := parser{Scanner: args.Scan(words), options: o, words: len(words), query: q}
	verb := keyword(p.Peek(0), verbNames[:])
	if verb < 0 || o.Fence && Verb(verb) < Nearby {
		p.Reject()
		return nil, p.Err()
	}
	p.Next()
	q.Verb, q.Key = Verb(verb), p.name()
	for p.option() {
	}
	p.checkOptions()
	p.output()
	switch q.Verb {
	case Nearby:
		p.nearby()
	case Within, Intersects:
		p.area()
	}
	p.checkBuffer()
	p.addScripts()
	if err := p.End(); err != nil {
		return nil, err
	}
	q.Distance = p.given[optDistance] && (q.Verb == Nearby || p.fenced() && !p.fence.Zoned)
	q.NoFields, q.WithTime, q.desc = p.given[optNoFields], p.given[optWithTime], p.given[optDesc]
	if !p.given[optLimit] {
		q.limit = defaultLimit
		if q.Output.Form == Count || q.sparse > 0 {
			q.limit = math.MaxInt
		}
	}
	if p.fenced() {
		q.Key, q.Fence, q.Clauses = bytes.Clone(q.Key), new(p.fence), p.clauses
	}
	return q, nil
}

func (p *parser) fenced() bool { return p.options.Fence || p.given[optFence] }

// position returns the index of the next word.
func (p *parser) position() int { return p.words - p.Len() }

// clause notes that the next word starts a clause.
func (p *parser) clause() {
	if p.options.Fence {
		p.clauses = append(p.clauses, p.position())
	}
}

// name reads a word that may not be empty.
func (p *parser) name() []byte {
	word := p.Next()
	if len(word) == 0 {
		p.Fail(args.ErrCount)
	}
	return word
}

// option reads one option, if one comes next.
func (p *parser) option() bool {
	o := option(keyword(p.Peek(0), optionNames[:]))
	if o < 0 {
		return false
	}
	p.clause()
	p.Next()
	if o < optMatch && p.given[o] || o == optAsc && p.given[optDesc] || o == optDesc && p.given[optAsc] {
		p.Fail(args.Duplicate([]byte(optionNames[o])))
	}
	p.given[o] = true
	switch q := p.query; o {
	case optLimit:
		q.limit = p.IntIn(1, math.MaxInt)
	case optCursor:
		q.cursor = p.IntIn(0, math.MaxInt)
	case optAfter:
		q.after = append([]byte{}, p.Next()...)
	case optSparse:
		q.sparse = p.IntIn(1, maxSparse)
	case optBuffer:
		p.buffer()
	case optDetect, optCommands, optNoDwell, optMargin, optDwell, optSilent:
		p.fenceOption(o)
	case optMatch, optWhere, optWhereIn, optWhereEval, optWhereEvalSHA:
		p.filterOption(o)
	}
	return true
}

// refuse fails on the first of some options that was given, saying "X is not allowed" and then why.
func (p *parser) refuse(why string, options ...option) {
	for _, o := range options {
		if p.given[o] {
			p.notAllowed(optionNames[o], why)
		}
	}
}

func (p *parser) notAllowed(word, why string) { p.Fail(fmt.Errorf("%s is not allowed %s", word, why)) }

// checkOptions refuses the options that mean nothing together.
func (p *parser) checkOptions() {
	switch verb := p.query.Verb; verb {
	case Scan:
		p.refuse("for SCAN", optSparse, optFence)
	case Search:
		p.refuse("for SEARCH", optSparse, optFence, optAfter)
	default:
		if p.given[optAsc] || p.given[optDesc] || p.given[optAfter] {
			p.refuse("for "+verb.String(), optAsc, optDesc, optAfter)
		}
	}
	if p.given[optSparse] {
		p.refuse("when SPARSE is specified", optCursor, optLimit)
	}
	if p.given[optAfter] {
		p.refuse("when AFTER is specified", optCursor)
	}
	if p.fenced() {
		p.checkFence()
	} else {
		p.refuse("when FENCE is not specified", optDetect, optMargin, optDwell, optSilent)
	}
}

func (p *parser) output() {
	q := p.query
	form := Form(keyword(p.Peek(0), formNames[:Tile]))
	if form < 0 && q.Verb < Nearby && p.More() {
		p.Reject()
	}
	// BOUNDS is the output, unless a number follows it where an area may stand.
	if form < 0 || form == Bounds && (q.Verb == Within || q.Verb == Intersects) && !namesArea(p.Peek(1)) {
		return
	}
	p.clause()
	p.Next()
	q.Output.Form = form
	if form == Hashes {
		q.Output.Precision = p.IntIn(1, maxPrecision)
	}
}

func namesArea(word []byte) bool { return keyword(word, shapeNames[:]) >= 0 || args.Is(word, "ZONES") }

func (p *parser) nearby() {
	q := p.query
	p.clause()
	switch {
	case p.fenced() && p.Keyword("ROAM"):
		p.roam()
		return
	case p.fenced() && p.Keyword("GET"):
		p.Fail(errStoredFence)
	case p.Keyword("ZONES"):
		p.notAllowed("ZONES", "for NEARBY")
	case !p.Keyword("POINT"):
		p.Reject()
	}
	q.Center = point(&p.Scanner)
	switch {
	case p.More():
		q.Radius = meters(&p.Scanner) + q.buffer
	case p.fenced():
		p.Fail(errFenceRadius)
	case q.sparse > 0:
		p.Fail(errSparseRadius)
	}
	if p.Err() == nil && (p.fenced() || q.sparse > 0) {
		q.Area = geo.Circle(q.Center, q.Radius)
	}
}

// area reads what follows the output of WITHIN and INTERSECTS.
func (p *parser) area() {
	q := p.query
	p.clause()
	if p.Keyword("ZONES") {
		p.zones()
		return
	}
	if p.fenced() && p.Keyword("GET") {
		p.Fail(errStoredFence)
	}
	s := parseShape(&p.Scanner)
	for args.Is(p.Peek(0), "CLIPBY") {
		p.clipBy()
	}
	if p.given[optClip] {
		p.clip(s)
	}
	switch {
	case p.Err() != nil:
	case s.kind == shapeGet:
		q.Stored = new(s.stored)
	case s.kind == shapeMVT && p.fenced():
		p.notAllowed("MVT", "when FENCE is specified")
	default:
		q.setArea(s.area())
		if p.given[optDistance] {
			q.Center = s.asGeometry().Center()
		}
	}
	if s.kind == shapeMVT && q.Output.Form != Count {
		q.Output, q.tile = Output{Form: Tile}, s.tile
	}
}

func (p *parser) clipBy() {
	p.clause()
	p.Next()
	if kind := shapeKind(keyword(p.Peek(0), shapeNames[:])); p.More() && !kind.isRect() {
		p.Fail(args.Invalid(append([]byte("cannot clipby "), bytes.ToLower(p.Peek(0))...)))
	}
	p.query.clipBy = append(p.query.clipBy, parseShape(&p.Scanner).rect)
	p.checkRepeats("CLIPBY", len(p.query.clipBy))
}

func (p *parser) clip(s shape) {
	switch q := p.query; {
	case p.Err() != nil, s.kind == shapePoint:
	case !s.kind.isRect():
		p.Fail(args.Invalid(bytes.ToLower([]byte("cannot clip with " + shapeNames[s.kind]))))
	case q.buffer > 0:
		p.notAllowed("BUFFER", "when CLIP is specified")
	case q.Verb == Intersects:
		q.clip = append([]geo.Rect{s.rect}, q.clipBy...)
	}
}

func (p *parser) checkRepeats(what string, count int) {
	if count > maxRepeats {
		p.Fail(fmt.Errorf("%s is given more than %d times", what, maxRepeats))
	}
}

package query

import (
	"errors"
	"fmt"
	"math"
	"time"

	"latlng/internal/lang/args"
	"latlng/internal/lang/filter"
	"latlng/internal/lang/glob"
	"latlng/internal/lang/script"
)

// ErrNoScript is the error for a SHA that is not cached. Clients know it by its first word.
var ErrNoScript = errors.New("NOSCRIPT sha not found")

// fenceLimits bounds a fence's WHEREEVAL, which runs while all writers wait. It
// has no clock, so that a busy machine cannot cost an event.
var fenceLimits = script.Limits{Steps: 20_000, Memory: 1 << 20}

// maxScripts bounds the WHEREEVALs of a query, each of which has a budget of its own.
const maxScripts = 16

// eval is a WHEREEVAL.
type eval struct {
	source string
	args   [][]byte
}

func (p *parser) filterOption(o option) {
	if p.query.Filter == nil {
		p.query.Filter = &filter.Filter{}
	}
	f := p.query.Filter
	switch o {
	case optMatch:
		f.Patterns = append(f.Patterns, p.pattern())
	case optWhere:
		f.Conditions = append(f.Conditions, p.where())
	case optWhereIn:
		name := p.name()
		f.Conditions = append(f.Conditions, filter.In(name, p.counted()))
	case optWhereEval:
		source := string(p.name())
		p.evals = append(p.evals, eval{source, p.counted()})
	case optWhereEvalSHA:
		sha := string(p.name())
		scriptArgs := p.counted()
		p.evals = append(p.evals, eval{p.findScript(sha), scriptArgs})
	}
	p.checkRepeats("MATCH", len(f.Patterns))
	p.checkRepeats("WHERE", len(f.Conditions))
}

func (p *parser) pattern() string {
	word := p.name()
	if len(word) > glob.MaxPattern {
		p.Fail(args.InvalidBecause(word, fmt.Sprintf("a pattern is at most %d bytes", glob.MaxPattern)))
	}
	return string(word)
}

func (p *parser) where() filter.Condition {
	first := p.name()
	if !p.More() || isKeyword(p.Peek(0)) {
		condition, err := filter.Expression(string(first))
		p.Fail(err)
		return condition
	}
	second, third := p.Next(), p.Next()
	if condition, ok := filter.Comparison(first, second, third); ok {
		return condition
	}
	return filter.Range(first, second, third)
}

// isKeyword tells the word after an expression from a bound or an operator.
func isKeyword(word []byte) bool {
	if len(word) == 0 || args.Is(word, "INF") || filter.NamesZone(word) {
		return false
	}
	c := word[0]
	return 'A' <= c && c <= 'Z' || 'a' <= c && c <= 'z'
}

// counted reads a count, and then that many words.
func (p *parser) counted() [][]byte {
	count := p.IntIn(0, math.MaxInt)
	if count > p.Len() {
		p.Fail(args.ErrCount)
		return nil
	}
	words := make([][]byte, count)
	for i := range words {
		words[i] = p.Next()
	}
	return words
}

func (p *parser) findScript(sha string) string {
	if p.options.Script != nil {
		if source, ok := p.options.Script(sha); ok {
			p.query.Scripts = append(p.query.Scripts, source)
			return source
		}
	}
	p.Fail(ErrNoScript)
	return ""
}

// addScripts puts the WHEREEVALs after the other conditions, which are far cheaper.
func (p *parser) addScripts() {
	if len(p.evals) > maxScripts {
		p.Fail(fmt.Errorf("WHEREEVAL is given more than %d times", maxScripts))
	}
	limits := &p.query.limits
	*limits = p.options.Limits
	if p.fenced() {
		*limits = fenceLimits
	}
	for _, e := range p.evals {
		// One compilation cannot be interrupted, but a run of them can.
		if deadline := p.options.CompileBy; !deadline.IsZero() && time.Now().After(deadline) {
			p.Fail(script.ErrTime)
		}
		if p.Err() != nil {
			return
		}
		program, err := script.Compile(e.source)
		if err != nil {
			p.Fail(err)
			return
		}
		p.query.Scripted = true
		p.query.Filter.Conditions = append(p.query.Filter.Conditions, program.Condition(e.args, limits))
	}
}

package query

import (
	"fmt"

	"latlng/internal/lang/args"
	"latlng/internal/spatial/geo"
)

// maxTerms bounds the areas, NOTs and parentheses on each side of a TEST, and
// so both its depth and the pairs of areas that it compares.
const maxTerms = 128

// Relation is a parsed TEST. It points into its words.
//
//	TEST areas WITHIN|INTERSECTS [CLIP] areas
//
// AND, OR and NOT combine the answers for each area, not the areas themselves.
// Each area on the right is asked about the whole of the left side, but
// a NOT over all of the left side negates the final answer.
type Relation struct {
	left, right *term
	within      bool
	clip        bool
	shapes      []*shape
}

// term is an area, or an operator with its operands.
type term struct {
	op    termOp
	shape *shape
	a, b  *term
}

type termOp int

const (
	termShape termOp = iota
	termNot
	termAnd
	termOr
)

type relationParser struct {
	args.Scanner

	shapes []*shape
	terms  int
}

// ParseRelation reads the arguments of TEST.
func ParseRelation(words [][]byte) (*Relation, error) {
	p := relationParser{Scanner: args.Scan(words)}
	r := &Relation{left: p.either()}
	switch {
	case p.Keyword("WITHIN"):
		r.within = true
	case p.Keyword("INTERSECTS"):
		r.clip = p.Keyword("CLIP")
	default:
		p.Reject()
	}
	first := p.Peek(0)
	p.terms = 0
	r.right = p.either()
	if args.Is(p.Peek(0), ")") {
		p.Reject()
	}
	if err := p.End(); err != nil {
		return nil, err
	}
	switch {
	case !r.clip:
	case r.left.op != termShape || r.right.op != termShape:
		return nil, args.Invalid([]byte("clip"))
	case !r.right.shape.kind.isRect():
		return nil, fmt.Errorf("invalid clip type '%s'", first)
	}
	r.shapes = p.shapes
	return r, nil
}

func (p *relationParser) either() *term {
	t := p.both()
	for p.Keyword("OR") {
		t = &term{op: termOr, a: t, b: p.both()}
	}
	return t
}

func (p *relationParser) both() *term {
	t := p.single()
	for p.Keyword("AND") {
		t = &term{op: termAnd, a: t, b: p.single()}
	}
	return t
}

func (p *relationParser) single() *term {
	if p.terms++; p.terms > maxTerms {
		p.Fail(fmt.Errorf("an area expression has more than %d terms", maxTerms))
	}
	switch {
	case p.Keyword("NOT"):
		return &term{op: termNot, a: p.single()}
	case p.Keyword("("):
		t := p.either()
		if !p.Keyword(")") {
			p.Reject()
		}
		return t
	}
	s := new(parseShape(&p.Scanner))
	p.shapes = append(p.shapes, s)
	return &term{shape: s}
}

// Resolve looks up the objects that GET names.
func (r *Relation) Resolve(find func(Ref) (geo.Geometry, error)) (err error) {
	for _, s := range r.shapes {
		if s.kind == shapeGet {
			if s.geometry, err = find(s.stored); err != nil {
				return err
			}
		}
	}
	return nil
}

// Holds answers the test. It asks stop before each pair of areas, and after a yes the answer means nothing.
func (r *Relation) Holds(stop func() bool) bool {
	subject, negated := r.left, false
	for subject.op == termNot {
		subject, negated = subject.a, !negated
	}
	return negated != r.right.holds(func(right *shape) bool {
		area := right.area()
		return subject.holds(func(left *shape) bool {
			switch {
			case stop():
				return false
			case r.within:
				return area.Covers(left.asGeometry())
			}
			return area.Intersects(left.asGeometry())
		})
	})
}

// Clips reports whether CLIP was given.
func (r *Relation) Clips() bool { return r.clip }

// Clipped returns, for CLIP, the part of the left area that is in the right one.
func (r *Relation) Clipped() geo.Geometry {
	return geo.Clip(r.left.shape.asGeometry(), r.right.shape.rect)
}

func (t *term) holds(test func(*shape) bool) bool {
	switch t.op {
	case termNot:
		return !t.a.holds(test)
	case termAnd:
		return t.a.holds(test) && t.b.holds(test)
	case termOr:
		return t.a.holds(test) || t.b.holds(test)
	}
	return test(t.shape)
}

package filter

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"latlng/internal/lang/glob"
	"latlng/internal/spatial/geo"
)

// maxJoined bounds the string that + may build.
const maxJoined = 64 << 10

// operand is a value within an expression.
type operand struct {
	kind operandKind
	// ofZone marks what comes from a zone's properties. One that the zone lacks is a fault, so that not
	// even != or ! makes the object match, but it is one that ?? can replace.
	ofZone bool
	number float64 // of isNumber, and 0 or 1 of isBoolean
	text   string  // of isString and isJSON
}

type operandKind uint8

const (
	isUndefined operandKind = iota
	isNull
	isBoolean
	isNumber
	isString
	isJSON
	isThis
	// isFault stands for an exception, as from a member of undefined. It spreads
	// to the whole expression, and the object does not match.
	isFault
)

func number(n float64) operand { return operand{kind: isNumber, number: n} }
func text(s string) operand    { return operand{kind: isString, text: s} }

func boolean(b bool) operand {
	if b {
		return operand{kind: isBoolean, number: 1}
	}
	return operand{kind: isBoolean}
}

func fromJSON(r gjson.Result) operand {
	switch {
	case !r.Exists():
		return operand{kind: isUndefined}
	case r.Type == gjson.Null:
		return operand{kind: isNull}
	case r.Type == gjson.Number:
		return number(r.Num)
	case r.Type == gjson.String:
		return text(r.Str)
	case r.Type == gjson.JSON:
		return operand{kind: isJSON, text: r.Raw}
	}
	return boolean(r.Bool())
}

func fromField(v Value) operand {
	if n, ok := v.Number(); ok {
		return number(n)
	}
	if v.kind == String {
		return text(view(v.text))
	}
	return fromJSON(gjson.Parse(view(v.text)))
}

func (v operand) nullish() bool { return v.kind == isUndefined || v.kind == isNull }

func (v operand) truthy() bool {
	switch v.kind {
	case isBoolean, isNumber:
		return v.number != 0 && !math.IsNaN(v.number)
	case isString:
		return v.text != ""
	}
	return v.kind == isJSON || v.kind == isThis
}

func (v operand) toNumber() float64 {
	switch v.kind {
	case isNull, isBoolean, isNumber:
		return v.number
	case isString:
		if n, err := strconv.ParseFloat(strings.TrimSpace(v.text), 64); err == nil {
			return n
		}
	}
	return math.NaN()
}

func (v operand) toText() string {
	switch v.kind {
	case isString, isJSON:
		return v.text
	case isNumber:
		return strconv.FormatFloat(v.number, 'f', -1, 64)
	case isBoolean:
		return strconv.FormatBool(v.truthy())
	case isNull:
		return "null"
	}
	return "undefined"
}

// subject is the object that an expression is asked about.
type subject struct {
	id       []byte
	geometry geo.Geometry
	fields   Fields
	zone     Zone
}

// resolve looks a name up: in the GeoJSON's members, as id or type, then in the fields.
func (s *subject) resolve(name string) operand {
	if found := member(s.geometry.Members(), name); found.Exists() {
		return fromJSON(found)
	}
	switch name {
	case "id":
		return text(view(s.id))
	case "type":
		return text(s.geometry.Type())
	}
	v, _ := s.fields.Get([]byte(name))
	return fromField(v)
}

func (n *node) eval(s *subject) operand {
	if n.op == opLiteral {
		return n.value
	}
	if n.op == opZone && s.zone.given() {
		return s.zone.operand(n.value.text)
	}
	a := n.a.eval(s)
	switch {
	case n.op == opZone:
		return a
	case n.op == opCoalesce && a.kind == isFault && a.ofZone:
		return n.b.eval(s)
	case a.kind == isFault:
		return n.spread(a)
	case n.op == opNot:
		return boolean(!a.truthy())
	case n.op == opConditional && !a.truthy():
		return n.c.eval(s)
	case n.op == opOr && a.truthy(), n.op == opAnd && !a.truthy():
		return boolean(a.truthy())
	case n.op == opCoalesce && !a.nullish():
		return a
	}
	b := n.b.eval(s)
	if b.kind == isFault {
		return n.spread(b)
	}
	switch n.op {
	case opConditional, opCoalesce:
		return b
	case opOr, opAnd:
		return boolean(b.truthy())
	case opMember, opOptionalMember:
		return s.member(a, b.toText(), n.op == opOptionalMember)
	case opMatch:
		return match(a, b.toText())
	case opRegex:
		return boolean(!a.nullish() && n.regex.MatchString(a.toText()))
	case opEqual, opNotEqual:
		return boolean(equal(a, b) == (n.op == opEqual))
	case opSame, opNotSame:
		return boolean((a.kind == b.kind && equal(a, b)) == (n.op == opSame))
	case opLess, opLessOrEqual, opGreater, opGreaterOrEqual:
		return boolean(ordered(n.op, a, b))
	}
	return arithmetic(n.op, a, b)
}

// spread passes on an operand's fault. Once a comparison has it, ?? can no longer replace it: without its
// brackets, "speed > zone.properties.limit ?? 50" would be 50, and so true at any speed, where there is no limit.
func (n *node) spread(fault operand) operand {
	if opEqual <= n.op && n.op <= opGreaterOrEqual {
		fault.ofZone = false
	}
	return fault
}

// joins reports whether + takes v as text. A zone's number in quotes is a number all the same.
func (v operand) joins() bool {
	return v.kind == isString && (!v.ofZone || ParseValue([]byte(v.text)).kind != Number)
}

func (s *subject) member(of operand, name string, optional bool) operand {
	switch {
	case of.kind == isThis:
		return s.resolve(name)
	case of.ofZone:
		return zoneMember(of, name, optional)
	case of.kind == isJSON:
		return fromJSON(member(of.text, name))
	case of.kind == isUndefined && !optional:
		return operand{kind: isFault}
	}
	return operand{kind: isUndefined}
}

func match(v operand, pattern string) operand {
	if len(pattern) > glob.MaxPattern {
		return operand{kind: isFault}
	}
	return boolean(!v.nullish() && glob.Match(strings.ToLower(pattern), strings.ToLower(v.toText())))
}

// equal follows Tile38, not JavaScript, in taking null for 0: a missing field reads as 0, and "driver == null" must find it.
func equal(a, b operand) bool {
	switch {
	case a.kind == isUndefined || b.kind == isUndefined:
		return a.kind == b.kind
	case a.kind == isString && b.kind == isString:
		return compareFolded(a.text, b.text) == 0
	case a.kind == isJSON || b.kind == isJSON:
		return a.text == b.text
	}
	return a.toNumber() == b.toNumber()
}

func ordered(op operator, a, b operand) bool {
	var order int
	if a.kind == isString && b.kind == isString {
		order = compareFolded(a.text, b.text)
	} else {
		x, y := a.toNumber(), b.toNumber()
		if math.IsNaN(x) || math.IsNaN(y) {
			return false
		}
		order = cmp.Compare(x, y)
	}
	switch op {
	case opLess:
		return order < 0
	case opLessOrEqual:
		return order <= 0
	case opGreater:
		return order > 0
	}
	return order >= 0
}

func arithmetic(op operator, a, b operand) operand {
	if op == opAdd && (a.joins() || b.joins()) {
		left, right := a.toText(), b.toText()
		if len(left)+len(right) > maxJoined {
			return operand{kind: isFault}
		}
		return text(left + right)
	}
	x, y := a.toNumber(), b.toNumber()
	switch op {
	case opAdd:
		return number(x + y)
	case opSubtract:
		return number(x - y)
	case opMultiply:
		return number(x * y)
	case opDivide:
		return number(x / y)
	case opRemainder:
		return number(math.Mod(x, y))
	case opBitAnd:
		return number(float64(bits(x) & bits(y)))
	case opBitOr:
		return number(float64(bits(x) | bits(y)))
	}
	return number(float64(bits(x) ^ bits(y)))
}

// bits truncates to an integer. Go leaves the conversion of NaN and of huge
// numbers to the processor, so they are 0 here.
func bits(x float64) int64 {
	if math.Abs(x) < math.MaxInt64 {
		return int64(x)
	}
	return 0
}

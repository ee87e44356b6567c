package filter

// NameReadsFields reports whether the name in a WHERE or a WHEREIN stands for something of the object's.
// Zoned says whether there is a zone that it could name instead.
func NameReadsFields(name string, zoned bool) bool {
	return !zoned || zonePartNamed([]byte(name)) == nil
}

// ExpressionReadsFields reports whether a valid expression may read more of an object than its id.
func ExpressionReadsFields(source string, zoned bool) bool {
	p := parser{source: source}
	p.advance()
	return p.conditional().readsFields(zoned)
}

func (n *node) readsFields(zoned bool) bool {
	switch {
	case n == nil, n.op == opZone && zoned:
		return false
	case n.op == opLiteral:
		return n.value.kind == isThis
	case n.op == opMember && n.a.op == opLiteral && n.b.op == opLiteral && n.b.value.text == "id":
		return false
	}
	return n.a.readsFields(zoned) || n.b.readsFields(zoned) || n.c.readsFields(zoned)
}

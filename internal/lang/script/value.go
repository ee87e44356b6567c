package script

import (
	"math"
	"strconv"

	"github.com/tidwall/gjson"
	lua "github.com/yuin/gopher-lua"
)

// Kind is the type of a Value.
type Kind int

// The kinds of value.
const (
	Nil Kind = iota
	False
	True
	Number
	String
	Status // {ok = text}
	Error  // {err = text}
	Array
	Map
)

// Value is the result of a script.
type Value struct {
	Kind   Kind
	Number float64
	Text   string
	Items  []Value // of a Map: key, value, key, value…
}

const (
	// maxValueDepth bounds results and JSON, and so catches a table that contains itself.
	maxValueDepth = 100
	valueCost     = 128 // a Value, with room for its slice to grow
)

// export converts a script's value, paying for it as if it shared nothing: so
// it will be written. A table with no keys is of the kind empty.
func (m *machine) export(v lua.LValue, empty Kind, depth int) Value {
	m.tick()
	m.charge(valueCost)
	switch v := v.(type) {
	case *lua.LNilType:
		return Value{}
	case lua.LBool:
		if v {
			return Value{Kind: True}
		}
		return Value{Kind: False}
	case lua.LNumber:
		return Value{Kind: Number, Number: float64(v)}
	case lua.LString:
		m.charge(len(v))
		return Value{Kind: String, Text: string(v)}
	case *lua.LTable:
		return m.exportTable(v, empty, depth+1)
	}
	m.state.RaiseError("Unsupported lua type: %s", v.Type())
	return Value{}
}

// exportTable makes an array of a table that has numbered elements, and a map of any other.
func (m *machine) exportTable(table *lua.LTable, empty Kind, depth int) Value {
	if depth > maxValueDepth {
		m.state.RaiseError("table contains itself, or is nested more than %d deep", maxValueDepth)
	}
	out := Value{Kind: Map}
	if table.Len() > 0 {
		out.Kind = Array
	}
	for key, item := table.Next(lua.LNil); key != lua.LNil; key, item = table.Next(key) {
		if out.Kind == Map {
			if !lua.LVCanConvToString(key) {
				m.state.RaiseError("cannot convert a table with a %s key", key.Type())
			}
			out.Items = append(out.Items, m.export(lua.LString(lua.LVAsString(key)), empty, depth))
		}
		out.Items = append(out.Items, m.export(item, empty, depth))
	}
	if len(out.Items) == 0 {
		return Value{Kind: empty}
	}
	if out.Kind == Map && len(out.Items) == 2 && out.Items[1].Kind == String {
		switch out.Items[0].Text {
		case "ok":
			return Value{Kind: Status, Text: out.Items[1].Text}
		case "err":
			return Value{Kind: Error, Text: out.Items[1].Text}
		}
	}
	return out
}

func (m *machine) tagged(tag, text string) *lua.LTable {
	table := m.newTable(0, 1)
	table.RawSetString(tag, lua.LString(text))
	return table
}

// AppendJSON appends the value as JSON, in which NaN and infinities are null.
func (v Value) AppendJSON(dst []byte) []byte {
	switch v.Kind {
	case False, True:
		return strconv.AppendBool(dst, v.Kind == True)
	case String:
		return gjson.AppendJSONString(dst, v.Text)
	case Status:
		return append(gjson.AppendJSONString(append(dst, `{"ok":`...), v.Text), '}')
	case Error:
		return append(gjson.AppendJSONString(append(dst, `{"err":`...), v.Text), '}')
	case Array:
		return append(v.appendItems(append(dst, '['), ",,"), ']')
	case Map:
		return append(v.appendItems(append(dst, '{'), ",:"), '}')
	case Number:
		switch size := math.Abs(v.Number); {
		case size == 0 || 1e-6 <= size && size < 1e21:
			return strconv.AppendFloat(dst, v.Number, 'f', -1, 64)
		case size <= math.MaxFloat64:
			return strconv.AppendFloat(dst, v.Number, 'e', -1, 64)
		}
	}
	return append(dst, "null"...)
}

// appendItems writes the items, with separators[0] before even ones and separators[1] before odd ones.
func (v Value) appendItems(dst []byte, separators string) []byte {
	for i, item := range v.Items {
		if i > 0 {
			dst = append(dst, separators[i%2])
		}
		dst = item.AppendJSON(dst)
	}
	return dst
}

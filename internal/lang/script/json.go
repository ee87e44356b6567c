package script

import (
	"encoding/json"

	"github.com/tidwall/gjson"
	lua "github.com/yuin/gopher-lua"
)

func (m *machine) jsonLibrary() *lua.LTable {
	return m.state.SetFuncs(m.state.NewTable(), map[string]lua.LGFunction{
		"encode": func(state *lua.LState) int {
			state.Push(m.newString(m.export(state.CheckAny(1), Array, 0).AppendJSON(nil)))
			return 1
		},
		"decode": func(state *lua.LState) int {
			text := state.CheckString(1)
			m.charge(len(text))
			if !json.Valid([]byte(text)) {
				state.Push(lua.LNil)
				state.Push(lua.LString("invalid JSON"))
				return 2
			}
			state.Push(m.fromJSON(gjson.Parse(text), 0))
			return 1
		},
	})
}

// fromJSON converts valid JSON. Its text has been paid for.
func (m *machine) fromJSON(r gjson.Result, depth int) lua.LValue {
	m.tick()
	switch r.Type {
	case gjson.Null:
		return lua.LNil
	case gjson.False, gjson.True:
		return lua.LBool(r.Bool())
	case gjson.Number:
		return lua.LNumber(r.Num)
	case gjson.String:
		return lua.LString(r.Str)
	}
	if depth == maxValueDepth {
		m.state.RaiseError("JSON is nested more than %d deep", maxValueDepth)
	}
	if r.IsArray() {
		table, length := m.newTable(1, 0), 0
		for _, item := range r.ForEach {
			m.charge(slotCost)
			length++
			table.RawSetInt(length, m.fromJSON(item, depth+1))
		}
		return table
	}
	table := m.newTable(0, 1)
	for name, item := range r.ForEach {
		m.charge(entryCost)
		table.RawSetString(name.Str, m.fromJSON(item, depth+1))
	}
	return table
}

package script

import (
	"strings"

	lua "github.com/yuin/gopher-lua"
)

func (m *machine) tableLibrary() *lua.LTable {
	library := m.open(lua.OpenTable)
	insert, sort := builtin(library, "insert"), builtin(library, "sort")
	return m.state.SetFuncs(library, map[string]lua.LGFunction{
		"concat": m.join,
		"insert": func(state *lua.LState) int {
			table := state.CheckTable(1)
			index := table.Len() + 1
			if state.GetTop() > 2 {
				index = state.CheckInt(2)
			}
			m.reserve(table, lua.LNumber(index))
			return insert(state)
		},
		"sort": func(state *lua.LState) int {
			less := m.countedLess(state.OptFunction(2, nil))
			state.SetTop(1)
			state.Push(less)
			return sort(state)
		},
	})
}

// builtin returns a function of a standard library, to be wrapped.
func builtin(library *lua.LTable, name string) lua.LGFunction {
	return library.RawGetString(name).(*lua.LFunction).GFunction
}

// countedLess makes each comparison of a sort a step. A nil less is Lua's <.
func (m *machine) countedLess(less *lua.LFunction) *lua.LFunction {
	return m.state.NewFunction(func(state *lua.LState) int {
		m.tick()
		if less == nil {
			state.Push(lua.LBool(state.LessThan(state.Get(1), state.Get(2))))
		} else {
			state.Insert(less, 1)
			state.Call(2, 1)
		}
		return 1
	})
}

// join is table.concat.
func (m *machine) join(state *lua.LState) int {
	table, separator := state.CheckTable(1), state.OptString(2, "")
	first, last := state.OptInt(3, 1), state.OptInt(4, table.Len())
	var out strings.Builder
	for i := first; i <= last; i++ {
		m.tick()
		v := table.RawGetInt(i)
		if !lua.LVCanConvToString(v) {
			state.RaiseError("invalid value (%s) at index %d in table for concat", v.Type(), i)
		}
		if i > first {
			m.write(&out, separator)
		}
		m.write(&out, lua.LVAsString(v))
	}
	return push(state, out.String())
}

// newTable charges for a table, and makes it with room for what it is about to hold.
func (m *machine) newTable(elements, keys int) *lua.LTable {
	m.charge(tableCost + elements*slotCost + keys*entryCost)
	return m.state.CreateTable(elements, keys)
}

func (m *machine) newString(b []byte) lua.LString {
	m.charge(len(b))
	return lua.LString(b)
}

// list makes KEYS or ARGV.
func (m *machine) list(words [][]byte) *lua.LTable {
	table := m.newTable(len(words), 0)
	for _, word := range words {
		table.Append(m.newString(word))
	}
	return table
}

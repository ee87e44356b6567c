package script

import (
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// The globals that a rewritten script calls.
const (
	guardConcat  = "(concat)"
	guardTable   = "(table)"
	guardKey     = "(key)"
	guardClosure = "(closure)"
	guardReserve = "(reserve)"
)

func (m *machine) guards() map[string]lua.LGFunction {
	return map[string]lua.LGFunction{
		guardConcat: m.concat,
		guardTable: func(state *lua.LState) int {
			// The elements came from the stack, whose size is bounded.
			m.charge(tableCost + state.CheckTable(1).Len()*slotCost + state.CheckInt(2)*entryCost)
			state.SetTop(1)
			return 1
		},
		guardKey: func(state *lua.LState) int {
			if index, ok := arrayIndex(state.Get(1)); ok {
				m.charge(arrayPartCost + index*slotCost)
			}
			return 1
		},
		guardClosure: func(state *lua.LState) int {
			m.charge(closureCost + len(state.CheckFunction(1).Upvalues)*upvalueCost)
			return 1
		},
		guardReserve: func(state *lua.LState) int {
			if table, ok := state.Get(1).(*lua.LTable); ok && table.RawGet(state.Get(2)) == lua.LNil {
				m.reserve(table, state.Get(2))
			}
			return 0
		},
	}
}

func (m *machine) concat(state *lua.LState) int {
	parts := make([]string, 0, 8)
	for i := range state.GetTop() {
		v := state.Get(i + 1)
		if !lua.LVCanConvToString(v) {
			state.RaiseError("attempt to concatenate a %s value", v.Type())
		}
		parts = append(parts, lua.LVAsString(v))
		m.charge(len(parts[i]))
	}
	return push(state, strings.Join(parts, ""))
}

// tablePart is the array or the hash of one table. Each is allocated on first use.
type tablePart struct {
	table *lua.LTable
	array bool
}

// reserve charges for a new key. An index past the end fills the gap with nils.
func (m *machine) reserve(table *lua.LTable, key lua.LValue) {
	cost, firstCost := entryCost, hashPartCost
	index, isArray := arrayIndex(key)
	if isArray {
		cost, firstCost = max(1, index-table.Len())*slotCost, arrayPartCost
	}
	if m.grown == nil {
		m.grown = map[tablePart]struct{}{}
	}
	if _, paid := m.grown[tablePart{table, isArray}]; !paid {
		m.grown[tablePart{table, isArray}] = struct{}{}
		cost += firstCost
	}
	m.charge(cost)
}

// arrayIndex reports whether gopher-lua keeps key in a table's array part.
func arrayIndex(key lua.LValue) (int, bool) {
	n, ok := key.(lua.LNumber)
	if !ok || n < 1 || n >= lua.LNumber(lua.MaxArrayIndex) {
		return 0, false
	}
	return int(n), lua.LNumber(int(n)) == n
}

// push returns one string from a library function.
func push(state *lua.LState, s string) int {
	state.Push(lua.LString(s))
	return 1
}

package script

import (
	"bytes"

	"github.com/tidwall/gjson"
	lua "github.com/yuin/gopher-lua"

	"latlng/internal/lang/filter"
	"latlng/internal/spatial/geo"
)

// Condition returns the program as a WHEREEVAL. Each object is a run of its own,
// under the limits as they are then.
func (p *Program) Condition(args [][]byte, limits *Limits) filter.Condition {
	argv := make([][]byte, len(args))
	for i, arg := range args {
		argv[i] = bytes.Clone(arg)
	}
	return func(id []byte, g geo.Geometry, fields filter.Fields, _ filter.Zone) (passes bool, err error) {
		err = run(p, *limits, func(m *machine) {
			m.input("ARGV", func() lua.LValue { return m.list(argv) })
			m.input("ID", func() lua.LValue { return m.newString(id) })
			m.input("FIELDS", func() lua.LValue { return m.fields(g, fields) })
			m.input("PROPERTIES", func() lua.LValue { return m.properties(g) })
			passes = isMatch(m.execute())
		})
		return passes, err
	}
}

// isMatch reads a WHEREEVAL's result as Tile38 does: 0 and anything empty mean no.
func isMatch(v lua.LValue) bool {
	if table, ok := v.(*lua.LTable); ok {
		key, _ := table.Next(lua.LNil)
		return key != lua.LNil
	}
	return lua.LVAsBool(v) && v != lua.LNumber(0) && v != lua.LString("")
}

func (m *machine) fields(g geo.Geometry, fields filter.Fields) *lua.LTable {
	table := m.newTable(0, fields.Len()+1)
	table.RawSetString("z", lua.LNumber(g.Z()))
	for name, v := range fields.All() {
		table.RawSet(m.newString(name), m.fromField(v))
	}
	return table
}

// fromField converts a field. As in Tile38, an object or an array is its JSON text.
func (m *machine) fromField(v filter.Value) lua.LValue {
	switch v.Kind() {
	case filter.Number:
		n, _ := v.Number()
		return lua.LNumber(n)
	case filter.False, filter.True:
		return lua.LBool(v.Kind() == filter.True)
	case filter.Null:
		return lua.LNil
	}
	return m.newString(v.Text())
}

func (m *machine) properties(g geo.Geometry) lua.LValue {
	properties := gjson.Get(g.Members(), "properties")
	if !properties.IsObject() {
		return m.newTable(0, 0)
	}
	m.charge(len(properties.Raw))
	return m.fromJSON(properties, 0)
}

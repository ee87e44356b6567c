package script

import (
	"errors"

	"github.com/tidwall/redcon"
	lua "github.com/yuin/gopher-lua"

	"latlng/internal/spatial/geo"
)

var errNoCalls = errors.New("commands are not supported in WHEREEVAL")

// serverLibrary is tile38, which is also called redis.
func (m *machine) serverLibrary() *lua.LTable {
	tag := func(name string) lua.LGFunction {
		return func(state *lua.LState) int {
			state.Push(m.tagged(name, state.CheckString(1)))
			return 1
		}
	}
	return m.state.SetFuncs(m.state.NewTable(), map[string]lua.LGFunction{
		"call": func(state *lua.LState) int {
			reply, err := m.call()
			if err != nil {
				state.RaiseError("%v", err)
			}
			state.Push(m.fromReply(reply))
			return 1
		},
		"pcall": func(state *lua.LState) int {
			if reply, err := m.call(); err != nil {
				m.charge(len(err.Error()))
				state.Push(m.tagged("err", err.Error()))
			} else {
				state.Push(m.fromReply(reply))
			}
			return 1
		},
		"status_reply": tag("ok"),
		"error_reply":  tag("err"),
		"sha1hex": func(state *lua.LState) int {
			state.Push(m.newString([]byte(SHA(state.CheckString(1)))))
			return 1
		},
		"distance_to": func(state *lua.LState) int {
			point := func(arg int) geo.Point {
				return geo.Point{Lat: float64(state.CheckNumber(arg)), Lon: float64(state.CheckNumber(arg + 1))}
			}
			state.Push(lua.LNumber(geo.Meters(point(1), point(3))))
			return 1
		},
	})
}

// call runs the command that is on the stack. Its words are paid for, which
// bounds what one script can add to the log.
func (m *machine) call() (redcon.RESP, error) {
	if m.caller == nil {
		return redcon.RESP{}, errNoCalls
	}
	for m.state.GetTop() > 0 && m.state.Get(-1) == lua.LNil { // as from an optional ARGV[n]
		m.state.Pop(1)
	}
	m.state.CheckAny(1)
	words := make([][]byte, m.state.GetTop())
	for i := range words {
		word := m.state.CheckString(i + 1)
		m.charge(slotCost + len(word))
		words[i] = []byte(word)
	}
	encoded, err := m.caller(words)
	_, reply := redcon.ReadNextRESP(encoded)
	if reply.Type == redcon.Error {
		err = errors.New(reply.String())
	}
	return reply, err
}

// fromReply converts the reply to a call. As in Redis, nil becomes false.
func (m *machine) fromReply(reply redcon.RESP) lua.LValue {
	m.tick()
	switch {
	case reply.Type == redcon.Integer:
		return lua.LNumber(reply.Int())
	case reply.Type == redcon.String:
		return m.tagged("ok", reply.String())
	case reply.Count < 0: // a nil array
		return lua.LFalse
	case reply.Type == redcon.Array:
		table := m.newTable(reply.Count, 0)
		for item := range reply.ForEach {
			table.Append(m.fromReply(item))
		}
		return table
	case reply.Data == nil:
		return lua.LFalse
	}
	return m.newString(reply.Data)
}

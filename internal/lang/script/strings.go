package script

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

func (m *machine) stringLibrary() *lua.LTable {
	standard := m.open(lua.OpenString)
	functions := map[string]lua.LGFunction{
		"find": m.find, "match": m.match, "gmatch": m.gmatch, "gsub": m.gsub, "format": m.format, "rep": m.rep,
	}
	for _, name := range []string{"byte", "len", "sub"} { // these copy nothing
		functions[name] = builtin(standard, name)
	}
	for _, name := range []string{"char", "lower", "reverse", "upper"} { // these give about as much as they take
		f := builtin(standard, name)
		functions[name] = func(state *lua.LState) int {
			results := f(state)
			m.charge(len(lua.LVAsString(state.Get(-1))))
			return results
		}
	}
	return m.state.SetFuncs(m.state.NewTable(), functions)
}

// withExponents fixes gopher-lua's tonumber, which reads 1.0e3 but not 1e3.
func withExponents(tonumber lua.LGFunction) lua.LGFunction {
	return func(state *lua.LState) int {
		if s, ok := state.Get(1).(lua.LString); ok && state.GetTop() == 1 && strings.ContainsAny(string(s), "eE") {
			if n, err := strconv.ParseFloat(strings.TrimSpace(string(s)), 64); err == nil {
				state.Push(lua.LNumber(n))
				return 1
			}
		}
		return tonumber(state)
	}
}

func (m *machine) rep(state *lua.LState) int {
	s, count := state.CheckString(1), state.CheckInt(2)
	if s == "" || count <= 0 {
		return push(state, "")
	}
	m.charge(len(s) * min(count, math.MaxInt/len(s)))
	return push(state, strings.Repeat(s, count))
}

// directive is what Lua's format allows after a percent sign: at most two digits of width and precision.
var directive = regexp.MustCompile(`^[-+ #0]{0,5}\d{0,2}(?:\.\d{0,2})?[cdiuoxXeEfgGqs%]`)

func (m *machine) format(state *lua.LState) int {
	var out strings.Builder
	rest, arg := state.CheckString(1), 2
	for {
		m.tick()
		plain, after, found := strings.Cut(rest, "%")
		m.write(&out, plain)
		if !found {
			return push(state, out.String())
		}
		spec := directive.FindString(after)
		switch spec {
		case "":
			state.RaiseError("invalid option '%%%.4s' to 'format'", after)
		case "%":
			m.write(&out, "%")
		default:
			m.write(&out, formatOne(state, spec, arg))
			arg++
		}
		rest = after[len(spec):]
	}
}

func formatOne(state *lua.LState, spec string, arg int) string {
	flags, verb := "%"+spec[:len(spec)-1], spec[len(spec)-1:]
	switch verb {
	case "c":
		return string([]byte{byte(state.CheckInt(arg))})
	case "d", "i", "u":
		return fmt.Sprintf(flags+"d", int64(state.CheckNumber(arg)))
	case "o", "x", "X":
		return fmt.Sprintf(flags+verb, int64(state.CheckNumber(arg)))
	case "q", "s":
		return fmt.Sprintf(flags+verb, state.CheckAny(arg).String())
	}
	return fmt.Sprintf(flags+verb, float64(state.CheckNumber(arg)))
}

// start reads the optional, one-based and perhaps negative position at which a search begins.
func start(state *lua.LState, arg, length int) int {
	position := state.OptInt(arg, 1)
	if position < 0 {
		position += length + 1
	}
	return min(max(position, 1)-1, length)
}

func (m *machine) find(state *lua.LState) int {
	p := m.newMatcher()
	from := start(state, 3, len(p.text))
	var begin, end int
	if state.ToBool(4) {
		begin = strings.Index(p.text[from:], p.pattern)
		if begin >= 0 {
			begin += from
			end = begin + len(p.pattern)
		}
	} else {
		begin, end = p.search(from)
	}
	if begin < 0 {
		state.Push(lua.LNil)
		return 1
	}
	state.Push(lua.LNumber(begin + 1))
	state.Push(lua.LNumber(end))
	for i := range p.captures {
		state.Push(p.capture(i, begin, end))
	}
	return 2 + len(p.captures)
}

func (m *machine) match(state *lua.LState) int {
	p := m.newMatcher()
	begin, end := p.search(start(state, 3, len(p.text)))
	if begin < 0 {
		state.Push(lua.LNil)
		return 1
	}
	return p.pushCaptures(begin, end)
}

func (m *machine) gmatch(state *lua.LState) int {
	m.charge(closureCost + maxCaptures*slotCost)
	p, from := m.newMatcher(), 0
	state.Push(state.NewFunction(func(*lua.LState) int {
		begin, end := p.search(from)
		if begin < 0 {
			return 0
		}
		from = max(end, begin+1)
		return p.pushCaptures(begin, end)
	}))
	return 1
}

func (m *machine) gsub(state *lua.LState) int {
	p := m.newMatcher()
	state.CheckTypes(3, lua.LTString, lua.LTNumber, lua.LTTable, lua.LTFunction)
	with, limit := state.Get(3), state.OptInt(4, math.MaxInt)
	if strings.HasPrefix(p.pattern, "^") {
		limit = min(limit, 1)
	}
	var out strings.Builder
	copied, count := 0, 0
	for from := 0; count < limit; count++ {
		begin, end := p.search(from)
		if begin < 0 {
			break
		}
		m.write(&out, p.text[copied:begin])
		p.replace(&out, with, begin, end)
		copied, from = end, max(end, begin+1)
	}
	m.write(&out, p.text[copied:])
	state.Push(lua.LString(out.String()))
	state.Push(lua.LNumber(count))
	return 2
}

// replace writes what gsub puts in place of a match.
func (p *matcher) replace(out *strings.Builder, with lua.LValue, begin, end int) {
	state := p.m.state
	var value lua.LValue
	switch with := with.(type) {
	case *lua.LTable:
		value = with.RawGet(p.capture(0, begin, end))
	case *lua.LFunction:
		state.Push(with)
		state.Call(p.pushCaptures(begin, end), 1)
		value = state.Get(-1)
		state.Pop(1)
	default:
		p.expand(out, lua.LVAsString(with), begin, end)
		return
	}
	switch {
	case lua.LVIsFalse(value):
		p.m.write(out, p.text[begin:end])
	case lua.LVCanConvToString(value):
		p.m.write(out, lua.LVAsString(value))
	default:
		state.RaiseError("invalid replacement value (a %s)", value.Type())
	}
}

// expand writes a template in which %0 is the match, and %1 to %9 its captures.
func (p *matcher) expand(out *strings.Builder, template string, begin, end int) {
	for {
		p.m.tick()
		plain, after, _ := strings.Cut(template, "%")
		p.m.write(out, plain)
		switch {
		case after == "":
			return
		case after[0] == '0':
			p.m.write(out, p.text[begin:end])
		case inClass(after[0], 'd'):
			p.m.write(out, lua.LVAsString(p.capture(int(after[0]-'1'), begin, end)))
		default:
			p.m.write(out, after[:1])
		}
		template = after[1:]
	}
}

package script

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	lua "github.com/yuin/gopher-lua"
)

// machine is an interpreter and the state of its current run.
type machine struct {
	state   *lua.LState
	globals *lua.LTable // scripts read it through an empty table, and never hold either
	timer   *time.Timer

	budget  budget
	program *Program
	caller  Caller   // nil in WHEREEVAL
	inputs  []string // globals that belong to this run
	grown   map[tablePart]struct{}
}

var machines = sync.Pool{New: func() any { return newMachine() }}

// safeBuiltins are the base functions that are taken as they are.
var safeBuiltins = []string{
	"_VERSION", "assert", "error", "ipairs", "next", "pairs", "rawequal", "rawget", "select", "tostring", "type", "unpack",
}

func newMachine() *machine {
	state := lua.NewState(lua.Options{
		SkipOpenLibs:     true,
		CallStackSize:    200,
		RegistrySize:     256,
		RegistryGrowStep: 4096,
		RegistryMaxSize:  64 << 10,
	})
	m := &machine{state: state, globals: state.NewTable()}
	m.budget.Context = context.Background()
	m.timer = time.AfterFunc(time.Hour, func() { m.budget.expired.Store(true) })
	m.timer.Stop()

	base := m.open(lua.OpenBase)
	for _, name := range safeBuiltins {
		m.globals.RawSetString(name, base.RawGetString(name))
	}
	state.SetFuncs(m.globals, m.guards())
	state.SetFuncs(m.globals, map[string]lua.LGFunction{
		"pcall": m.pcall, "xpcall": m.xpcall, "tonumber": withExponents(builtin(base, "tonumber")),
	})

	math := m.open(lua.OpenMath)
	math.RawSetString("randomseed", lua.LNil) // the generator is shared by the process
	system, clock := m.open(lua.OpenOs), state.NewTable()
	for _, name := range []string{"clock", "difftime"} { // replay never runs a script, so it may read the time
		clock.RawSetString(name, system.RawGetString(name))
	}
	text, server := m.stringLibrary(), m.serverLibrary()
	for name, library := range map[string]*lua.LTable{
		"math": math, "os": clock, "string": text, "table": m.tableLibrary(), "json": m.jsonLibrary(), "tile38": server, "redis": server,
	} {
		// Userdata cannot be written, by assignment or by the table library.
		view := state.NewUserData()
		view.Metatable = m.readOnly(library, "attempt to modify library member '%s'")
		m.globals.RawSetString(name, view)
	}
	state.SetMetatable(lua.LString(""), m.readOnly(text, "attempt to set member '%s' of a string"))
	state.Env = state.NewTable()
	state.Env.Metatable = m.readOnly(m.globals, "attempt to create global variable '%s'")
	state.SetContext(&m.budget)
	return m
}

// open returns the table of a standard library.
func (m *machine) open(library lua.LGFunction) *lua.LTable {
	library(m.state)
	defer m.state.SetTop(0)
	return m.state.CheckTable(m.state.GetTop())
}

// readOnly returns a metatable that reads from contents and refuses writes.
func (m *machine) readOnly(contents *lua.LTable, refusal string) *lua.LTable {
	meta := m.state.NewTable()
	meta.RawSetString("__index", contents)
	meta.RawSetString("__newindex", m.state.NewFunction(func(state *lua.LState) int {
		state.RaiseError(refusal, state.Get(2).String())
		return 0
	}))
	return meta
}

// run calls body on a pooled machine, and returns any Lua error that it raises.
func run(p *Program, limits Limits, body func(*machine)) error {
	timed, left := !limits.Deadline.IsZero(), time.Until(limits.Deadline)
	if timed && left <= 0 {
		return ErrTime
	}
	m := machines.Get().(*machine)
	m.program = p
	m.budget.limits, m.budget.steps = limits, 0
	m.budget.memory = len(p.Source) // its constants
	if timed {
		m.timer.Reset(left)
	}
	m.state.Push(m.state.NewFunction(func(*lua.LState) int {
		body(m)
		return 0
	}))
	err := m.state.PCall(0, 0, nil)
	fired := timed && !m.timer.Stop()
	switch {
	case m.budget.err != nil:
		return m.budget.err
	case err != nil:
		return failure(thrown(err))
	case !fired:
		// Only a machine that ended in good order is used again.
		m.forget()
		machines.Put(m)
	}
	return nil
}

func (m *machine) forget() {
	for _, name := range m.inputs {
		m.globals.RawSetString(name, lua.LNil)
	}
	m.program, m.caller, m.grown, m.inputs = nil, nil, nil, m.inputs[:0]
}

// input sets a global for this run, if the program could read it.
func (m *machine) input(name string, build func() lua.LValue) {
	if m.program.names[name] {
		m.globals.RawSetString(name, build())
		m.inputs = append(m.inputs, name)
	}
}

// execute runs the program and returns its first result.
func (m *machine) execute() lua.LValue {
	m.state.Push(m.state.NewFunctionFromProto(m.program.proto))
	m.state.Call(0, 1)
	return m.state.Get(-1)
}

// tick counts a step of a library function, and raises an error at a limit.
func (m *machine) tick() {
	if !m.budget.step() {
		m.state.RaiseError("%v", m.budget.err)
	}
}

// charge counts bytes before they are allocated, and raises an error at the limit.
func (m *machine) charge(bytes int) {
	if !m.budget.allocate(bytes) {
		m.state.RaiseError("%v", m.budget.err)
	}
}

// write appends to a string that is being built, paying first.
func (m *machine) write(to *strings.Builder, s string) {
	m.charge(len(s))
	to.WriteString(s)
}

// pcall is Lua's, except that the message of an error, a new string, is paid for.
func (m *machine) pcall(state *lua.LState) int {
	state.CheckAny(1)
	// Without a handler, gopher-lua's errors detach the closures of all frames from their locals.
	keep := state.NewFunction(func(*lua.LState) int { return 1 })
	if err := state.PCall(state.GetTop()-1, lua.MultRet, keep); err != nil {
		value := thrown(err)
		m.charge(len(lua.LVAsString(value)))
		state.Push(lua.LFalse)
		state.Push(value)
		return 2
	}
	state.Insert(lua.LTrue, 1)
	return state.GetTop()
}

func (m *machine) xpcall(state *lua.LState) int {
	handler := state.CheckFunction(2)
	state.SetTop(1)
	results := m.pcall(state)
	if state.Get(-results) == lua.LFalse {
		state.Insert(handler, state.GetTop())
		state.Call(1, 1)
	}
	return results
}

// thrown returns the value that a script gave to error.
func thrown(err error) lua.LValue {
	if raised, ok := errors.AsType[*lua.ApiError](err); ok {
		return raised.Object
	}
	return lua.LString(err.Error())
}

// An ErrorReply is the text of a script's {err = text}, which may begin with a code of its own.
type ErrorReply string

func (e ErrorReply) Error() string { return string(e) }

// failure words a thrown value, which may be an error reply.
func failure(v lua.LValue) error {
	if table, ok := v.(*lua.LTable); ok && table.RawGetString("err") != lua.LNil {
		return ErrorReply(oneLine(table.RawGetString("err").String()).Error())
	}
	return oneLine(v.String())
}

// Package script runs Lua for EVAL and WHEREEVAL, within limits.
//
// A script sees only what machine.go gives it: no files, no OS, no loading of
// code and no metatables. Its globals and libraries cannot be written, so one
// pooled interpreter serves script after script with nothing left behind.
//
// gopher-lua can be stopped between instructions, but it has no limit on
// memory, and one instruction or library call can run for hours or allocate
// gigabytes. So a script is rewritten before it is compiled, to be charged for each
// concatenation, table, new key and closure (rewrite.go, guards.go), and the
// library functions whose cost the caller chooses are replaced by ones that charge
// as they go (strings.go, pattern.go, tables.go, json.go).
package script

import (
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/parse"
)

// MaxSource is the length of the longest script. Compiling cannot be
// interrupted, and takes time quadratic in the number of constants.
const MaxSource = 64 << 10

// chunkName stands before the line number in a script's errors.
const chunkName = "script"

func init() {
	// Lua 5.0's implicit "arg" is a table that no guard would charge for.
	lua.CompatVarArg = false
}

// Program is a compiled script. It is immutable, and safe for concurrent use.
type Program struct {
	Source string
	SHA    string // of Source, in lower-case hex

	proto *lua.FunctionProto
	names map[string]bool // that it mentions; the other inputs need not be built
}

// Compile checks and compiles a script.
func Compile(source string) (*Program, error) {
	if len(source) > MaxSource {
		return nil, fmt.Errorf("script is longer than %d bytes", MaxSource)
	}
	chunk, err := parse.Parse(strings.NewReader(source), chunkName)
	if err != nil {
		return nil, oneLine(err.Error())
	}
	r := rewriter{names: map[string]bool{}}
	chunk = r.block(chunk)
	if r.tooDeep {
		return nil, fmt.Errorf("script is nested more than %d deep", maxSyntaxDepth)
	}
	proto, err := lua.Compile(chunk, chunkName)
	if err != nil {
		return nil, oneLine(err.Error())
	}
	return &Program{Source: source, SHA: SHA(source), proto: proto, names: r.names}, nil
}

// SHA returns the name by which EVALSHA knows a script.
func SHA(source string) string {
	sum := sha1.Sum([]byte(source))
	return hex.EncodeToString(sum[:])
}

// Caller runs one command for a script, and returns its reply in RESP2, valid until the next call.
type Caller func(words [][]byte) (reply []byte, err error)

// Run runs the program as EVAL does, and returns its first result.
func (p *Program) Run(keys, args [][]byte, limits Limits, call Caller) (result Value, err error) {
	err = run(p, limits, func(m *machine) {
		m.caller = call
		m.input("KEYS", func() lua.LValue { return m.list(keys) })
		m.input("ARGV", func() lua.LValue { return m.list(args) })
		result = m.export(m.execute(), Map, 0)
	})
	return result, err
}

// maxMessage bounds an error's text, which a script may choose.
const maxMessage = 1024

func oneLine(message string) error {
	return errors.New(strings.Join(strings.Fields(message[:min(len(message), maxMessage)]), " "))
}

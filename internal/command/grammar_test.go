package command

import (
	"bytes"
	"encoding/json"
	"testing"
	"time"

	"github.com/tidwall/redcon"

	"latlng/internal/config"
	"latlng/resp"
)

// Any words, in any format, get one well-formed reply, and never a panic.
func FuzzCommands(f *testing.F) {
	for _, row := range rows {
		f.Add(string(bytes.Join(example(row), []byte(" "))))
	}
	f.Add("SET k a FIELD n {\"a\":[1]} EX 5 AT 1e9 NX POINT 1 2 3 RETURN WITHFIELDS HASH 4")
	f.Add("JSET k text a.-1.b\\. [1] RAW")
	f.Add("TIMEOUT 5 JGET k point coordinates.#(>0)#")
	f.Add("FSET k point XX \xff\" nan RETURN WITHFIELDS")
	s := start(f, func(c *config.Config) { c.ScriptTimeout = 50 * time.Millisecond })
	f.Fuzz(func(t *testing.T, line string) {
		for _, format := range []resp.Format{{}, {JSON: true}} {
			for _, request := range []string{"FLUSHDB", "SET k point FIELD n 1 POINT 1 1", `SET k text STRING {"a":[]}`, line} {
				p := parser{service: s.Service, user: rootUser}
				st := p.prepare(bytes.Split([]byte(request), []byte(" ")))
				if !st.mode.nests() {
					return
				}
				x := call{service: s.Service, user: rootUser, reply: resp.NewWriter(format, 1<<24), alone: true}
				if st.err == nil {
					x.lock(st.mode)
				}
				x.answer(&st)
				x.finish()
				n, reply := redcon.ReadNextRESP(x.reply.Bytes())
				if n != len(x.reply.Bytes()) || format.JSON && !json.Valid(reply.Data) || bytes.Contains(reply.Raw, []byte("; the server's log has")) {
					t.Fatalf("%q got %q", request, x.reply.Bytes())
				}
			}
		}
	})
}

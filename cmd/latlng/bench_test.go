package main

import (
	"net"
	"strings"
	"testing"

	"github.com/tidwall/redcon"

	"latlng/internal/storage/logtest"
)

// fakeTile38 has the few of Tile38's commands that a search workload needs, and refuses others as it does.
func fakeTile38(t *testing.T) (addr string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	logtest.Must(t, err)
	t.Cleanup(func() { listener.Close() })
	go redcon.Serve(listener, func(conn redcon.Conn, command redcon.Command) { //nolint:errcheck // it ends with the listener
		switch name := string(command.Args[0]); name {
		case "INFO":
			conn.WriteBulkString("# Server\r\ntile38_version:1.37.0\r\n")
		case "SET":
			conn.WriteString("OK")
		case "WITHIN", "PDELCHAN", "PDELHOOK", "DROP":
			conn.WriteInt(0)
		default:
			conn.WriteError("ERR unknown command '" + name + "'")
		}
	}, nil, nil)
	return listener.Addr().String()
}

func TestOnlyBenchTakesTile38AsItsServer(t *testing.T) {
	addr := fakeTile38(t)
	out := mustRun(t, "bench", "within", "--addr", addr, "--scale", "0.0001", "--rounds", "1")
	if !strings.Contains(out, "A is Tile38 1.37.0") || !strings.Contains(out, "queries/s") {
		t.Errorf("got %s", out)
	}
	mustFail(t, "is not latlng", "export", "fleet", "--addr", addr)
	mustFail(t, "is not latlng", "hook", "list", "--addr", addr)
}

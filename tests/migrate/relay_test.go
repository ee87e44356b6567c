package migrate

import (
	"io"
	"net"
	"sync"
	"testing"
)

// A relay passes connections on to a server. New ones wait while its gate is locked.
type relay struct {
	addr string
	gate sync.Mutex
}

func startRelay(t *testing.T, target string) *relay {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	r := &relay{addr: listener.Addr().String()}
	pipe := func(to, from net.Conn) {
		_, _ = io.Copy(to, from) // either way, it is over
		to.Close()
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			r.gate.Lock()
			server, err := net.Dial("tcp", target)
			r.gate.Unlock()
			if err != nil {
				client.Close()
				continue
			}
			go pipe(client, server)
			go pipe(server, client)
		}
	}()
	return r
}

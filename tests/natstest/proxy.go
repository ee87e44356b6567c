package natstest

import (
	"io"
	"net"
	"sync"
	"testing"
)

// A Proxy stands between one client and every server. While it is cut it holds bytes back and keeps
// connections open, as a broken network does, and afterwards it delivers them late.
type Proxy struct {
	URL string

	mu      sync.Mutex
	changed sync.Cond
	held    Direction
}

// A Direction is a set of the ways in which bytes flow.
type Direction uint8

// The directions.
const (
	ToServer Direction = 1 << iota
	ToClient
	BothWays = ToServer | ToClient
)

// Proxy returns a new proxy to the servers.
func (s *Servers) Proxy(tb testing.TB) *Proxy {
	tb.Helper()
	p := new(Proxy)
	p.changed.L = &p.mu
	var addrs []string
	for _, target := range s.Addrs {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			tb.Fatal(err)
		}
		tb.Cleanup(func() { listener.Close() })
		addrs = append(addrs, listener.Addr().String())
		go p.serve(listener, target)
	}
	tb.Cleanup(p.Heal)
	p.URL = urlOf(addrs)
	return p
}

// Cut holds back what flows in some direction.
func (p *Proxy) Cut(d Direction) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.held = d
	p.changed.Broadcast()
}

// Heal lets everything through.
func (p *Proxy) Heal() { p.Cut(0) }

func (p *Proxy) serve(listener net.Listener, target string) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		server, err := net.Dial("tcp", target)
		if err != nil {
			client.Close()
			continue
		}
		go p.pump(server, client, ToServer)
		go p.pump(client, server, ToClient)
	}
}

func (p *Proxy) pump(dst io.WriteCloser, src io.Reader, d Direction) {
	defer dst.Close()
	for buf := make([]byte, 64<<10); ; {
		n, readErr := src.Read(buf)
		p.mu.Lock()
		for p.held&d != 0 {
			p.changed.Wait()
		}
		p.mu.Unlock()
		if _, err := dst.Write(buf[:n]); err != nil || readErr != nil {
			return
		}
	}
}

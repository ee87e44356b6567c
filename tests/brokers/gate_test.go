package brokers

import (
	"crypto/tls"
	"math"
	"net"
	"sync"
	"testing"
)

// A gate stands between latlng and a service. It can hold connections' bytes back and deliver them
// late, as a broken network does, and it can be the TLS end of a service that has none.
type gate struct {
	addr, target string

	mu       sync.Mutex
	changed  sync.Cond
	accepted int
	held     int // this many connections are held, from the first
	waiting  int // reads that are being held
	open     map[net.Conn]bool
	tls      *tls.Config
}

func newGate(tb testing.TB, target string) *gate {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(tb)
	g := &gate{addr: listener.Addr().String(), target: target, open: map[net.Conn]bool{}}
	g.changed.L = &g.mu
	tb.Cleanup(func() {
		listener.Close()
		g.sever()
	})
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			g.admit(near)
		}
	}()
	return g
}

func (g *gate) admit(near net.Conn) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.accepted++
	far, err := net.Dial("tcp", g.target)
	if err != nil {
		near.Close()
		return
	}
	if g.tls != nil {
		near = tls.Server(near, g.tls)
	}
	g.open[far] = true
	go g.pump(far, near, g.accepted)
	go g.pump(near, far, g.accepted)
}

func (g *gate) pump(dst, src net.Conn, number int) {
	defer g.change(func() { delete(g.open, dst) })
	defer dst.Close()
	for buf := make([]byte, 64<<10); ; {
		n, readErr := src.Read(buf)
		g.mu.Lock()
		for g.waiting++; number <= g.held; {
			g.changed.Wait()
		}
		g.waiting--
		g.mu.Unlock()
		if _, err := dst.Write(buf[:n]); err != nil || readErr != nil {
			return
		}
	}
}

func (g *gate) change(f func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	f()
	g.changed.Broadcast()
}

func (g *gate) count(field *int) (n int) {
	g.change(func() { n = *field })
	return n
}

// holdOpen holds the connections that there are, and lets new ones through.
func (g *gate) holdOpen() { g.change(func() { g.held = g.accepted }) }

func (g *gate) holdAll() { g.change(func() { g.held = math.MaxInt }) }

func (g *gate) release() { g.change(func() { g.held = 0 }) }

// sever closes every connection, and so drops what was held.
func (g *gate) sever() {
	g.change(func() {
		for far := range g.open {
			far.Close()
		}
		g.held = 0
	})
}

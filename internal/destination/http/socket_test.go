package http

import (
	"bufio"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"runtime"
	"sync"
	"syscall"
	"testing"

	"latlng/internal/destination"
	"latlng/tests/harness"
)

// A corked connection collects what is written, for a test to send in pieces of its choice.
type corked struct {
	net.Conn
	on   bool
	held []byte
}

func (c *corked) Write(b []byte) (int, error) {
	if !c.on {
		return c.Conn.Write(b)
	}
	c.held = append(c.held, b...)
	return len(b), nil
}

func awaitBytes(c net.Conn) {
	raw, _ := c.(syscall.Conn).SyscallConn()
	for arrived := false; !arrived; runtime.Gosched() {
		_ = raw.Control(func(fd uintptr) { arrived = readable(fd) })
	}
}

// The receiver answers the first request with 200, sends another 200 unasked, and answers every later
// request with 500. The stray response is in a different buffer in each case.
func TestWhatArrivedBeforeARequestIsNotItsReply(t *testing.T) {
	certificate := harness.NewCertificate(t)
	for name, c := range map[string]struct {
		scheme string
		along  int // bytes of the stray response that travel with the first
		idle   bool
	}{
		"in the kernel":                  {"http", 0, true},
		"read with the last reply":       {"http", 999, false},
		"in the kernel, beneath TLS":     {"https", 0, true},
		"in the TLS stream":              {"https", 999, false},
		"part of a TLS record":           {"https", 9, false},
		"part of a TLS record's framing": {"https", 2, false},
	} {
		t.Run(name, func(t *testing.T) {
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			if err != nil {
				t.Fatal(err)
			}
			var receiver sync.WaitGroup
			defer receiver.Wait()
			defer listener.Close()
			answered := make(chan struct{})
			accept := func(serve func(*corked, io.Writer, *bufio.Reader)) {
				socket, err := listener.Accept()
				if err != nil {
					return
				}
				defer socket.Close()
				cork := &corked{Conn: socket}
				var stream net.Conn = cork
				if c.scheme == "https" {
					stream = tls.Server(cork, certificate.Config)
				}
				if in := bufio.NewReader(stream); readRequest(in) {
					serve(cork, stream, in)
				}
			}
			receiver.Go(func() {
				accept(func(cork *corked, out io.Writer, in *bufio.Reader) {
					cork.on = true
					_, _ = io.WriteString(out, answer(200))
					cut := len(cork.held) + c.along
					_, _ = io.WriteString(out, answer(200))
					cut = min(cut, len(cork.held))
					_, _ = cork.Conn.Write(cork.held[:cut])
					if <-answered; c.idle || readRequest(in) {
						_, _ = cork.Conn.Write(cork.held[cut:])
						readRequest(in)
					}
				})
				accept(func(_ *corked, out io.Writer, _ *bufio.Reader) { _, _ = io.WriteString(out, answer(500)) })
			})

			var socket net.Conn
			client := newClient(t, destination.Config{RootCAs: certificate.Config.RootCAs, Dial: func(_ context.Context, network, address string) (_ net.Conn, err error) {
				socket, err = net.Dial(network, address)
				return socket, err
			}})
			defer client.Close()
			url := c.scheme + "://" + listener.Addr().String()
			first := client.post(url)
			close(answered)
			if c.idle {
				awaitBytes(socket)
			}
			if second := client.post(url); first.Status != http.StatusOK || second.Status != http.StatusInternalServerError {
				t.Errorf("%+v, and then %+v", first, second)
			}
		})
	}
}

func TestAGreetingIsNotAReply(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	client := newClient(t, destination.Config{Dial: func(_ context.Context, network, address string) (net.Conn, error) {
		socket, err := net.Dial(network, address)
		if err != nil {
			return nil, err
		}
		server, err := listener.Accept()
		if err == nil {
			t.Cleanup(func() { server.Close() })
			_, err = io.WriteString(server, answer(200))
			awaitBytes(socket)
		}
		return socket, err
	}})
	if got := client.post("http://" + listener.Addr().String()); got.Error != errEarly.Error() {
		t.Errorf("%+v", got)
	}
}

package server

import (
	"errors"
	"net"
	"sync"
)

// A sharedListener keeps a port open while one server after another accepts from it.
type sharedListener struct {
	port     net.Listener
	accepted chan acceptance
	closed   chan struct{}
	close    func() error
}

type acceptance struct {
	conn net.Conn
	err  error
}

// share returns nil for a port that is off, and so does newHandle on that.
func share(port net.Listener) *sharedListener {
	if port == nil {
		return nil
	}
	l := &sharedListener{port: port, accepted: make(chan acceptance), closed: make(chan struct{})}
	l.close = sync.OnceValue(func() error {
		close(l.closed)
		return port.Close()
	})
	go l.accept()
	return l
}

func (l *sharedListener) accept() {
	for {
		conn, err := l.port.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		select {
		case l.accepted <- acceptance{conn, err}:
		case <-l.closed:
			if err == nil {
				_ = conn.Close()
			}
			return
		}
	}
}

func (l *sharedListener) Close() error {
	if l == nil {
		return nil
	}
	return l.close()
}

// A listenerHandle is one server's use of a sharedListener. Closing it leaves the port open.
type listenerHandle struct {
	from  *sharedListener
	ended chan struct{}
	end   func()
}

func (l *sharedListener) newHandle() net.Listener {
	if l == nil {
		return nil
	}
	ended := make(chan struct{})
	return &listenerHandle{l, ended, sync.OnceFunc(func() { close(ended) })}
}

func (l *listenerHandle) Accept() (net.Conn, error) {
	select {
	case a := <-l.from.accepted:
		return a.conn, a.err
	case <-l.ended:
		return nil, net.ErrClosed
	}
}

func (l *listenerHandle) Addr() net.Addr { return l.from.port.Addr() }

func (l *listenerHandle) Close() error {
	l.end()
	return nil
}

// Package hangup ends connections so that their clients can read why.
package hangup

import (
	"crypto/tls"
	"io"
	"net"
	"sync"
	"time"
)

// LingerTime is how long a client that is being refused is given to read the reason.
const LingerTime = time.Second

// Linger ends the output and reads what the client is still sending. Closing a
// socket with unread input resets it, which can cost the client its last replies.
func Linger(socket net.Conn) {
	half, ok := socket.(interface{ CloseWrite() error })
	if !ok || socket.SetDeadline(time.Now().Add(LingerTime)) != nil || half.CloseWrite() != nil {
		return
	}
	_, _ = io.Copy(io.Discard, socket)
}

// Transport returns the connection beneath TLS.
func Transport(socket net.Conn) net.Conn {
	if secure, ok := socket.(*tls.Conn); ok {
		return secure.NetConn()
	}
	return socket
}

// Slots is how many refused connections may stay open, beyond a port's limit.
func Slots(limit int) int { return min(max(limit/16, 4), 64) }

// A Refuser turns away the connections that a port has no room for.
type Refuser struct {
	// AfterRequest holds the message back until the client has spoken. An HTTP client
	// discards a response that comes before its request.
	AfterRequest bool

	message []byte
	slots   chan struct{}
	telling sync.WaitGroup
}

// NewRefuser returns the Refuser of a port that takes limit connections.
func NewRefuser(limit int, message []byte) *Refuser {
	return &Refuser{message: message, slots: make(chan struct{}, Slots(limit))}
}

// Refuse sends the message and closes the socket, without waiting for the client.
func (r *Refuser) Refuse(socket net.Conn) {
	select {
	case r.slots <- struct{}{}:
		r.telling.Go(func() {
			r.tell(socket)
			<-r.slots
		})
	default:
		// In a flood there is no descriptor to wait with. A new socket takes a short write at
		// once, but TLS would first need a handshake.
		if Transport(socket) == socket {
			_, _ = socket.Write(r.message)
		}
		_ = Transport(socket).Close()
	}
}

func (r *Refuser) tell(socket net.Conn) {
	defer Transport(socket).Close()
	if r.AfterRequest {
		_ = socket.SetDeadline(time.Now().Add(LingerTime))
		_, _ = socket.Read(make([]byte, 1))
	}
	_ = socket.SetDeadline(time.Now().Add(LingerTime))
	if _, err := socket.Write(r.message); err == nil {
		Linger(socket)
	}
}

// Wait returns once every refused connection is closed. No call of Refuse may follow.
func (r *Refuser) Wait() { r.telling.Wait() }

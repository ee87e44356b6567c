package amqp

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"sync/atomic"

	"latlng/internal/destination"
)

const (
	maxFrame = 128 << 10 // RabbitMQ's default
	// maxMethods is twice what can be due at once: a return and a confirm for each message in flight.
	maxMethods = 4 * maxChannels * maxMessages

	frameMethod, frameHeader, frameHeartbeat = 1, 2, 8
)

// A method is a class's id and, in the low half, the id within it.
type method uint32

const basicAck, basicNack method = 60<<16 | 80, 60<<16 | 120

// layouts has the fields of each method that a broker sends to a publisher. A digit is that many
// bytes, s is a short string, and l a long string or a table.
var layouts = map[method]string{
	10<<16 | 10: "2lll", // connection.start
	10<<16 | 30: "8",    // connection.tune
	10<<16 | 41: "s",    // connection.open-ok
	10<<16 | 50: "2s4",  // connection.close
	10<<16 | 51: "",     // connection.close-ok
	10<<16 | 60: "s",    // connection.blocked
	10<<16 | 61: "",     // connection.unblocked
	20<<16 | 11: "l",    // channel.open-ok
	20<<16 | 20: "1",    // channel.flow
	20<<16 | 40: "2s4",  // channel.close
	20<<16 | 41: "",     // channel.close-ok
	40<<16 | 11: "",     // exchange.declare-ok
	50<<16 | 11: "s8",   // queue.declare-ok
	50<<16 | 21: "",     // queue.bind-ok
	60<<16 | 50: "2sss", // basic.return
	85<<16 | 11: "",     // confirm.select-ok
	basicAck:    "81",
	basicNack:   "81",
}

// A guard refuses the frames that the client would trust to its cost. The client reads a method's
// strings past the end of their frame, collects a returned body of any size, counts up to any delivery
// tag, and starts a goroutine for each frame that it does not expect.
type guard struct {
	published atomic.Uint64 // messages, on all channels
	largest   atomic.Uint64 // of their bodies
	methods   atomic.Int64  // received since the last flight began
}

// expect allows the replies to a flight.
func (g *guard) expect(f *destination.Flight) {
	g.methods.Store(0)
	g.published.Add(uint64(len(f.Messages)))
	for i := range f.Messages {
		size := uint64(len(f.Messages[i].Body))
		for known := g.largest.Load(); size > known && !g.largest.CompareAndSwap(known, size); {
			known = g.largest.Load()
		}
	}
}

func (g *guard) readFrame(dst []byte, in *bufio.Reader) ([]byte, error) {
	const head = 7
	dst, err := destination.AppendFull(dst, in, head)
	if err != nil {
		return nil, err
	}
	kind, channel, size := dst[0], binary.BigEndian.Uint16(dst[1:]), binary.BigEndian.Uint32(dst[3:])
	if size > maxFrame {
		return nil, fmt.Errorf("%w: a frame is over 128 KiB, or is not of AMQP 0-9-1", destination.ErrMalformed)
	}
	if dst, err = destination.AppendFull(dst, in, int(size)+1); err != nil {
		return nil, err
	}
	if !g.allows(kind, channel, dst[head:len(dst)-1]) {
		return nil, fmt.Errorf("%w: a frame answers nothing that was sent, or is not of its stated size", destination.ErrMalformed)
	}
	return dst, nil
}

func (g *guard) allows(kind byte, channel uint16, payload []byte) bool {
	switch kind {
	case frameHeartbeat:
		return true
	case frameHeader: // of a returned message, with the size of its body
		return channel != 0 && len(payload) >= 12 && binary.BigEndian.Uint64(payload[4:]) <= g.largest.Load()
	case frameMethod:
		if len(payload) < 4 || g.methods.Add(1) > maxMethods {
			return false
		}
		m, fields := method(binary.BigEndian.Uint32(payload)), payload[4:]
		layout, known := layouts[m]
		return known && fills(layout, fields) && (m != basicAck && m != basicNack || binary.BigEndian.Uint64(fields) <= g.published.Load())
	}
	return channel != 0
}

// fills reports whether the fields of a layout take up exactly these bytes.
func fills(layout string, b []byte) bool {
	for _, field := range []byte(layout) {
		var size uint64
		switch {
		case field == 's' && len(b) >= 1:
			size = 1 + uint64(b[0])
		case field == 'l' && len(b) >= 4:
			size = 4 + uint64(binary.BigEndian.Uint32(b))
		case field <= '9':
			size = uint64(field - '0')
		}
		if size == 0 || size > uint64(len(b)) {
			return false
		}
		b = b[size:]
	}
	return len(b) == 0
}

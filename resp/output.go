package resp

import (
	"sync"
	"sync/atomic"
	"time"

	"latlng/internal/budget"
	"latlng/internal/hangup"
)

const (
	maxPooled = 1 << 20
	// What a client that has not authenticated may leave unread.
	strangerReplyBytes = 64 << 10
	// A long write is made in steps of this size, so that progress shows.
	writeStep = 1 << 20
	// A client that has to be waited for, and takes nothing for this long, is
	// not reading.
	stallTime = 10 * time.Second
)

// A buffer is output, and what it waits for.
type buffer struct {
	data   []byte
	seq    uint64
	pushed int // how many of its bytes are pushes
	size   int // its part of the size of its queue
}

var buffers = sync.Pool{New: func() any { return new(buffer) }}

func (b *buffer) release() {
	// After a partial write, data is only the end of its array.
	if max(cap(b.data), b.size) <= maxPooled {
		*b = buffer{data: b.data[:0]}
		buffers.Put(b)
	}
}

// An outputQueue is a connection's output, in the order in which it will be sent.
type outputQueue struct {
	closed   atomic.Bool    // written under mu
	progress chan struct{}  // signalled when backlog falls or closed is set
	senders  sync.WaitGroup // added to under mu, and never once closed

	mu      sync.Mutex
	format  Format       // of pushes
	queue   []*buffer    // small additions join the last, so it is seldom longer than one
	held    *buffer      // takes the pushes, between HoldPushes and the end of Handle
	sending bool         // one goroutine at a time empties queue
	backlog int          // bytes queued or being written
	pushed  int          // the part of backlog that is pushes
	size    int          // of all its buffers. Unlike backlog, it falls only when a whole buffer is freed
	memory  budget.Meter // reports size
}

// footprint is the memory that some output is to blame for. A buffer from the pool may be far
// larger than what it now holds.
func footprint(data []byte) int { return min(cap(data), 2*len(data)) }

// grew accounts for a buffer that has been added, or added to. The lock is held.
func (o *outputQueue) grew(b *buffer) {
	if size := footprint(b.data); size > b.size {
		o.size, b.size = o.size+size-b.size, size
		o.memory.Set(o.size)
	}
}

// free releases a buffer that has left the queue. The lock is held.
func (o *outputQueue) free(b *buffer) {
	o.pushed, o.size = o.pushed-b.pushed, o.size-b.size
	o.memory.Set(o.size)
	b.release()
}

// acquireBuffer gives the Writer memory, unless it has some.
func (c *Conn) acquireBuffer() {
	if c.building == nil {
		c.building = buffers.Get().(*buffer)
		c.replies.buf = c.building.data
	}
}

// enqueueReplies moves the finished replies to the output queue, whose lock is held.
func (c *Conn) enqueueReplies() {
	b, o := c.building, &c.out
	if b == nil {
		return
	}
	b.data, b.seq = c.replies.buf, c.seq
	c.building, c.replies.buf, c.replies.metered = nil, nil, 0
	c.memory.building.Set(0)
	if len(b.data) == 0 || o.closed.Load() {
		b.release()
		return
	}
	o.backlog += len(b.data)
	if last := o.last(len(b.data)); last != nil {
		last.data, last.seq = append(last.data, b.data...), max(last.seq, b.seq)
		b.release()
		b = last
	} else {
		o.queue = append(o.queue, b)
	}
	o.grew(b)
}

// last returns the last buffer in the queue, if n more bytes should join it.
func (o *outputQueue) last(n int) *buffer {
	if i := len(o.queue) - 1; i >= 0 && len(o.queue[i].data)+n <= maxPooled/2 {
		return o.queue[i]
	}
	return nil
}

// send sends the finished replies. If the client is presumed to be waiting for
// them, it waits at the gate and writes by itself, which saves a goroutine.
func (c *Conn) send(awaited bool) {
	o := &c.out
	o.mu.Lock()
	c.enqueueReplies()
	if awaited && c.raw != nil && !o.sending && len(o.queue) == 1 {
		c.sendDirectly()
	}
	c.startSender()
	backlog := o.backlog
	o.mu.Unlock()
	if backlog == 0 {
		return
	}
	limit := c.server.config.Limits.ReplyBytes
	if !c.handler.Authenticated() {
		limit = min(limit, strangerReplyBytes)
	}
	c.awaitBacklog(limit)
}

// sendDirectly writes what the socket will take of the one queued buffer. It
// releases the lock meanwhile.
func (c *Conn) sendDirectly() {
	o := &c.out
	b := o.take()
	o.sending = true
	o.mu.Unlock()
	var rest []byte
	if c.server.config.Gate(b.seq) == nil {
		rest = c.raw.offer(b.data)
	} else {
		rest = b.data // for the sender, which meets the same failure
	}
	o.mu.Lock()
	o.sending = false
	o.backlog -= len(b.data) - len(rest)
	if len(rest) > 0 && !o.closed.Load() {
		b.data = rest
		o.queue = append([]*buffer{b}, o.queue...)
		return
	}
	o.free(b)
}

func (o *outputQueue) take() *buffer {
	b := o.queue[0]
	n := copy(o.queue, o.queue[1:])
	o.queue[n], o.queue = nil, o.queue[:n]
	return b
}

// startSender makes sure that the queue will be emptied. The lock is held.
func (c *Conn) startSender() {
	if o := &c.out; !o.sending && len(o.queue) > 0 {
		o.sending = true
		o.senders.Go(c.drain)
	}
}

func (c *Conn) drain() {
	o := &c.out
	o.mu.Lock()
	defer o.mu.Unlock()
	for len(o.queue) > 0 {
		b := o.take()
		o.mu.Unlock()
		err := c.write(b)
		o.mu.Lock()
		if err != nil {
			c.closeLocked()
		}
		o.free(b)
	}
	o.sending = false
}

func (c *Conn) write(b *buffer) error {
	if err := c.server.config.Gate(b.seq); err != nil {
		_ = c.socket.SetWriteDeadline(time.Now().Add(hangup.LingerTime))
		if last := appendError(nil, "the outcome of every unanswered command is unknown: "+err.Error()); c.encode != nil {
			_ = c.encode(last)
		} else {
			_, _ = c.socket.Write(last)
		}
		return err
	}
	if c.encode != nil {
		defer c.out.sent(len(b.data))
		return c.encode(b.data)
	}
	for data := b.data; len(data) > 0; {
		n, err := c.socket.Write(data[:min(len(data), writeStep)])
		if err != nil {
			return err
		}
		data = data[n:]
		c.out.sent(n)
		if len(data) > 0 {
			c.account.Progress()
		}
	}
	return nil
}

func (o *outputQueue) sent(n int) {
	o.mu.Lock()
	o.backlog -= n
	o.mu.Unlock()
	o.signal()
}

func (o *outputQueue) unsent() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.backlog
}

func (o *outputQueue) signal() {
	select {
	case o.progress <- struct{}{}:
	default:
	}
}

// awaitBacklog waits until at most limit bytes are unsent, and reports whether
// the connection is still open. It closes that of a client that has stalled.
func (c *Conn) awaitBacklog(limit int) bool {
	o := &c.out
	for !o.closed.Load() {
		if o.unsent() <= limit {
			return true
		}
		_ = c.server.config.Gate(c.seq) // a slow sync is not the client's fault
		select {
		case <-o.progress:
		case <-time.After(c.server.stallTime):
			c.server.slowClients.Add(1)
			c.logCutOff("it has stopped reading its replies", int64(o.unsent()))
			c.Close()
		}
	}
	return false
}

func (c *Conn) closeLocked() {
	if o := &c.out; !o.closed.Swap(true) {
		for _, b := range o.queue {
			o.size -= b.size
		}
		o.queue = nil
		o.memory.Set(o.size)
		o.signal()
		// Closing waits for calls in progress, which a publisher must not.
		o.senders.Go(func() { _ = hangup.Transport(c.socket).Close() })
	}
}

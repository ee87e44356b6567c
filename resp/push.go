package resp

import "github.com/tidwall/redcon"

// Push sends a string that answers no request, once the gate lets seq through.
// It never blocks: a client that falls too far behind is disconnected.
func (c *Conn) Push(body []byte, seq uint64) {
	c.push(seq, len(body), func(dst []byte, _ Format) []byte { return redcon.AppendBulk(dst, body) })
}

// PushStatus is Push for a line of text.
func (c *Conn) PushStatus(line string, seq uint64) {
	c.push(seq, len(line), func(dst []byte, _ Format) []byte { return redcon.AppendString(dst, line) })
}

// HoldPushes keeps later pushes behind the replies of the current call of
// Handle. A handler calls it before it registers with a source of pushes, so
// that the reply which announces them comes first.
func (c *Conn) HoldPushes() {
	c.out.mu.Lock()
	defer c.out.mu.Unlock()
	if !c.holding {
		c.holding, c.out.held = true, buffers.Get().(*buffer)
	}
}

func (c *Conn) releasePushes() {
	o := &c.out
	o.mu.Lock()
	defer o.mu.Unlock()
	c.enqueueReplies()
	if len(o.held.data) > 0 && !o.closed.Load() {
		o.queue = append(o.queue, o.held)
	} else {
		o.free(o.held)
	}
	c.holding, o.held = false, nil
}

func (c *Conn) push(seq uint64, size int, render func([]byte, Format) []byte) {
	o := &c.out
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed.Load() || c.account.Evicted() {
		return
	}
	// One message always fits, so a large one is not mistaken for a slow client.
	if o.pushed > 0 && o.pushed+size > c.server.config.Limits.SubscriberBytes {
		c.server.slowSubscribers.Add(1)
		// The publisher may hold a lock that all writers need, and the log may be slow.
		behind := int64(o.pushed)
		o.senders.Go(func() { c.logCutOff("it is a subscriber that has fallen too far behind", behind) })
		c.closeLocked()
		return
	}
	b := o.held
	if b == nil {
		b = o.last(size)
	}
	if b == nil {
		b = buffers.Get().(*buffer)
		o.queue = append(o.queue, b)
	}
	before := len(b.data)
	b.data, b.seq = render(b.data, o.format), max(b.seq, seq)
	size = len(b.data) - before
	b.pushed += size
	o.pushed += size
	o.backlog += size
	o.grew(b)
	c.startSender()
}

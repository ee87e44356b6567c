package resp

// comfortableBytes is the most unread pushes that never count as being behind. It keeps a socket full.
const comfortableBytes = 2 << 20

// Behind returns how far the client's unread output is beyond a small share of its limit, in bytes, or 0.
// A source of many pushes can slow down while this is falling. It is safe for concurrent use.
func (c *Conn) Behind() int {
	if c.out.closed.Load() {
		return 0
	}
	return max(0, c.out.unsent()-min(comfortableBytes, c.server.config.Limits.SubscriberBytes/4))
}

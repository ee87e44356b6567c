package resp

import (
	"maps"
	"slices"
	"sync"

	"github.com/tidwall/redcon"

	"latlng/internal/glob"
)

// A Match is the way in which a subscription names its channels.
type Match int

// The kinds of subscription.
const (
	ByName Match = iota
	ByPattern
)

// A Hub passes published messages to subscribers. The zero value is ready.
type Hub struct {
	mu     sync.RWMutex
	topics [2]map[string]subscribers // by Match; no set is empty
}

type subscribers map[*Conn]struct{}

// A Message is something to publish.
type Message struct {
	Channel string
	Body    []byte
	Seq     uint64 // what it waits for at the gate
}

// Listening reports whether a message on the channel would reach anyone.
func (h *Hub) Listening(channel string) bool {
	h.mu.RLock()
	defer h.mu.RUnlock()
	if len(h.topics[ByName][channel]) > 0 {
		return true
	}
	for pattern := range h.topics[ByPattern] {
		if glob.Match(pattern, channel) {
			return true
		}
	}
	return false
}

// Publish copies a message to each subscription whose connection admit
// accepts, and returns their number. It never waits for a subscriber.
func (h *Hub) Publish(m Message, admit func(*Conn) bool) int {
	return h.each(m.Channel, admit, func(c *Conn, match Match, topic string) {
		c.push(m.Seq, len(m.Body), func(dst []byte, format Format) []byte {
			return appendMessage(dst, format, m, match, topic)
		})
	})
}

// Count returns what Publish would, and sends nothing.
func (h *Hub) Count(channel string, admit func(*Conn) bool) int {
	return h.each(channel, admit, func(*Conn, Match, string) {})
}

func (h *Hub) each(channel string, admit func(*Conn) bool, visit func(*Conn, Match, string)) (n int) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	visitAll := func(match Match, topic string, conns subscribers) {
		for c := range conns {
			if admit(c) {
				visit(c, match, topic)
				n++
			}
		}
	}
	visitAll(ByName, channel, h.topics[ByName][channel])
	for pattern, conns := range h.topics[ByPattern] {
		if glob.Match(pattern, channel) {
			visitAll(ByPattern, pattern, conns)
		}
	}
	return n
}

func appendMessage(dst []byte, format Format, m Message, match Match, topic string) []byte {
	if format.JSON {
		return redcon.AppendBulk(dst, m.Body)
	}
	if format.RESP3 {
		dst = append(dst, '>')
	} else {
		dst = append(dst, '*')
	}
	if match == ByPattern {
		dst = redcon.AppendBulkString(append(dst, "4\r\n$8\r\npmessage\r\n"...), topic)
	} else {
		dst = append(dst, "3\r\n$7\r\nmessage\r\n"...)
	}
	return redcon.AppendBulk(redcon.AppendBulkString(dst, m.Channel), m.Body)
}

// Subscriptions returns how many subscriptions of one kind the connection has.
func (c *Conn) Subscriptions(match Match) int { return int(c.subscriptions[match].Load()) }

// Subscribe adds subscriptions. The current reply becomes a confirmation of each.
func (c *Conn) Subscribe(match Match, topics [][]byte) {
	c.HoldPushes()
	for _, topic := range topics {
		c.join(match, string(topic))
		c.confirm([...]string{"subscribe", "psubscribe"}[match], topic)
	}
}

// Unsubscribe removes the named subscriptions, or with no name all of their
// kind. The current reply becomes a confirmation of each.
func (c *Conn) Unsubscribe(match Match, topics [][]byte) {
	verb := [...]string{"unsubscribe", "punsubscribe"}[match]
	if len(topics) == 0 {
		for _, topic := range slices.Sorted(maps.Keys(c.topics[match])) {
			topics = append(topics, []byte(topic))
		}
	}
	if len(topics) == 0 {
		c.confirm(verb, nil)
	}
	for _, topic := range topics {
		c.leave(match, string(topic))
		c.confirm(verb, topic)
	}
}

// UnsubscribeAll removes every subscription, and confirms none.
func (c *Conn) UnsubscribeAll() {
	for match, topics := range c.topics {
		for topic := range topics {
			c.leave(Match(match), topic)
		}
	}
}

// confirm fills the current reply, or if that is done begins another.
func (c *Conn) confirm(verb string, topic []byte) {
	w := &c.replies
	if w.top().values > 0 {
		w.End()
		w.Begin()
	}
	w.Record()
	if !w.format.JSON {
		w.top().kind = kindPush
	}
	w.Name("command").String(verb)
	if topic == nil {
		w.Name("channel").Null()
	} else {
		w.Name("channel").Bulk(topic)
	}
	w.Name("num").Int(int64(c.Subscriptions(ByName) + c.Subscriptions(ByPattern)))
	w.End()
	w.top().values = 1
}

func (c *Conn) join(match Match, topic string) {
	if c.topics[match] == nil {
		c.topics[match] = map[string]struct{}{}
	}
	c.topics[match][topic] = struct{}{}
	c.subscriptions[match].Store(int64(len(c.topics[match])))

	h := c.server.config.Hub
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.topics[match] == nil {
		h.topics[match] = map[string]subscribers{}
	}
	if h.topics[match][topic] == nil {
		h.topics[match][topic] = subscribers{}
	}
	h.topics[match][topic][c] = struct{}{}
}

func (c *Conn) leave(match Match, topic string) {
	delete(c.topics[match], topic)
	c.subscriptions[match].Store(int64(len(c.topics[match])))

	h := c.server.config.Hub
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.topics[match][topic], c)
	if len(h.topics[match][topic]) == 0 {
		delete(h.topics[match], topic)
	}
}

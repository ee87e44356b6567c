package resp

import (
	"bytes"
	"encoding/json"
	"sync"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"github.com/tidwall/redcon"

	"latlng/internal/lang/glob"
	"latlng/internal/validutf8"
)

// A Match is the way in which a subscription names its channels.
type Match int

// The kinds of subscription.
const (
	ByName Match = iota
	ByPattern
)

// maxPrefix is how much of a pattern's literal start the Hub indexes.
const maxPrefix = 64

// A Hub passes published messages to subscribers. The zero value is ready.
//
// Publishers may hold up writers, so a message is matched only against the
// patterns whose literal start is the start of its channel.
type Hub struct {
	mu       sync.RWMutex
	names    topics
	patterns map[string]topics  // by literal start; none is empty
	starts   [maxPrefix + 1]int // how many keys of patterns have each length
}

// topics holds the subscribers of channels or patterns. No set is empty.
type topics map[string]map[*Conn]struct{}

func (t topics) add(topic string, c *Conn) topics {
	if t == nil {
		t = topics{}
	}
	if t[topic] == nil {
		t[topic] = map[*Conn]struct{}{}
	}
	t[topic][c] = struct{}{}
	return t
}

func (t topics) remove(topic string, c *Conn) {
	if delete(t[topic], c); len(t[topic]) == 0 {
		delete(t, topic)
	}
}

func literalStart(pattern string) string {
	prefix := glob.Prefix(pattern)
	return prefix[:min(len(prefix), maxPrefix)]
}

func (h *Hub) add(match Match, topic string, c *Conn) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if match == ByName {
		h.names = h.names.add(topic, c)
		return
	}
	if h.patterns == nil {
		h.patterns = map[string]topics{}
	}
	start := literalStart(topic)
	if h.patterns[start] == nil {
		h.starts[len(start)]++
	}
	h.patterns[start] = h.patterns[start].add(topic, c)
}

// remove undoes an add.
func (h *Hub) remove(match Match, topic string, c *Conn) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if match == ByName {
		h.names.remove(topic, c)
		return
	}
	start := literalStart(topic)
	if h.patterns[start].remove(topic, c); len(h.patterns[start]) == 0 {
		delete(h.patterns, start)
		h.starts[len(start)]--
	}
}

// subscriptions yields those that cover a channel, until yield returns false.
func (h *Hub) subscriptions(channel string, yield func(*Conn, Match, string) bool) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	for c := range h.names[channel] {
		if !yield(c, ByName, channel) {
			return
		}
	}
	for n, count := range h.starts[:min(len(channel), maxPrefix)+1] {
		if count == 0 {
			continue
		}
		for pattern, conns := range h.patterns[channel[:n]] {
			if !glob.Match(pattern, channel) {
				continue
			}
			for c := range conns {
				if !yield(c, ByPattern, pattern) {
					return
				}
			}
		}
	}
}

// A Message is something to publish.
type Message struct {
	Channel string
	Body    []byte
	Seq     uint64 // what it waits for at the gate
}

// Listening reports whether a message on the channel would reach anyone.
func (h *Hub) Listening(channel string) (found bool) {
	h.subscriptions(channel, func(*Conn, Match, string) bool {
		found = true
		return false
	})
	return found
}

// Publish copies a message to each subscription whose connection admit
// accepts. It never waits for a subscriber.
func (h *Hub) Publish(m Message, admit func(*Conn) bool) {
	h.subscriptions(m.Channel, func(c *Conn, match Match, topic string) bool {
		if admit(c) {
			c.push(m.Seq, len(m.Body), func(dst []byte, format Format) []byte {
				return appendMessage(dst, format, m, match, topic)
			})
		}
		return true
	})
}

// Count returns how many subscriptions Publish would reach.
func (h *Hub) Count(channel string, admit func(*Conn) bool) (n int) {
	h.subscriptions(channel, func(c *Conn, _ Match, _ string) bool {
		if admit(c) {
			n++
		}
		return true
	})
	return n
}

func appendMessage(dst []byte, format Format, m Message, match Match, topic string) []byte {
	if format.JSON {
		return redcon.AppendBulk(dst, asJSON(m.Body))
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

// asJSON quotes a message that a JSON client could not parse. What starts as an
// object is trusted, which spares every event a parse.
func asJSON(body []byte) []byte {
	if !utf8.Valid(body) {
		body = validutf8.From(bytes.Clone(body), 0) // other subscribers get the bytes that were published
	}
	if len(body) > 0 && body[0] == '{' || json.Valid(body) {
		return body
	}
	return gjson.AppendJSONString(nil, string(body))
}

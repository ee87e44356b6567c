package command

import (
	"sync"
	"sync/atomic"

	"latlng/internal/access"
	"latlng/internal/engine"
	"latlng/internal/storage/record"
	"latlng/resp"
)

// Channels carries messages from fences and PUBLISH to the subscribers who may
// see them. It is the engine's publisher. The zero value is ready.
//
// Access is decided for each message, not for each subscription: a pattern can
// match any channel, and a name can be given to a fence later.
type Channels struct {
	hub       resp.Hub
	published atomic.Int64

	mu        sync.RWMutex
	listeners map[string]map[*listener]struct{} // by channel; no set is empty
}

// A listener is a subscriber that is not a RESP connection.
type listener struct {
	user    *access.User
	send    func(body []byte, seq uint64)
	readers []engine.Subscriber
}

// An audience is whom a message is for.
type audience struct {
	fence   *record.Hook // nil on a channel that no fence has
	account string       // the sender's, if there is no fence
}

func (a audience) includes(user *access.User) bool {
	switch {
	case user == nil:
		return false
	case a.fence != nil:
		return owns(user, a.fence)
	}
	return user.Account == "" || user.Account == a.account
}

func (a audience) admits(conn *resp.Conn) bool {
	return a.includes(conn.Handler().(*Session).listener.Load())
}

// Listening reports whether a message on the channel could reach anyone.
func (c *Channels) Listening(channel string) bool {
	if c.hub.Listening(channel) {
		return true
	}
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.listeners[channel] != nil
}

// Publish hands over an event of a fence. It copies the body, and never waits
// for a subscriber.
func (c *Channels) Publish(fence *record.Hook, body []byte, seq uint64) {
	c.publish(resp.Message{Channel: fence.Name, Body: body, Seq: seq}, audience{fence: fence})
}

// Subscribers yields those who get a channel's messages.
func (c *Channels) Subscribers(fence *record.Hook, yield func(engine.Subscriber)) {
	c.hub.Count(fence.Name, func(conn *resp.Conn) bool {
		if (audience{fence: fence}).admits(conn) {
			yield(conn)
		}
		return false
	})
	c.eachListener(fence.Name, audience{fence: fence}, func(l *listener) {
		for _, reader := range l.readers {
			yield(reader)
		}
	})
}

// PublishLocal hands over a job for the endpoint local://channel, as if an admin had published it.
// The job is durable already.
func (c *Channels) PublishLocal(channel string, body []byte) {
	c.publish(resp.Message{Channel: channel, Body: body}, audience{})
}

func (c *Channels) publish(m resp.Message, to audience) {
	c.published.Add(1)
	c.hub.Publish(m, to.admits)
	c.eachListener(m.Channel, to, func(l *listener) { l.send(m.Body, m.Seq) })
}

// count returns how many subscriptions a message would reach.
func (c *Channels) count(channel string, to audience) int {
	n := c.hub.Count(channel, to.admits)
	c.eachListener(channel, to, func(*listener) { n++ })
	return n
}

func (c *Channels) eachListener(channel string, to audience, visit func(*listener)) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	for l := range c.listeners[channel] {
		if to.includes(l.user) {
			visit(l)
		}
	}
}

// Published returns how many messages have been published.
func (c *Channels) Published() int64 { return c.published.Load() }

// Listen subscribes a user to a channel, until stop is called. send may be
// called concurrently and under the engine's lock. It must not block, must copy
// the body, and must keep it in the process until the gate lets seq through.
// A large delete goes at the pace of any readers that are given.
func (c *Channels) Listen(user *access.User, channel string, send func(body []byte, seq uint64), readers ...engine.Subscriber) (stop func()) {
	l := &listener{user, send, readers}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.listeners == nil {
		c.listeners = map[string]map[*listener]struct{}{}
	}
	if c.listeners[channel] == nil {
		c.listeners[channel] = map[*listener]struct{}{}
	}
	c.listeners[channel][l] = struct{}{}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.listeners[channel], l)
		if len(c.listeners[channel]) == 0 {
			delete(c.listeners, channel)
		}
	}
}

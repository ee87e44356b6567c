package resp

import (
	"maps"
	"slices"
)

// topicOverhead is about what a subscription takes beyond its name, in the connection and the Hub.
const topicOverhead = 256

// Subscriptions returns how many subscriptions of one kind the connection has.
func (c *Conn) Subscriptions(match Match) int { return int(c.subscriptions[match].Load()) }

// Subscribe adds subscriptions. The current reply becomes a confirmation of each.
func (c *Conn) Subscribe(match Match, names [][]byte) {
	c.HoldPushes()
	for _, topic := range names {
		c.join(match, string(topic))
		c.confirm([...]string{"subscribe", "psubscribe"}[match], topic)
	}
}

// Unsubscribe removes the named subscriptions, or with no name all of their
// kind. The current reply becomes a confirmation of each.
func (c *Conn) Unsubscribe(match Match, names [][]byte) {
	verb := [...]string{"unsubscribe", "punsubscribe"}[match]
	if len(names) == 0 {
		for _, topic := range slices.Sorted(maps.Keys(c.topics[match])) {
			names = append(names, []byte(topic))
		}
	}
	if len(names) == 0 {
		c.confirm(verb, nil)
	}
	for _, topic := range names {
		c.leave(match, string(topic))
		c.confirm(verb, topic)
	}
}

// UnsubscribeAll removes every subscription, and confirms none.
func (c *Conn) UnsubscribeAll() {
	for match, set := range c.topics {
		for topic := range set {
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
	if _, ok := c.topics[match][topic]; !ok {
		c.topicSize += len(topic) + topicOverhead
		c.memory.topics.Set(c.topicSize)
	}
	c.topics[match][topic] = struct{}{}
	c.subscriptions[match].Store(int64(len(c.topics[match])))
	c.server.config.Hub.add(match, topic, c)
}

func (c *Conn) leave(match Match, topic string) {
	if _, ok := c.topics[match][topic]; ok {
		delete(c.topics[match], topic)
		c.topicSize -= len(topic) + topicOverhead
		c.memory.topics.Set(c.topicSize)
		c.subscriptions[match].Store(int64(len(c.topics[match])))
		c.server.config.Hub.remove(match, topic, c)
	}
}

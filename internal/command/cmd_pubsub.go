package command

import (
	"bytes"
	"fmt"

	"latlng/internal/access"
	"latlng/internal/lang/args"
	"latlng/internal/storage/record"
	"latlng/resp"
)

func init() {
	register(spec{
		name: "SUBSCRIBE", arity: -2, role: access.Read, mode: modeSession, flags: flagSubscribed, group: groupPubSub,
		syntax: "channel...", summary: "Receive the messages of channels.",
		notes: "A message is sent once the write that caused it is durable, and only to users who may see its fence. " +
			"A subscriber that falls `max_subscriber_buffer` behind is disconnected.",
		parse: parseSubscribe(resp.ByName),
	}, spec{
		name: "PSUBSCRIBE", arity: -2, role: access.Read, mode: modeSession, flags: flagSubscribed, group: groupPubSub,
		syntax: "pattern...", summary: "Receive the messages of the channels that match globs.",
		parse: parseSubscribe(resp.ByPattern),
	}, spec{
		name: "UNSUBSCRIBE", arity: -1, role: access.Read, mode: modeSession, flags: flagSubscribed, group: groupPubSub,
		syntax: "[channel]...", summary: "Leave some channels, or all.",
		parse: parseUnsubscribe(resp.ByName),
	}, spec{
		name: "PUNSUBSCRIBE", arity: -1, role: access.Read, mode: modeSession, flags: flagSubscribed, group: groupPubSub,
		syntax: "[pattern]...", summary: "Leave some patterns, or all.",
		parse: parseUnsubscribe(resp.ByPattern),
	}, spec{
		name: "PUBLISH", arity: 3, role: access.Write, mode: modeRead, group: groupPubSub,
		syntax: "channel message", summary: "Send a message, and return how many subscriptions it reaches.",
		notes: "On a fence's channel it reaches those who may see the fence. On any other it reaches the sender's account, and users who have none.",
		parse: parsePublish,
	})
}

// The subscriptions of one connection are bounded, since they outlive their request.
const (
	maxSubscriptions = 100_000
	maxTopicBytes    = 4096
)

func parseSubscribe(match resp.Match) func(*parser) command {
	return func(p *parser) command {
		topics := p.Rest()
		for _, topic := range topics {
			if len(topic) > maxTopicBytes {
				p.Fail(args.InvalidBecause(topic, fmt.Sprintf("longer than %d bytes", maxTopicBytes)))
			}
		}
		return runFunc(func(x *call) error {
			s := x.session
			if s.subscriptions()+len(topics) > maxSubscriptions {
				return fmt.Errorf("a connection has at most %d subscriptions", maxSubscriptions)
			}
			if match == resp.ByName && x.user.Confined() {
				if err := x.allowChannels(topics); err != nil {
					return err
				}
			}
			s.listenAs(x.user)
			s.conn.Subscribe(match, topics)
			return nil
		})
	}
}

// allowChannels refuses a subscription that would only ever be silent.
func (x *call) allowChannels(names [][]byte) error {
	x.lock(modeRead)
	defer x.unlock()
	for _, name := range names {
		if _, err := x.audienceOf(string(name)); err != nil {
			return err
		}
	}
	return nil
}

// audienceOf returns whom the user's message on a channel would be for.
func (x *call) audienceOf(channel string) (audience, error) {
	hook := x.db.Hook(channel)
	if hook == nil || hook.Kind != record.Channel {
		return audience{account: x.user.Account}, nil
	}
	if !owns(x.user, &hook.Hook) {
		return audience{}, fmt.Errorf("%w user %q has no access to channel %q", access.ErrDenied, x.user.Name, channel)
	}
	return audience{fence: &hook.Hook}, nil
}

func parseUnsubscribe(match resp.Match) func(*parser) command {
	return func(p *parser) command {
		topics := p.Rest()
		return runFunc(func(x *call) error {
			x.session.conn.Unsubscribe(match, topics)
			return nil
		})
	}
}

func parsePublish(p *parser) command {
	m := resp.Message{Channel: string(p.Next()), Body: p.Next()}
	return runFunc(func(x *call) error {
		to, err := x.audienceOf(m.Channel)
		if err != nil {
			return err
		}
		channels := x.service.channels
		x.reply.Name("published").Int(int64(channels.count(m.Channel, to)))
		if !x.alone {
			m.Body = bytes.Clone(m.Body) // a script may reuse its arguments
		}
		// The message may tell of this client's writes, so it waits for them.
		x.later(func(seq uint64) {
			m.Seq = seq
			channels.publish(m, to)
		})
		return nil
	})
}

package record

// ChannelMessage is an event of a channel, for followers to publish. Only a replicated log holds
// it. It changes no state, so a snapshot leaves it out.
type ChannelMessage struct {
	Channel      []byte
	Account, Key []byte // of the fence, which decide who may hear it
	Body         []byte
}

// Kind implements Record.
func (*ChannelMessage) Kind() Kind { return KindChannelMessage }

func (r *ChannelMessage) fields(c *codec) {
	c.bytes("channel", &r.Channel)
	c.bytes("account", &r.Account)
	c.bytes("key", &r.Key)
	c.bytes("body", &r.Body)
}

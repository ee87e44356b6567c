package record

// ChannelMessage is an event of a channel, for followers to publish. Only a replicated log holds
// it. It changes no state, so a snapshot leaves it out.
type ChannelMessage struct {
	Channel []byte // the name of a definition that exists at this point in the log
	Body    []byte
}

// Kind implements Record.
func (*ChannelMessage) Kind() Kind { return KindChannelMessage }

func (r *ChannelMessage) fields(c *codec) {
	c.bytes("channel", &r.Channel)
	c.bytes("body", &r.Body)
}

package command

import (
	"context"
	"errors"
	"strconv"
	"time"

	"latlng/internal/access"
	"latlng/webhook"
)

// Clients match these by Redis's words.
var (
	errBusyGroup     = errors.New("BUSYGROUP Consumer Group name already exists")
	errNeedsMkstream = errors.New("The XGROUP subcommand requires the key to exist: add a hook with this stream:// endpoint, or give MKSTREAM") //nolint:staticcheck // see above
	errNoSuchKey     = errors.New("no such key")
)

func init() {
	register(spec{
		name: "XGROUP CREATE", arity: -5, role: access.Write, mode: modeUnlocked, group: groupQueue,
		syntax: "stream group id [MKSTREAM] [ENTRIESREAD count]", summary: "Give a stream its one consumer group.",
		notes: "The group gets every event that is waiting, whatever the id. With `MKSTREAM`, no hook need feed the stream yet.",
		parse: parseCreateGroup,
	}, spec{
		name: "XGROUP DESTROY", arity: 4, role: access.Write, mode: modeUnlocked, group: groupQueue,
		syntax: "stream group", summary: "Free a stream for another group. Its events stay.",
		parse: func(p *parser) command { return &DestroyGroup{StreamGroup: parseStreamGroup(p)} },
	}, spec{
		name: "XGROUP CREATECONSUMER", arity: 5, role: access.Write, mode: modeUnlocked, group: groupQueue,
		syntax: "stream group consumer", summary: "Reply 1 unless the consumer holds entries, which is the only way that one exists.",
		parse: aboutConsumer(func(x *call, held int) { x.reply.Name("created").Bool(held == 0) }),
	}, spec{
		name: "XGROUP DELCONSUMER", arity: 5, role: access.Write, mode: modeUnlocked, group: groupQueue,
		syntax: "stream group consumer", summary: "Count a consumer's entries. They are not dropped, but come again when their leases end.",
		parse: aboutConsumer(func(x *call, held int) { x.reply.Name("count").Int(int64(held)) }),
	}, spec{
		name: "XLEN", arity: 2, role: access.Read, mode: modeUnlocked, group: groupQueue,
		syntax: "stream", summary: "Count a stream's events that are neither acknowledged nor dead letters.",
		parse: parseStreamLength,
	}, spec{
		name: "XPENDING", arity: -3, role: access.Read, mode: modeUnlocked, group: groupQueue,
		syntax: "stream group [[IDLE min-idle-ms] start end count [consumer]]", summary: "Sum up or list the entries that consumers hold.",
		parse: parsePending,
	}, spec{
		name: "XINFO STREAM", arity: 3, role: access.Read, mode: modeUnlocked, group: groupQueue,
		syntax: "stream", summary: "Show a stream's length, and whether it has a group.",
		parse: describeStream(writeStreamInfo),
	}, spec{
		name: "XINFO GROUPS", arity: 3, role: access.Read, mode: modeUnlocked, group: groupQueue,
		syntax: "stream", summary: "Show a stream's group, with the events that it holds and that it has yet to read.",
		parse: describeStream(writeGroupInfo),
	}, spec{
		name: "XINFO CONSUMERS", arity: 4, role: access.Read, mode: modeUnlocked, group: groupQueue,
		syntax: "stream group", summary: "List the consumers that hold entries.",
		parse: func(p *parser) command { return parseStreamGroup(p).withInfo(writeConsumerInfo) },
	})
}

func parseCreateGroup(p *parser) command {
	g, early := parseStreamGroup(p), false
	if !p.Keyword("$") {
		streamID(p, p.Next())
	}
	eachOption(p, func() bool {
		switch {
		case p.Keyword("MKSTREAM"):
			early = true
		case p.Keyword("ENTRIESREAD"):
			anyInt(p)
		default:
			return false
		}
		return true
	})
	return runFunc(func(x *call) error {
		stream, err := g.open(x)
		if err != nil {
			return err
		}
		switch created, err := stream.CreateGroup(context.Background(), early); {
		case errors.Is(err, webhook.ErrNoStream):
			return errNeedsMkstream
		case errors.Is(err, webhook.ErrSecondGroup):
			return err
		case err == nil && !created:
			return errBusyGroup
		default:
			return g.explain(err)
		}
	})
}

// DestroyGroup frees a stream for another group.
type DestroyGroup struct {
	StreamGroup

	Destroyed bool
}

func (*DestroyGroup) row() string { return "XGROUP DESTROY" }

func (c *DestroyGroup) run(x *call) error {
	return x.act(func(ctx context.Context, _ *webhook.Outbox) error {
		stream, err := c.open(x)
		if err == nil {
			c.Destroyed, err = stream.DestroyGroup(ctx)
		}
		x.reply.Name("destroyed").Bool(c.Destroyed)
		return c.explain(err)
	})
}

func parseStreamLength(p *parser) command {
	g := StreamGroup{Key: string(p.Next())}
	return runFunc(func(x *call) error {
		stream, err := g.open(x)
		if err != nil {
			return err
		}
		n, err := stream.Len(context.Background())
		x.reply.Name("length").Int(int64(n))
		return err
	})
}

// DescribeStream reads the state of a stream. If it names a group, that must be the stream's.
type DescribeStream struct {
	StreamGroup

	Info webhook.StreamInfo
}

func (*DescribeStream) row() string { return "XINFO STREAM" }

func (c *DescribeStream) run(x *call) error {
	stream, err := c.open(x)
	if err == nil {
		c.Info, err = stream.Info(context.Background())
	}
	if err == nil && c.Group != "" && c.Group != c.Info.Group {
		return webhook.ErrNoGroup
	}
	return err
}

// withInfo returns a command that replies from the state of the stream.
func (g StreamGroup) withInfo(write func(*call, *webhook.StreamInfo)) command {
	return runFunc(func(x *call) error {
		c := DescribeStream{StreamGroup: g}
		err := c.run(x)
		if g.Group == "" && notInGroup(err) {
			return errNoSuchKey
		}
		write(x, &c.Info)
		return g.explain(err)
	})
}

func describeStream(write func(*call, *webhook.StreamInfo)) func(*parser) command {
	return func(p *parser) command { return StreamGroup{Key: string(p.Next())}.withInfo(write) }
}

func aboutConsumer(write func(x *call, held int)) func(*parser) command {
	return func(p *parser) command {
		g, consumer := parseStreamGroup(p), consumerName(p)
		return g.withInfo(func(x *call, info *webhook.StreamInfo) {
			held := 0
			for _, h := range info.Holders {
				if h.Name == consumer {
					held = h.Entries
				}
			}
			write(x, held)
		})
	}
}

// writeCount writes a member of a map.
func (x *call) writeCount(name string, n int) {
	x.reply.String(name)
	x.reply.Int(int64(n))
}

// writeStreamInfo has the members of Redis 6, since some clients read them by position. An event that
// has not been read has no id, so there is no first or last entry to show.
func writeStreamInfo(x *call, info *webhook.StreamInfo) {
	w := x.reply
	w.Name("stream").Map()
	x.writeCount("length", info.Length)
	x.writeCount("radix-tree-keys", 0)
	x.writeCount("radix-tree-nodes", 0)
	w.String("last-generated-id")
	writeStreamID(w, info.Last)
	x.writeCount("groups", min(1, len(info.Group)))
	for _, name := range []string{"first-entry", "last-entry"} {
		w.String(name)
		w.Null()
	}
	w.End()
}

func writeGroupInfo(x *call, info *webhook.StreamInfo) {
	w := x.reply
	if w.Name("groups").Array(); info.Group != "" {
		w.Map()
		w.String("name")
		w.String(info.Group)
		x.writeCount("consumers", len(info.Holders))
		x.writeCount("pending", info.Held)
		w.String("last-delivered-id")
		writeStreamID(w, info.Last)
		w.String("entries-read")
		w.Null()
		x.writeCount("lag", max(0, info.Length-info.Held)) // a test is held, and is no job
		w.End()
	}
	w.End()
}

func idleMillis(since time.Time) int { return max(0, int(time.Since(since).Milliseconds())) }

func writeConsumerInfo(x *call, info *webhook.StreamInfo) {
	w := x.reply
	w.Name("consumers").Array()
	for _, h := range info.Holders {
		w.Map()
		w.String("name")
		w.String(h.Name)
		x.writeCount("pending", h.Entries)
		x.writeCount("idle", idleMillis(h.ReadAt))
		x.writeCount("inactive", idleMillis(h.ReadAt))
		w.End()
	}
	w.End()
}

func parsePending(p *parser) command {
	g, r := parseStreamGroup(p), webhook.StreamRequest{JustIDs: true}
	if !p.More() {
		return g.withInfo(writePendingSummary)
	}
	if p.Keyword("IDLE") {
		r.MinIdle = streamMillis(p)
	}
	if r.From, r.To, r.Count = rangeEnd(p, false), rangeEnd(p, true), anyInt(p); p.More() {
		r.Holder = consumerName(p)
	}
	return runFunc(func(x *call) error {
		stream, err := g.open(x)
		if err != nil {
			return err
		}
		entries, err := stream.Held(context.Background(), r)
		w := x.reply
		w.Name("entries").Array()
		for _, e := range entries {
			w.Record()
			writeStreamID(w.Name("id"), e.ID)
			w.Name("consumer").String(e.Consumer)
			w.Name("idle_ms").Int(int64(idleMillis(e.ReadAt)))
			w.Name("deliveries").Int(int64(e.Deliveries))
			w.End()
		}
		w.End()
		return g.explain(err)
	})
}

func writePendingSummary(x *call, info *webhook.StreamInfo) {
	w := x.reply
	w.Record()
	defer w.End()
	if w.Name("pending").Int(int64(info.Held)); info.Held == 0 {
		w.Name("first").Null()
		w.Name("last").Null()
		w.Name("consumers").NullArray()
		return
	}
	writeStreamID(w.Name("first"), info.First)
	writeStreamID(w.Name("last"), info.Last)
	w.Name("consumers").Array()
	for _, h := range info.Holders {
		w.Record()
		w.Name("name").String(h.Name)
		w.Name("pending").JSON(func(dst []byte) []byte { return strconv.AppendInt(dst, int64(h.Entries), 10) }) // Redis has a string
		w.End()
	}
	w.End()
}

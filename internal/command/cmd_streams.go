package command

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"time"

	"latlng/internal/access"
	"latlng/internal/lang/args"
	"latlng/resp"
	"latlng/webhook"
)

const maxStreamsRead = 100 // by one command

var (
	errNoAck     = errors.New("NOACK is refused, since an event would be lost if its reply did not arrive: acknowledge with XACK")
	errAckInData = errors.New("a transaction that acknowledges entries cannot also use collections or hooks, since it would not be atomic")
)

func init() {
	register(spec{
		name: "XREADGROUP", arity: -7, role: access.Write, mode: modeUnlocked, group: groupQueue,
		syntax:  "GROUP group consumer [COUNT count] [BLOCK ms] STREAMS stream... id...",
		summary: "Lease the next events of `stream://` endpoints, or read again those that the consumer holds.",
		notes: "The id `>` asks for new events, and any other for the consumer's own entries above it. A stream that has no group " +
			"takes this one. [Streams](streams.md) describes the commands whose names begin with X.",
		parse: parseReadGroup,
	}, spec{
		name: "XACK", arity: -4, role: access.Write, flags: flagNoScript, group: groupQueue,
		syntax: "stream group id...", summary: "Mark entries as delivered, and count those whose lease had not ended.",
		parse: func(p *parser) command { return parseAck(p, parseStreamGroup(p)) },
	}, spec{
		name: "XDEL", arity: -3, role: access.Write, flags: flagNoScript, group: groupQueue,
		syntax: "stream id...", summary: "XACK without the group's name.",
		notes: "An acknowledged entry has already left its stream, so after `XACK` the reply is 0.",
		parse: func(p *parser) command { return parseAck(p, StreamGroup{Key: string(p.Next())}) },
	}, spec{
		name: "XAUTOCLAIM", arity: -6, role: access.Write, mode: modeUnlocked, group: groupQueue,
		syntax: "stream group consumer min-idle-ms start [COUNT count] [JUSTID]", summary: "Take over entries that have been held for some time.",
		notes: "An entry that changes hands gets a new id.",
		parse: parseAutoClaim,
	}, spec{
		name: "XCLAIM", arity: -6, role: access.Write, mode: modeUnlocked, group: groupQueue,
		syntax: "stream group consumer min-idle-ms id... [JUSTID]", summary: "Take over the entries with these ids.",
		notes: "With `JUSTID`, their own consumer starts their leases again.",
		parse: parseClaim,
	})
}

// ReadGroup gives a consumer entries of some streams.
type ReadGroup struct {
	Consumer string
	Count    int           // for each stream; 0 for MaxPage
	Wait     time.Duration // for the first entry
	Streams  []StreamPage
	// Context ends the wait of a caller that has no session.
	Context context.Context
}

// A StreamPage is one stream's part of a ReadGroup.
type StreamPage struct {
	StreamGroup
	After *webhook.StreamID // if set, the consumer's own entries above it are read, and no new ones

	Entries []webhook.StreamEntry
	stream  webhook.Stream
}

func parseReadGroup(p *parser) command {
	c, group := &ReadGroup{Context: context.Background()}, ""
	for p.More() && !p.Keyword("STREAMS") {
		switch {
		case p.Keyword("GROUP"):
			group, c.Consumer = consumerName(p), consumerName(p)
		case p.Keyword("COUNT"):
			c.Count = anyInt(p)
		case p.Keyword("BLOCK"):
			if c.Wait = streamMillis(p); c.Wait == 0 {
				c.Wait = math.MaxInt64
			}
		case p.Keyword("NOACK"):
			p.Fail(errNoAck)
		default:
			p.Reject()
		}
	}
	words := p.Rest()
	n := len(words) / 2
	if group == "" || n == 0 || len(words)%2 != 0 {
		p.Fail(args.ErrCount)
	} else if n > maxStreamsRead {
		p.Fail(fmt.Errorf("read at most %d streams at a time", maxStreamsRead))
	}
	for i := 0; i < n && p.Err() == nil; i++ {
		page := StreamPage{StreamGroup: StreamGroup{string(words[i]), group}}
		if id := words[n+i]; string(id) != ">" {
			page.After = new(streamID(p, id))
		}
		c.Streams = append(c.Streams, page)
	}
	return c
}

func (*ReadGroup) row() string { return "XREADGROUP" }

// join gives the group to each stream that has none. It comes before any read, and an error leaves
// every stream as it was.
func (c *ReadGroup) join(x *call) (err error) {
	for i := range c.Streams {
		page := &c.Streams[i]
		if page.stream, err = page.open(x); err == nil && i > 0 { // the first is checked as it is joined
			err = page.check(c.Context)
		}
		if err != nil {
			return page.explain(err)
		}
	}
	var joined []webhook.Stream
	for i := range c.Streams {
		page := &c.Streams[i]
		created, err := page.stream.CreateGroup(c.Context, false)
		if err != nil { // such as the limit on groups, which no check can foresee
			for _, stream := range joined {
				_, _ = stream.DestroyGroup(context.Background()) // the first error is the one to report
			}
			return page.explain(err)
		}
		if created {
			joined = append(joined, page.stream)
		}
	}
	return nil
}

// check says why the stream cannot have the group, if it is missing or has another.
func (page *StreamPage) check(ctx context.Context) error {
	// An empty range checks the group alone, whereas Info visits every entry that is held.
	_, err := page.stream.Held(ctx, webhook.StreamRequest{})
	if errors.Is(err, webhook.ErrNoGroup) {
		_, err = page.stream.Info(ctx)
	}
	return err
}

func (c *ReadGroup) run(x *call) error {
	var changes []<-chan struct{}
	err := c.join(x)
	if err == nil {
		changes, err = c.read(c.Context, x)
	}
	switch {
	case c.Wait > 0 && errors.Is(err, context.Canceled):
		err = nil // a wait that is ended has no entries, even if it had yet to begin
	case changes == nil || c.Wait == 0:
	case x.session == nil:
		err = c.await(c.Context, x, changes)
	default:
		x.session.conn.Block(func(ctx context.Context) { err = c.await(ctx, x, changes) })
	}
	if err == nil {
		c.write(x.reply)
	}
	return err
}

// read asks each stream once. If that leaves nothing to answer with, it returns the channels to wait on.
func (c *ReadGroup) read(ctx context.Context, x *call) (changes []<-chan struct{}, err error) {
	r := x.bound(webhook.StreamRequest{Consumer: c.Consumer, Holder: c.Consumer, Count: c.Count, To: lastStreamID, WillWait: c.Wait > 0})
	answered := false
	for i := 0; i < len(c.Streams) && r.Bytes > 0; i++ {
		page := &c.Streams[i]
		var changed <-chan struct{}
		if page.After == nil {
			page.Entries, changed, err = page.stream.Read(ctx, r)
		} else {
			r.From = following(*page.After)
			page.Entries, _, err = page.stream.Claim(ctx, r)
		}
		if err != nil && !answered {
			return nil, page.explain(err)
		}
		for _, e := range page.Entries {
			r.Bytes -= len(e.Event)
		}
		answered, changes = answered || page.shown(), append(changes, changed)
	}
	if answered {
		return nil, nil
	}
	return changes, nil
}

// shown reports whether the reply has the stream. As in Redis, a consumer's own entries are shown even if there are none.
func (page *StreamPage) shown() bool { return len(page.Entries) > 0 || page.After != nil }

// await reads again at each change, until there are entries, the time is up or ctx ends.
func (c *ReadGroup) await(ctx context.Context, x *call, changes []<-chan struct{}) (err error) {
	ctx, cancel := context.WithTimeout(ctx, c.Wait)
	defer cancel()
	for changes != nil {
		var cases []reflect.SelectCase
		for _, changed := range append(changes, ctx.Done()) {
			cases = append(cases, reflect.SelectCase{Dir: reflect.SelectRecv, Chan: reflect.ValueOf(changed)})
		}
		reflect.Select(cases)
		changes, err = c.read(ctx, x) // the outbox leases nothing once ctx has ended
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func (c *ReadGroup) write(w *resp.Writer) {
	var shown []StreamPage
	for _, page := range c.Streams {
		if page.shown() {
			shown = append(shown, page)
		}
	}
	switch format := w.Format(); {
	case shown == nil && !format.JSON:
		w.NullArray()
		return
	case format.JSON || format.RESP3:
		w.Name("streams").Map()
		for _, page := range shown {
			w.String(page.Key)
			writeEntries(w, page.Entries, false)
		}
	default:
		w.Array()
		for _, page := range shown {
			w.Array()
			w.String(page.Key)
			writeEntries(w, page.Entries, false)
			w.End()
		}
	}
	w.End()
}

func writeEntries(w *resp.Writer, entries []webhook.StreamEntry, justIDs bool) {
	w.Array()
	for i := range entries {
		e := &entries[i]
		if justIDs {
			writeStreamID(w, e.ID)
			continue
		}
		w.Record()
		writeStreamID(w.Name("id"), e.ID)
		w.Record()
		w.String("event")
		w.Name("event").JSON(func(dst []byte) []byte { return append(dst, e.Event...) })
		w.End()
		w.End()
	}
	w.End()
}

func writeStreamID(w *resp.Writer, id webhook.StreamID) {
	var room [2*20 + 1]byte
	text, _ := id.AppendText(room[:0])
	w.Bulk(text)
}

// Ack marks entries as delivered.
type Ack struct {
	StreamGroup
	IDs []webhook.StreamID

	Count int
}

func parseAck(p *parser, g StreamGroup) command {
	c := &Ack{StreamGroup: g, IDs: streamIDs(p)}
	if p.More() {
		p.Fail(errStreamID)
	}
	return c
}

func (*Ack) row() string { return "XACK" }

// run is allowed in a transaction because some clients, redis-py for one, wrap every pipeline in one.
func (c *Ack) run(x *call) error {
	if x.db != nil {
		return errAckInData
	}
	stream, err := c.open(x)
	if err == nil {
		c.Count, err = stream.Ack(context.Background(), c.IDs)
	}
	x.dependOn(x.service.engine.Last())
	if x.reply.Name("count").Int(int64(c.Count)); notInGroup(err) && x.session != nil {
		return nil // as in Redis; HTTP says what is wrong
	}
	return err
}

// parseClaimant reads what XCLAIM and XAUTOCLAIM begin with.
func parseClaimant(p *parser) (StreamGroup, webhook.StreamRequest) {
	return parseStreamGroup(p), webhook.StreamRequest{Consumer: consumerName(p), MinIdle: streamMillis(p), To: lastStreamID}
}

func (g StreamGroup) claim(x *call, r webhook.StreamRequest) (entries []webhook.StreamEntry, next webhook.StreamID, err error) {
	stream, err := g.open(x)
	if err == nil {
		entries, next, err = stream.Claim(context.Background(), x.bound(r))
	}
	return entries, next, g.explain(err)
}

func parseClaim(p *parser) command {
	g, r := parseClaimant(p)
	r.IDs = streamIDs(p)
	eachOption(p, func() bool {
		r.JustIDs = p.Keyword("JUSTID")
		return r.JustIDs
	})
	return runFunc(func(x *call) error {
		entries, _, err := g.claim(x, r)
		writeEntries(x.reply.Name("entries"), entries, r.JustIDs)
		return err
	})
}

func parseAutoClaim(p *parser) command {
	g, r := parseClaimant(p)
	r.From, r.Count = rangeEnd(p, false), DefaultPage
	eachOption(p, func() bool {
		switch {
		case p.Keyword("COUNT"):
			r.Count = p.IntIn(1, math.MaxInt)
		case p.Keyword("JUSTID"):
			r.JustIDs = true
		default:
			return false
		}
		return true
	})
	return runFunc(func(x *call) error {
		entries, next, err := g.claim(x, r)
		w := x.reply
		w.Record()
		writeStreamID(w.Name("cursor"), next)
		writeEntries(w.Name("entries"), entries, r.JustIDs)
		writeEntries(w, nil, true) // those that were deleted while pending
		w.End()
		return err
	})
}

package command

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"latlng/internal/access"
	"latlng/internal/lang/args"
	"latlng/webhook"
)

const (
	maxConsumerName = 200 // bytes, of a group too

	// readBytes ends a reply of entries, unless max_reply_buffer calls for less. A reply that was too
	// large to send would leave its entries leased to nobody.
	readBytes = 4 << 20
)

var (
	errStreamID     = errors.New("Invalid stream ID specified as stream command argument") //nolint:staticcheck // Redis's words
	errConsumerName = fmt.Errorf("the name of a group or a consumer has from 1 to %d bytes", maxConsumerName)

	lastStreamID = webhook.StreamID{MS: math.MaxUint64, Job: math.MaxUint64}
)

// A StreamGroup names a stream, and the consumer group that the caller is in.
type StreamGroup struct {
	Key   string // the stream's name, or account/name
	Group string
}

func parseStreamGroup(p *parser) StreamGroup {
	return StreamGroup{Key: string(p.Next()), Group: consumerName(p)}
}

// CheckConsumerName says why a group or a consumer cannot have a name.
func CheckConsumerName(name string) error {
	if name == "" || len(name) > maxConsumerName {
		return errConsumerName
	}
	return nil
}

func consumerName(p *parser) string {
	name := string(p.Next())
	p.Fail(CheckConsumerName(name))
	return name
}

// open returns the user's way to the stream. A stream's name has no slash, though an account's may.
func (g StreamGroup) open(x *call) (webhook.Stream, error) {
	slash := strings.LastIndexByte(g.Key, '/')
	account, err := x.user.AccountFor(g.Key[:max(0, slash)])
	return webhook.Stream{Outbox: x.service.engine.Outbox(), Scope: x.scope(), Account: account, Name: g.Key[slash+1:], Group: g.Group}, err
}

// explain gives an error the code that Redis clients look for.
func (g StreamGroup) explain(err error) error {
	switch {
	case errors.Is(err, webhook.ErrHiddenHooks):
		return fmt.Errorf("%w %w", access.ErrDenied, err)
	case notInGroup(err):
		return fmt.Errorf("NOGROUP No such key '%.200s' or consumer group '%s': %w", g.Key, g.Group, err)
	}
	return err
}

func notInGroup(err error) bool {
	return errors.Is(err, webhook.ErrNoStream) || errors.Is(err, webhook.ErrNoGroup) || errors.Is(err, webhook.ErrSecondGroup)
}

// bound keeps a request to what one reply can carry. As in Redis, a count below 1 sets no limit of its own.
func (x *call) bound(r webhook.StreamRequest) webhook.StreamRequest {
	if r.Bytes = max(1, min(readBytes, x.service.settings.Current().MaxReplyBuffer/4)); r.Count < 1 || r.Count > MaxPage {
		r.Count = MaxPage
	}
	return r
}

// ParseStreamID reads an entry's id. One without its second number has 0 there.
func ParseStreamID(word []byte) (id webhook.StreamID, err error) {
	ms, job, whole := bytes.Cut(word, []byte("-"))
	if id.MS, err = strconv.ParseUint(string(ms), 10, 64); err == nil && whole {
		id.Job, err = strconv.ParseUint(string(job), 10, 64)
	}
	if err != nil {
		return id, errStreamID
	}
	return id, nil
}

func streamID(p *parser, word []byte) webhook.StreamID {
	id, err := ParseStreamID(word)
	p.Fail(err)
	return id
}

// streamIDs reads ids for as long as the words begin with a digit, and at least one.
func streamIDs(p *parser) []webhook.StreamID {
	ids := append(make([]webhook.StreamID, 0, p.Len()), streamID(p, p.Next()))
	for next := p.Peek(0); len(next) > 0 && '0' <= next[0] && next[0] <= '9'; next = p.Peek(0) {
		ids = append(ids, streamID(p, p.Next()))
	}
	return ids
}

// following returns the least id above one, or the greatest of all, which no entry has.
func following(id webhook.StreamID) webhook.StreamID {
	if id != lastStreamID {
		if id.Job++; id.Job == 0 {
			id.MS++
		}
	}
	return id
}

// rangeEnd reads the start of a range, or with last its end: -, +, an id, or an id after ( to leave it out.
func rangeEnd(p *parser, last bool) webhook.StreamID {
	switch {
	case p.Keyword("-"):
		return webhook.StreamID{}
	case p.Keyword("+"):
		return lastStreamID
	}
	word, excluded := bytes.CutPrefix(p.Next(), []byte("("))
	id := streamID(p, word)
	if last && !bytes.Contains(word, []byte("-")) {
		id.Job = math.MaxUint64
	}
	switch {
	case excluded && !last:
		return following(id)
	case excluded && id != webhook.StreamID{}:
		if id.Job--; id.Job == math.MaxUint64 {
			id.MS--
		}
	}
	return id
}

func anyInt(p *parser) int { return p.IntIn(math.MinInt, math.MaxInt) }

// streamMillis reads a time in milliseconds. One that a Duration cannot hold is as good as for ever.
func streamMillis(p *parser) time.Duration {
	word := p.Peek(0)
	ms := anyInt(p)
	if ms < 0 {
		p.Fail(args.InvalidBecause(word, "the time is negative"))
	}
	return min(time.Duration(ms), math.MaxInt64/time.Millisecond) * time.Millisecond
}

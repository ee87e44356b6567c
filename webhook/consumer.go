package webhook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"latlng/internal/destination"
	"latlng/internal/storage/record"
	"latlng/webhook/internal/history"
)

const (
	maxGroups     = 10_000 // of one account
	maxGroupBytes = 200
)

// The errors of streams.
var (
	ErrNoGroup     = errors.New("the stream has no such consumer group")
	ErrSecondGroup = errors.New("a stream has one consumer group; to have another get the same events, add a hook with a stream of its own")
	errGroupLimit  = fmt.Errorf("an account may have %d consumer groups, each with a name of 1 to %d bytes", maxGroups, maxGroupBytes)
)

// A StreamID names one reading of an event: when that was, in Unix milliseconds, and the job's number.
// The event has another each time that it is read or claimed.
type StreamID struct{ MS, Number uint64 }

// Compare orders ids as Redis does.
func (id StreamID) Compare(other StreamID) int {
	return cmp.Or(cmp.Compare(id.MS, other.MS), cmp.Compare(id.Number, other.Number))
}

// A StreamEntry is an event that a consumer holds.
type StreamEntry struct {
	ID         StreamID
	Event      []byte // it must not be changed
	Consumer   string
	ReadAt     time.Time
	Deliveries int
}

// A StreamRange picks among the events that consumers hold.
type StreamRange struct {
	From, To StreamID // both included
	Consumer string   // empty for all
	MinIdle  time.Duration
	Count    int
}

// StreamInfo describes a stream through the hooks that a caller may see.
type StreamInfo struct {
	Exists bool // a hook feeds it, or it has a group
	Group  string
	Length int // its jobs that are neither acknowledged nor dead
}

// A Stream is one caller's way to the endpoint stream://Name of an account's hooks. It reaches only
// the events of the hooks that Scope allows.
type Stream struct {
	Outbox        *Outbox
	Scope         Scope
	Account, Name string
}

func (s Stream) key() history.Stream { return history.Stream{Account: s.Account, Name: s.Name} }

// inGroup runs f for a caller of the stream's group. The first caller of a stream that is fed and has
// no group founds it, so that consumers outlast a server that has lost theirs.
func (s Stream) inGroup(ctx context.Context, group string, f func(*worker, *stream)) error {
	return s.Outbox.mail.ask(ctx, knowsHooks, func(w *worker) (bool, error) {
		found := w.streams[s.key()]
		if found == nil {
			return true, ErrNoGroup
		}
		_, err := w.found(s.key(), group)
		if err == nil {
			f(w, found)
		}
		return true, err
	})
}

// found gives a stream a group, and reports whether it had none.
func (w *worker) found(name history.Stream, group string) (created bool, err error) {
	switch s := w.streams[name]; {
	case group == "" || len(group) > maxGroupBytes || len(name.Name) > maxGroupBytes:
		return false, errGroupLimit
	case s != nil && s.group == group:
		return false, nil
	case s != nil && s.group != "":
		return false, ErrSecondGroup
	case w.groups[name.Account] >= maxGroups:
		return false, errGroupLimit
	}
	err = w.logGroup(name, group)
	return err == nil, err
}

func (w *worker) logGroup(name history.Stream, group string) error {
	w.batch.Add(&record.WebhookGroup{Account: name.Account, Stream: name.Name, Group: group})
	_, err := w.appendBatch()
	if err == nil {
		w.setGroup(w.streamNamed(name), group)
	}
	return err
}

// CreateGroup gives the stream its group, even before any hook feeds it, and reports whether that is new.
func (s Stream) CreateGroup(ctx context.Context, group string) (created bool, err error) {
	err = s.Outbox.mail.ask(ctx, knowsHooks, func(w *worker) (_ bool, err error) {
		created, err = w.found(s.key(), group)
		return true, err
	})
	return created, err
}

// DestroyGroup frees the stream for another group, and reports whether it had this one. Its events stay.
func (s Stream) DestroyGroup(ctx context.Context, group string) (destroyed bool, err error) {
	err = s.Outbox.mail.ask(ctx, knowsHooks, func(w *worker) (bool, error) {
		found := w.streams[s.key()]
		if destroyed = found != nil && group != "" && found.group == group; !destroyed {
			return true, nil
		}
		return true, w.logGroup(s.key(), "")
	})
	return destroyed && err == nil, err
}

// Info describes the stream.
func (s Stream) Info(ctx context.Context) (info StreamInfo, err error) {
	err = s.Outbox.mail.ask(ctx, knowsNew, func(w *worker) (bool, error) {
		found := w.streams[s.key()]
		if found == nil {
			return true, nil
		}
		info.Exists, info.Group = true, found.group
		for _, e := range found.endpoints {
			if e == nil {
				continue
			}
			for h := range e.hooks {
				if s.Scope.allows(&h.definition) {
					info.Length += h.unresolved()
				}
			}
		}
		return true, nil
	})
	return info, err
}

// Read leases up to count events to a consumer, and never more than 1,000 or two of one object. They
// are durable, so they may leave at once. If there are none, it returns a channel that is closed when
// there may be.
func (s Stream) Read(ctx context.Context, group, consumer string, count int) (entries []StreamEntry, again <-chan struct{}, err error) {
	var seq uint64
	err = s.inGroup(ctx, group, func(w *worker, found *stream) {
		if entries, seq = w.read(found, s.Scope, consumer, min(count, maxPage)); entries == nil {
			if found.changed == nil {
				found.changed = make(chan struct{})
			}
			again = found.changed
		}
	})
	if err == nil {
		err = s.Outbox.log.WaitSynced(seq)
	}
	if err != nil {
		return nil, nil, err
	}
	return entries, again, nil
}

// Ack settles events as delivered, and counts them. An id whose lease has ended or been claimed names nothing.
func (s Stream) Ack(ctx context.Context, group string, ids []StreamID) (acked int, err error) {
	err = s.inGroup(ctx, group, func(w *worker, found *stream) {
		var probe holding
		for _, probe.ID = range ids {
			if h, ok := found.held.Get(&probe); ok && s.Scope.allows(h.definition) {
				w.end(found, h, destination.Result{})
				acked++
			}
		}
	})
	return acked, err
}

// Held lists the events that consumers hold, in the order of their ids.
func (s Stream) Held(ctx context.Context, group string, r StreamRange) (entries []StreamEntry, err error) {
	return s.pick(ctx, group, r, func(*worker, *stream, *holding) {})
}

// Claim passes held events to a consumer, each with a new id and a whole lease.
func (s Stream) Claim(ctx context.Context, group, consumer string, r StreamRange) (entries []StreamEntry, err error) {
	return s.pick(ctx, group, r, func(w *worker, found *stream, h *holding) { w.claim(found, h, consumer) })
}

func (s Stream) pick(ctx context.Context, group string, r StreamRange, change func(*worker, *stream, *holding)) (entries []StreamEntry, err error) {
	var seq uint64
	err = s.inGroup(ctx, group, func(w *worker, found *stream) {
		var picked []*holding
		idleSince := moment(w.scheduler.Now).Add(-r.MinIdle)
		found.held.Ascend(&holding{StreamEntry: StreamEntry{ID: r.From}}, func(h *holding) bool {
			if len(picked) >= r.Count || h.ID.Compare(r.To) > 0 {
				return false
			}
			if (r.Consumer == "" || r.Consumer == h.Consumer) && !h.ReadAt.After(idleSince) && s.Scope.allows(h.definition) {
				picked = append(picked, h)
			}
			return true
		})
		for _, h := range picked {
			if change(w, found, h); h.lease != nil {
				seq = max(seq, h.lease.seq)
			}
			entries = append(entries, h.StreamEntry)
		}
	})
	if err == nil {
		err = s.Outbox.log.WaitSynced(seq)
	}
	if err != nil {
		return nil, err
	}
	return entries, nil
}

package webhook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"latlng/internal/destination"
	"latlng/internal/destination/router"
	"latlng/internal/storage/record"
	"latlng/webhook/internal/history"
)

const (
	maxGroups = 10_000 // of one account

	// readPasses is for how many passes a read that finds nothing lets the scheduler fetch jobs from the store.
	readPasses = 8
)

// The errors of streams.
var (
	ErrNoStream    = errors.New("no hook feeds the stream")
	ErrNoGroup     = errors.New("the stream has no such consumer group")
	ErrSecondGroup = errors.New("a stream has one consumer group; to have another get the same events, add a hook with a stream of its own")
	ErrHiddenHooks = errors.New("only a user who may see all of a stream's hooks may create or destroy its group")
	ErrGroupLimit  = fmt.Errorf("an account may have %d consumer groups", maxGroups)
)

// A StreamID names one reading of an event, which has another id each time that it goes to a consumer.
// A stream's ids rise. MS is at least the time of the reading, in Unix milliseconds. Job is the job's
// number, so that an id from before a restart or a failover cannot name another event.
type StreamID struct{ MS, Job uint64 }

func (id StreamID) compare(other StreamID) int {
	return cmp.Or(cmp.Compare(id.MS, other.MS), cmp.Compare(id.Job, other.Job))
}

// AppendText appends the id as Redis writes one. It never fails.
func (id StreamID) AppendText(dst []byte) ([]byte, error) {
	return strconv.AppendUint(append(strconv.AppendUint(dst, id.MS, 10), '-'), id.Job, 10), nil
}

// A StreamEntry is an event that a consumer holds.
type StreamEntry struct {
	ID         StreamID
	Event      []byte // it must not be changed
	Consumer   string
	ReadAt     time.Time
	Deliveries int

	seq uint64 // the batch that must be synced before a consumer gets the event
}

// A StreamRequest asks for some of a stream's entries.
type StreamRequest struct {
	Consumer string // who gets them
	Count    int    // the most entries
	Bytes    int    // no entry follows once the events add up to this
	// WillWait says that the caller of Read will wait for more. Otherwise Read itself waits while the
	// queue is being loaded, so that a backlog is not taken for an empty stream.
	WillWait bool

	// Held and Claim pick among the entries with these ids or, if it is nil, those in a range.
	IDs      []StreamID
	From, To StreamID // both included
	Holder   string   // empty for all
	MinIdle  time.Duration
	JustIDs  bool // the events are not wanted, so a claim is no delivery
}

// A StreamHolder is a consumer that holds entries.
type StreamHolder struct {
	Name    string
	Entries int
	ReadAt  time.Time // the latest
}

// StreamInfo describes a stream through the hooks that a caller may see.
type StreamInfo struct {
	Group       string
	Length      int // its jobs that are neither acknowledged nor dead
	Held        int
	First, Last StreamID       // of the held entries
	Holders     []StreamHolder // by name
}

// A Stream is one caller's way to the endpoint stream://Name of an account's hooks. It reaches only
// the events of the hooks that Scope allows. As with the Outbox's queries, what its methods return may
// be shown once Log.Last is durable.
type Stream struct {
	Outbox               *Outbox
	Scope                Scope
	Account, Name, Group string
}

func (s Stream) key() history.Stream { return history.Stream{Account: s.Account, Name: s.Name} }

// do runs f in one pass, with the stream's state or nil.
func (s Stream) do(ctx context.Context, needs stage, f func(*worker, *stream) error) error {
	return s.Outbox.mail.ask(ctx, needs, func(w *worker) (bool, error) { return true, f(w, w.streams[s.key()]) })
}

// check says why the caller's group is not the stream's.
func (s Stream) check(state *stream) error {
	switch {
	case state == nil || state.group == "":
		return ErrNoGroup
	case state.group != s.Group:
		return ErrSecondGroup
	}
	return nil
}

// feeders reports whether the stream has hooks that the caller may see, and any that it may not.
func (s Stream) feeders(w *worker) (seen, hidden bool) {
	for h := range w.feeders(s.key()) {
		allowed := s.Scope.allows(&h.definition)
		if seen, hidden = seen || allowed, hidden || !allowed; seen && (hidden || s.Scope == nil) {
			break
		}
	}
	return seen, hidden
}

// CreateGroup gives the stream its group, and reports whether that is new. Unless early, a hook must feed the stream.
func (s Stream) CreateGroup(ctx context.Context, early bool) (created bool, err error) {
	err = s.do(ctx, knowsHooks, func(w *worker, state *stream) error {
		if err := s.check(state); !errors.Is(err, ErrNoGroup) {
			return err
		}
		switch seen, hidden := s.feeders(w); {
		case hidden:
			return ErrHiddenHooks
		case !seen && !early:
			return ErrNoStream
		case w.groups[s.Account] >= maxGroups:
			return ErrGroupLimit
		}
		if _, err := router.Parse("stream://"+s.Name, false); err != nil {
			return err
		}
		created = true
		return w.logGroup(s.key(), s.Group)
	})
	return created && err == nil, err
}

// DestroyGroup frees the stream for another group, and reports whether it had this one. Its events stay.
func (s Stream) DestroyGroup(ctx context.Context) (destroyed bool, err error) {
	err = s.do(ctx, knowsHooks, func(w *worker, state *stream) error {
		if destroyed = s.check(state) == nil; !destroyed {
			return nil
		}
		if _, hidden := s.feeders(w); hidden {
			return ErrHiddenHooks
		}
		return w.logGroup(s.key(), "")
	})
	return destroyed && err == nil, err
}

func (w *worker) logGroup(name history.Stream, group string) error {
	w.batch.Add(&record.WebhookGroup{Account: name.Account, Stream: name.Name, Group: group})
	_, err := w.appendBatch()
	if err == nil {
		w.setGroup(w.streamNamed(name), group)
	}
	return err
}

// Len counts the stream's jobs that are neither acknowledged nor dead.
func (s Stream) Len(ctx context.Context) (n int, err error) {
	err = s.do(ctx, knowsNew, func(_ *worker, state *stream) error {
		if state != nil {
			n = state.length(s.Scope)
		}
		return nil
	})
	return n, err
}

// Info describes the stream, whatever its group. It fails with ErrNoStream if the stream has neither hooks
// nor a group, or only hooks that the caller may not see.
func (s Stream) Info(ctx context.Context) (info StreamInfo, err error) {
	holders := map[string]StreamHolder{}
	err = s.do(ctx, knowsNew, func(w *worker, state *stream) error {
		switch seen, hidden := s.feeders(w); {
		case !seen && (hidden || state == nil):
			return ErrNoStream
		case state == nil:
			return nil
		}
		info.Group, info.Length = state.group, state.length(s.Scope)
		for h := range state.held.Scan {
			if !h.visible(s.Scope) {
				continue
			}
			info.Held, info.First, info.Last = info.Held+1, cmp.Or(info.First, h.ID), h.ID
			holder := holders[h.Consumer]
			if holder.Name, holder.Entries = h.Consumer, holder.Entries+1; h.ReadAt.After(holder.ReadAt) {
				holder.ReadAt = h.ReadAt
			}
			holders[h.Consumer] = holder
		}
		return nil
	})
	info.Holders = slices.SortedFunc(maps.Values(holders), func(a, b StreamHolder) int { return cmp.Compare(a.Name, b.Name) })
	return info, err
}

// Read leases events to a consumer, and never two of one object. If there are none, it returns a channel
// that is closed when there may be.
func (s Stream) Read(ctx context.Context, r StreamRequest) (entries []StreamEntry, again <-chan struct{}, err error) {
	needs, passes := knowsNew, 0
	if r.WillWait {
		needs = knowsHooks
	}
	err = s.Outbox.mail.ask(ctx, needs, func(w *worker) (bool, error) {
		state := w.streams[s.key()]
		if err := s.check(state); err != nil {
			return true, err
		}
		if entries = w.read(state, s.Scope, &r); len(entries) > 0 {
			return true, nil
		}
		if passes++; !r.WillWait && w.scheduler.Busy() && passes < readPasses {
			return false, nil
		}
		again = state.nextChange()
		return true, nil
	})
	if err == nil {
		err = s.awaitSync(entries)
	}
	if err != nil {
		return nil, nil, err
	}
	return entries, again, nil
}

// awaitSync keeps events from a consumer until no power cut can undo their writes. The gate on replies
// is not enough, since it waits for no sync under SyncEverySecond.
func (s Stream) awaitSync(entries []StreamEntry) error {
	var seq uint64
	for i := range entries {
		seq = max(seq, entries[i].seq)
	}
	return s.Outbox.log.WaitSynced(seq)
}

// Ack settles events as delivered, and counts them. An id whose lease has ended or gone to another
// consumer names nothing. An empty Group stands for any.
func (s Stream) Ack(ctx context.Context, ids []StreamID) (acked int, err error) {
	err = s.do(ctx, knowsHooks, func(w *worker, state *stream) error {
		if err := s.check(state); state == nil || err != nil && s.Group != "" {
			return err
		}
		for h := range state.withIDs(ids) {
			if s.Scope.allows(h.definition) {
				w.end(state, h, destination.Result{})
				acked++
			}
		}
		return nil
	})
	return acked, err
}

// Held lists entries that consumers hold.
func (s Stream) Held(ctx context.Context, r StreamRequest) ([]StreamEntry, error) {
	entries, _, err := s.pick(ctx, &r, func(*worker, *stream, *holding) {})
	return entries, err
}

// Claim passes held entries to a consumer. next is where a range goes on, or zero if it has no more.
func (s Stream) Claim(ctx context.Context, r StreamRequest) (entries []StreamEntry, next StreamID, err error) {
	entries, next, err = s.pick(ctx, &r, func(w *worker, state *stream, h *holding) { w.claim(state, h, &r) })
	if err == nil {
		err = s.awaitSync(entries)
	}
	return entries, next, err
}

func (s Stream) pick(ctx context.Context, r *StreamRequest, change func(*worker, *stream, *holding)) (entries []StreamEntry, next StreamID, err error) {
	err = s.do(ctx, knowsHooks, func(w *worker, state *stream) error {
		if err := s.check(state); err != nil {
			return err
		}
		var picked []*holding
		picked, next = state.pick(s.Scope, r, moment(w.scheduler.Now))
		for _, h := range picked {
			change(w, state, h)
			entries = append(entries, h.StreamEntry)
		}
		return nil
	})
	return entries, next, err
}

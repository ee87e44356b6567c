package webhook

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tidwall/btree"

	"latlng/internal/destination"
	"latlng/internal/storage/record"
	"latlng/webhook/internal/history"
	"latlng/webhook/internal/timer"
)

// maxHeldBytes bounds the events that a stream's consumers have read and not acknowledged.
const maxHeldBytes = 64 << 20

// A stream is an endpoint that consumers pull from. Reading a job leases it, and an acknowledgement
// or the end of the lease is the attempt's result.
type stream struct {
	name      history.Stream
	group     string
	endpoints [record.Lanes]*endpoint
	offers    []*offer

	held      *btree.BTreeG[*holding] // by id
	heldBytes int
	lastLane  record.Lane
	changed   chan struct{} // closed when there may be something to read; nil if nobody waits
}

// An offer is an event that waits for a consumer only until a deadline: a test, or a job of a hook
// that has the stream in a failover list. Its courier waits for it as for any other receiver.
type offer struct {
	definition *record.Hook
	number     uint64
	body       []byte
	acked      chan struct{}
	holding    *holding // nil until it is read
}

// A holding is an event that a consumer has read and not acknowledged. It has a lease or an offer.
type holding struct {
	StreamEntry
	definition *record.Hook
	lease      *lease
	offer      *offer
	expiry     timer.Timer
}

func (w *worker) streamNamed(name history.Stream) *stream {
	s := w.streams[name]
	if s == nil {
		byID := func(a, b *holding) bool { return a.ID.Compare(b.ID) < 0 }
		s = &stream{name: name, held: btree.NewBTreeGOptions(byID, btree.Options{NoLocks: true})}
		w.streams[name] = s
	}
	return s
}

func (s *stream) fed() bool { return s.endpoints != [record.Lanes]*endpoint{} || len(s.offers) > 0 }

func (w *worker) forgetIfIdle(s *stream) {
	if !s.fed() && s.group == "" {
		s.announce(true)
		delete(w.streams, s.name)
	}
}

func (w *worker) setGroup(s *stream, group string) {
	if s.group != "" {
		w.groups[s.name.Account]--
	}
	if s.group = group; group != "" {
		w.groups[s.name.Account]++
	}
	s.announce(true)
	w.forgetIfIdle(s)
}

// announce wakes the readers that wait.
func (s *stream) announce(ready bool) {
	if ready && s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
}

// read leases up to count events, and returns the batch that must be synced before they leave.
func (w *worker) read(s *stream, scope Scope, consumer string, count int) (entries []StreamEntry, seq uint64) {
	now := w.scheduler.Now
	hold := func(h *holding, number uint64) {
		s.hold(h, number, consumer, now)
		entries = append(entries, h.StreamEntry)
	}
	for _, o := range s.offers {
		if o.holding == nil && len(entries) < count && scope.allows(o.definition) {
			o.holding = &holding{StreamEntry: StreamEntry{Event: o.body, Deliveries: 1}, definition: o.definition, offer: o}
			hold(o.holding, o.number)
		}
	}
	allow := func(hook uint64) bool { return scope.allows(&w.hooks[hook].definition) }
	for dry := 0; len(entries) < count && dry < record.Lanes && s.heldBytes < maxHeldBytes && !w.shouldStop(); dry++ {
		s.lastLane = (s.lastLane + 1) % record.Lanes
		e := s.endpoints[s.lastLane]
		if e == nil {
			continue
		}
		if l := w.take(e, allow); l != nil {
			j := l.jobs[0]
			h := &holding{StreamEntry: StreamEntry{Event: j.Job().Body, Deliveries: j.Attempts + 1}, definition: &l.settings.definition, lease: l}
			h.expiry.Fire = func() { w.end(s, h, destination.Result{Fault: destination.Timeout, Error: notAcknowledged}) }
			w.timers.Set(&h.expiry, now+int64(l.settings.timeout))
			hold(h, j.Number)
			l.outcome.began, seq, dry = now, max(seq, l.seq), -1
		}
	}
	return entries, seq
}

const notAcknowledged = "timeout: no consumer acknowledged it"

// hold gives an event to a consumer, under an id that it has not had before. A late acknowledgement
// by an earlier holder then names nothing.
func (s *stream) hold(h *holding, number uint64, consumer string, now int64) {
	ms := max(now/int64(time.Millisecond), int64(h.ID.MS)+1)
	if h.lease != nil {
		j := h.lease.jobs[0]
		ms = max(ms, j.Tried/int64(time.Millisecond)+1)
	}
	h.ID, h.Consumer, h.ReadAt = StreamID{uint64(ms), number}, consumer, moment(now)
	for _, taken := s.held.Get(h); taken; _, taken = s.held.Get(h) { // tests all have the number 0
		h.ID.MS++
	}
	s.held.Set(h)
	s.heldBytes += len(h.Event)
}

func (s *stream) letGo(h *holding) {
	s.held.Delete(h)
	s.announce(s.heldBytes >= maxHeldBytes)
	s.heldBytes -= len(h.Event)
}

// end gives a holding its result.
func (w *worker) end(s *stream, h *holding, result destination.Result) {
	s.letGo(h)
	if h.offer != nil {
		close(h.offer.acked)
		return
	}
	w.timers.Set(&h.expiry, 0)
	o := &h.lease.outcome
	o.ended, o.results, o.timedOut = w.scheduler.Now, append(o.results[:0], result), result.Fault == destination.Timeout
	w.mail.results = append(w.mail.results, h.lease)
}

// claim passes a holding to another consumer, with a whole lease.
func (w *worker) claim(s *stream, h *holding, consumer string) {
	s.letGo(h)
	s.hold(h, h.ID.Number, consumer, w.scheduler.Now)
	if h.Deliveries++; h.lease != nil {
		w.timers.Set(&h.expiry, w.scheduler.Now+int64(h.lease.settings.timeout))
	}
}

// offer has a stream's consumers take a request's one message, and waits for that until its deadline.
func (m *mailbox) offer(ctx context.Context, definition *record.Hook, name string, r *destination.Request) destination.Result {
	ctx, cancel := context.WithDeadline(ctx, r.Deadline)
	defer cancel()
	o := &offer{definition: definition, number: r.Messages[0].Job.Number, body: r.Messages[0].Body, acked: make(chan struct{})}
	var s *stream
	var in *queue
	err := m.ask(ctx, knowsHooks, func(w *worker) (bool, error) {
		s, in = w.streamNamed(history.Stream{Account: definition.Account, Name: name}), w.queue
		s.offers = append(s.offers, o)
		s.announce(true)
		return true, nil
	})
	if err == nil {
		select {
		case <-o.acked:
		case <-ctx.Done():
		}
	}
	acked := false
	withdrawn := m.ask(context.WithoutCancel(ctx), knowsNothing, func(w *worker) (bool, error) {
		if in != w.queue {
			return true, nil
		}
		select {
		case <-o.acked:
			acked = true
		default:
			if o.holding != nil {
				s.letGo(o.holding)
			}
		}
		s.offers = slices.DeleteFunc(s.offers, func(other *offer) bool { return other == o })
		w.forgetIfIdle(s)
		return true, nil
	})
	switch err = cmp.Or(withdrawn, err); {
	case acked:
		return destination.Result{}
	case err != nil && ctx.Err() == nil:
		return destination.Result{Fault: destination.Shortage, Error: err.Error()}
	}
	return destination.Result{Fault: destination.Timeout, Error: notAcknowledged}
}

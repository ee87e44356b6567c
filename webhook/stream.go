package webhook

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/btree"

	"latlng/internal/destination"
	"latlng/internal/destination/router"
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
	lastID    StreamID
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
	renewed    bool // a claim has started its lease again
}

// visible reports whether a caller may list and claim the holding. A job that was purged keeps its
// lease, but must not be delivered again.
func (h *holding) visible(scope Scope) bool {
	return scope.allows(h.definition) && (h.lease == nil || !h.lease.jobs[0].Removed())
}

func (w *worker) streamNamed(name history.Stream) *stream {
	s := w.streams[name]
	if s == nil {
		byID := func(a, b *holding) bool { return a.ID.compare(b.ID) < 0 }
		s = &stream{name: name, held: btree.NewBTreeGOptions(byID, btree.Options{NoLocks: true})}
		w.streams[name] = s
	}
	return s
}

// feeders yields the hooks that name a stream, alone or in a failover list.
func (w *worker) feeders(name history.Stream) iter.Seq[*hook] {
	named := func(t *router.Endpoint) bool { return t.Stream == name.Name }
	return func(yield func(*hook) bool) {
		for _, l := range w.lanes {
			for _, e := range l.endpoints {
				if !strings.Contains(e.urls, "stream://") || !strings.Contains(e.urls, name.Name) {
					continue
				}
				for h := range e.hooks {
					if h.definition.Account == name.Account && slices.ContainsFunc(h.targets, named) && !yield(h) {
						return
					}
				}
			}
		}
	}
}

func (s *stream) length(scope Scope) (n int) {
	for _, e := range s.endpoints {
		if e == nil {
			continue
		}
		for h := range e.hooks {
			if scope.allows(&h.definition) {
				n += h.unresolved()
			}
		}
	}
	return n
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

func (s *stream) nextChange() <-chan struct{} {
	if s.changed == nil {
		s.changed = make(chan struct{})
	}
	return s.changed
}

// read leases the offers, and then the jobs of the two lanes in turn.
func (w *worker) read(s *stream, scope Scope, r *StreamRequest) []StreamEntry {
	var taken []*holding
	bytes := 0
	hasRoom := func() bool { return len(taken) < r.Count && bytes < r.Bytes && s.heldBytes+bytes < maxHeldBytes }
	for _, o := range s.offers {
		if o.holding == nil && hasRoom() && scope.allows(o.definition) {
			o.holding = &holding{StreamEntry: StreamEntry{ID: StreamID{Job: o.number}, Event: o.body, Deliveries: 1}, definition: o.definition, offer: o}
			taken, bytes = append(taken, o.holding), bytes+len(o.body)
		}
	}
	var allow func(hook uint64) bool
	if scope != nil {
		allow = func(hook uint64) bool { return scope(&w.hooks[hook].definition) }
	}
	for dry, stop := 0, w.shouldStop(); !stop && dry < record.Lanes && hasRoom(); dry++ {
		s.lastLane = (s.lastLane + 1) % record.Lanes
		if e := s.endpoints[s.lastLane]; e != nil {
			if l := w.take(e, allow); l != nil {
				h := w.holdingOf(s, l)
				taken, bytes, dry = append(taken, h), bytes+len(h.Event), -1
			}
		}
	}

	// In the order of their numbers, the entries can share one millisecond and still have rising ids.
	slices.SortFunc(taken, func(a, b *holding) int { return cmp.Compare(a.ID.Job, b.ID.Job) })
	entries := make([]StreamEntry, len(taken))
	for i, h := range taken {
		s.hold(h, r.Consumer, w.scheduler.Now)
		entries[i] = h.StreamEntry
	}
	return entries
}

const notAcknowledged = "timeout: no consumer acknowledged it"

// holdingOf starts the clock of a lease.
func (w *worker) holdingOf(s *stream, l *lease) *holding {
	j := l.jobs[0]
	h := &holding{
		StreamEntry: StreamEntry{ID: StreamID{Job: j.Number}, Event: j.Job().Body, Deliveries: j.Attempts + 1, seq: l.seq},
		definition:  &l.settings.definition, lease: l,
	}
	h.expiry.Fire = func() { w.end(s, h, destination.Result{Fault: destination.Timeout, Error: notAcknowledged}) }
	l.outcome.began = w.scheduler.Now
	w.timers.Set(&h.expiry, l.outcome.began+int64(l.settings.timeout))
	return h
}

// hold gives an event to a consumer, under a new id. A late acknowledgement by an earlier holder then names nothing.
func (s *stream) hold(h *holding, consumer string, now int64) {
	if h.ID.MS = max(uint64(now/int64(time.Millisecond)), s.lastID.MS); h.ID.compare(s.lastID) <= 0 {
		h.ID.MS++
	}
	s.lastID, h.Consumer, h.ReadAt = h.ID, consumer, moment(now)
	s.held.Load(h)
	s.heldBytes += len(h.Event)
}

// withIDs yields the holdings that the ids name. The caller may end them meanwhile.
func (s *stream) withIDs(ids []StreamID) iter.Seq[*holding] {
	return func(yield func(*holding) bool) {
		var probe holding
		for _, probe.ID = range ids {
			if h, ok := s.held.Get(&probe); ok && !yield(h) {
				return
			}
		}
	}
}

// pick returns the holdings that a request asks for, and the id of the first that did not fit.
func (s *stream) pick(scope Scope, r *StreamRequest, now time.Time) (picked []*holding, next StreamID) {
	candidates := s.withIDs(slices.Compact(slices.SortedFunc(slices.Values(r.IDs), StreamID.compare)))
	if r.IDs == nil {
		candidates = func(yield func(*holding) bool) {
			s.held.Ascend(&holding{StreamEntry: StreamEntry{ID: r.From}}, func(h *holding) bool { return h.ID.compare(r.To) <= 0 && yield(h) })
		}
	}
	bytes := 0
	for h := range candidates {
		if r.Holder != "" && r.Holder != h.Consumer || r.MinIdle > 0 && now.Sub(h.ReadAt) < r.MinIdle || !h.visible(scope) {
			continue
		}
		if len(picked) >= r.Count || bytes >= r.Bytes && !r.JustIDs {
			return picked, h.ID
		}
		picked, bytes = append(picked, h), bytes+len(h.Event)
	}
	return picked, StreamID{}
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

// claim passes a holding to a consumer, which may be the one that has it.
//
// Consumers claim again and again an event that they cannot handle. If each claim started the lease
// again, no attempt would ever fail, and the object would be stuck. So only the first does, and any by
// which the holder just asks for more time.
func (w *worker) claim(s *stream, h *holding, r *StreamRequest) {
	now, own := w.scheduler.Now, h.Consumer == r.Consumer
	if h.ReadAt = moment(now); !own {
		s.letGo(h)
		s.hold(h, r.Consumer, now)
	}
	if !r.JustIDs {
		h.Deliveries++
	}
	if moreTime := own && r.JustIDs; h.lease != nil && (moreTime || !h.renewed) {
		h.renewed = h.renewed || !moreTime
		w.timers.Set(&h.expiry, now+int64(h.lease.settings.timeout))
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

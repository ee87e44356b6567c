package destination

import (
	"iter"
	"slices"
	"sync"

	"latlng/internal/storage/record"
)

// The headers that carry a message's ids, in every scheme that has headers.
const (
	JobHeader   = "X-LatLng-Job-Id"
	EventHeader = "X-LatLng-Event-Id"
)

// A Broker is a parsed URL of a scheme whose requests all share one connection. The router decides
// when to connect and when to close, and keeps the requests' deadlines.
type Broker interface {
	Address() string // host:port
	Limits() Limits
	// Connect opens every socket, now and later, through the link. It needs no time limit, since the
	// router breaks a link that takes too long.
	Connect(*Link) (Conn, error)
}

// A Shared broker serves many owners at one address.
type Shared interface {
	// Tenant tells which of them gets the messages. It may hold a credential.
	Tenant() string
}

// A Conn is a connection to a broker. It is safe for concurrent use.
type Conn interface {
	// Send settles each message, before it returns or later, or else breaks the link. It has no
	// deadline, and must not settle a message that the client may yet send: the router keeps an
	// object's next message back only until then.
	Send(*Flight)
	// Close frees the client. If the link is whole, nothing is in flight, and it may say goodbye.
	Close()
}

// A Flight is a copy of a request's messages, which lasts until the broker has answered for each,
// even if that is after the request's deadline.
type Flight struct {
	Messages []Message
	headers  []record.Pair

	done chan struct{}

	mu      sync.Mutex
	results []Result
	settled []bool
	left    int
}

// NewFlight copies at least one message.
func NewFlight(messages []Message, headers []record.Pair) *Flight {
	n := len(messages)
	f := &Flight{
		Messages: slices.Clone(messages), headers: slices.Clone(headers),
		done: make(chan struct{}), results: make([]Result, n), settled: make([]bool, n), left: n,
	}
	size := 0
	for i := range messages {
		size += len(messages[i].Key) + len(messages[i].ID) + len(messages[i].Body)
	}
	store := make([]byte, 0, size)
	keep := func(b []byte) []byte {
		store = append(store, b...)
		return slices.Clip(store[len(store)-len(b):])
	}
	for i := range f.Messages {
		m := &f.Messages[i]
		m.Key, m.ID, m.Body = keep(m.Key), keep(m.ID), keep(m.Body)
	}
	return f
}

// Headers yields the names and values of a message's headers: its ids, and the hook's own.
func (f *Flight) Headers(i int) iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		m := &f.Messages[i]
		var id [48]byte
		if !yield(JobHeader, string(m.Job.AppendJob(id[:0]))) || !yield(EventHeader, string(m.Event.AppendEvent(id[:0]))) {
			return
		}
		for _, h := range f.headers {
			if !yield(h.Name, h.Value) {
				return
			}
		}
	}
}

// Settle gives a message its result, unless it has one.
func (f *Flight) Settle(i int, r Result) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.settled[i] {
		return
	}
	f.results[i], f.settled[i] = r, true
	if f.left--; f.left == 0 {
		close(f.done)
	}
}

// SettleRest gives the result to each message that has none.
func (f *Flight) SettleRest(r Result) {
	for i := range f.Messages {
		f.Settle(i, r)
	}
}

// Done is closed once every message is settled.
func (f *Flight) Done() <-chan struct{} { return f.done }

// Result returns a message's result, if it is settled.
func (f *Flight) Result(i int) (r Result, settled bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.results[i], f.settled[i]
}

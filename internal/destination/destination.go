// Package destination is the interface between the outbox and whatever receives its events. Each
// scheme has a package below this one, and package router picks among them by URL.
//
// A destination is given messages and returns a result for each. It reports success only for what
// the receiver confirmed, and never retries: order, retries and dead letters belong to the outbox.
package destination

import (
	"time"

	"latlng/internal/serial"
	"latlng/internal/storage/record"
)

// A Message is one event.
type Message struct {
	Job, Event serial.ID
	Key, ID    []byte // the collection and the object; ID is empty for an event about a whole collection
	Ordered    bool   // the receiver must see it after the earlier messages of its object
	Body       []byte // JSON
}

// A Request is the messages of one attempt, all of one hook. A destination keeps no part of it after
// Send returns.
type Request struct {
	Messages []Message
	Headers  []record.Pair
	// Batched says that the hook has BATCH, so that an HTTP body is an array even of one message.
	Batched     bool
	SigningKeys [][]byte // newest first; none for a hook without a secret
	Restricted  bool     // the hook's author is not an admin
	Deadline    time.Time
}

// A Fault says why a message was not confirmed, and so what the outbox does next.
type Fault byte

// The faults, with the HTTP outcomes that mean each.
const (
	None        Fault = iota // confirmed: any 2xx
	Unreachable              // no connection, so the message cannot be the cause
	Timeout                  // no answer by the deadline
	Unavailable              // the receiver or the message may be the cause: 408, 5xx, a connection lost
	Throttled                // the receiver asks for less: 429
	Rejected                 // the receiver refuses the message: 3xx, and any other 4xx
	Unreadable               // it refuses what was sent together, and may take a part of it: 400, 413, 422
	Gone                     // it wants nothing more: 410
	Shortage                 // this process is out of descriptors or ports, which is no attempt at all
)

// A Result is what became of one message.
type Result struct {
	Fault      Fault
	Error      string        // empty exactly when Fault is None; it never holds a credential
	Status     int           // the HTTP status, or 0
	Reply      []byte        // the start of the reply's body
	RetryAfter time.Duration // the wait that the receiver asked for
}

// Limits says what one Request to an endpoint may hold.
type Limits struct {
	// Messages is 0 if the hook's BATCH decides, as it does for HTTP.
	Messages int
	// Bytes bounds the sum of the bodies, with one more for each. A single message may exceed it.
	Bytes int
	// InOrder says that the messages arrive in order, and that a failure also fails all those behind
	// it. Only then may a Request hold several messages of one object.
	InOrder bool
}

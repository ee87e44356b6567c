package destination

import "context"

// A Broker is a parsed URL of a scheme whose requests all share one connection. The router decides
// when to connect and when to close.
type Broker interface {
	// Connect makes every connection, now and later, through the dialer. The context bounds only
	// the call.
	Connect(context.Context, Dialer) (Conn, error)
}

// A Conn is a connection to a broker. It is safe for concurrent use.
type Conn interface {
	// Send fills in a result for each message, and returns when the context ends, if not before.
	Send(context.Context, *Request, []Result)
	// Broken reports that the connection is of no more use, so that the next request needs another.
	Broken() bool
	// Close discards whatever has not been sent. It does not wait for the broker.
	Close()
}

// The headers that carry a message's ids, in every scheme that has headers.
const (
	JobHeader   = "X-LatLng-Job-Id"
	EventHeader = "X-LatLng-Event-Id"
)

// Package resp serves the Redis protocol: connections, framing, replies and
// publish/subscribe. It knows no command; a [Handler] gives requests meaning.
//
// # The gate
//
// A reply or a push may depend on a change that is not durable yet. It is then
// tagged with the change's sequence number, and stays in its connection's
// buffer until [Config.Gate] lets that number through. A connection runs every
// request that has arrived, waits once for the highest number among the
// replies, and sends them in one write, so a pipeline shares one sync.
//
// # Goroutines
//
// Each connection has one goroutine, which reads, runs the handler and, in the
// common case, also writes. It never blocks on a write, because its client may
// be blocked sending the rest of a pipeline: what the socket does not take at
// once is left to a second goroutine, which lives only until the output is
// drained. That goroutine also carries pushes, so a publisher only ever appends
// to a buffer. Buffers come from a pool, and an idle TCP connection holds none.
//
// # Other transports
//
// A connection whose first request is HTTP is closed before anything else of it is read, since a web page
// may have sent it. The exception is for latlng's own handler, which knows Tile38's HTTP, WebSocket and
// native protocol. Such a connection differs only in how its requests are read, and in that its output is
// framed anew on its way to the socket.
//
// # Memory
//
// [Limits] bound each connection. What it holds in large requests, in replies that are
// being built or wait to be sent, in pushes and in subscriptions also counts against
// [Config.Budget], which bounds the sum.
package resp

// Package cluster keeps the primary log on NATS JetStream, and elects the node that writes to it.
// It has no consensus of its own: it asks of JetStream only that a stream is a durable sequence
// with a compare-and-append.
//
//	stream  LATLNG_name   fencing | batches | batches | snapshot | batches | fencing | batches ...
//	KV      latlng-name   the leader lease: who leads, and how far the stream reaches
//	objects latlng-name   snapshots, in pieces
//
// # A member's life
//
// A [Member] goes one way:
//
//	loading -> following -> leading -> failed or closed
//
// It is never demoted. A leader's memory runs ahead of the stream, so once it cannot commit, the only
// state to trust is a new one, which a new member loads.
//
// # The stream keeps writes safe
//
// Each message is published on condition that the stream ends with the one before it, and only one
// is ever in flight. A new leader's first message is a fencing message, on the same condition, so it has read
// all that came before, and nothing that the old leader sends can follow. Two messages in flight
// would break this: the second would find the stream as long as it expects, with that message in
// place of the first. Throughput comes from grouping instead: all that is appended while one
// message travels goes in the next. No clock is involved.
//
// # The leader lease keeps reads fresh
//
// The leader rewrites one key, again and again, on condition that nobody else has. Another node may
// take the key once it has seen it stand still for a whole leader lease. The leader counts a little
// less, from before it sent the write, so its gate shuts first. Each uses its own monotonic clock:
// their rates must roughly agree, and their times need not. When the leader lease lapses, the leader
// only holds its replies at the gate. If the next renewal succeeds then nobody led in between, so a
// leader can outlast an election among the NATS servers.
//
// # Reading
//
// Messages are fetched by position from any replica. A consumer would be state on one NATS server,
// whose loss takes heartbeats to notice and an election to repair.
package cluster

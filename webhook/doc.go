// Package webhook is the outbox. It delivers the jobs that the log holds: at least once, and in order
// for each object.
//
//	engine --Submit--> mailbox --> worker <--> scheduler <--> SQLite
//	                   ^  ^  ^      |  '--> log: acks, retries, dead letters, redrives, purges, pauses
//	  log --> loader --'  |  |      v
//	                      |  '-- couriers --> wait for the log's sync, then send
//	                      '----- operators and pull consumers
//
// The log is the truth. SQLite holds the backlog so that memory need not, and is rebuilt from the log
// at each start and after any error, while deliveries go on. One goroutine, the worker, owns the
// database and all scheduling state. It sleeps until there is mail or a timer falls due, then makes one
// pass, in which each kind of work gets a bounded step. Loading, queries and bulk actions are steps
// too, so none of them can stall deliveries.
//
// This package has the worker and what callers see. Its parts are under internal:
//
//	schedule   which job may start next: windows, lines, pauses, rates and probes
//	slots      how a lane's attempts in flight are shared among its endpoints
//	policy     what a failure leads to: a retry, a dead letter, an outage
//	store      the jobs that are not in memory, and their attempts
//	history    reading the log, to load it or to fold it into a snapshot
//	journal    a history for memory storage with a queue file
//
// Package destination has the protocols by which events leave.
package webhook

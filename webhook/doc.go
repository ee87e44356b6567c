// Package webhook delivers the jobs that the log holds: at least once, and in order for each object.
//
//	engine --Submit--> mailbox --> worker <--> SQLite
//	                      ^         |  '--> log: acks, retries, dead letters, redrives, purges, pauses
//	                      |         v
//	                      '---- couriers --> wait for the log's sync, then POST
//
// The log is the truth. SQLite holds the backlog so that memory need not, and is rebuilt from the
// log at each start and after any error. One goroutine, the worker, owns the database and all
// scheduling state. It sleeps until there is mail or a job falls due, then makes one pass, in which
// each kind of work gets a bounded step. Queries and bulk actions are steps too, so nothing that an
// operator asks can stall deliveries.
//
// # Finding the next job
//
// A job that succeeds first time costs one insert, one read and one delete. Each hook has a cursor
// that walks its new jobs in log order, and an index of those that have a due time. Leases live in
// memory only, since a restart ends them all.
//
// # Order
//
// Jobs that must go out in order form a chain. A job may start only if it is the first of its chain
// and no attempt on that chain is in flight. Otherwise it is parked: the cursor moves on, and it has
// no due time, so nothing finds it again. Whenever a job leaves a chain or an attempt ends, the
// chain's first job, if parked, is made due. Dead letters leave their chain for good, and the jobs
// of a paused hook step aside until it resumes.
//
// # Isolation
//
// Each lane has its own intake, slots and couriers. See lane for how endpoints share the slots.
package webhook

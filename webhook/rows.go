package webhook

import (
	"hash/crc32"
	"math"

	"latlng/internal/storage/record"
)

// keptAttempts bounds the ledger of one job.
const keptAttempts = 20

// A chain identifies the jobs that go out one at a time.
type chain struct {
	// object is a checksum of the object's id. It leads the index, which thus also finds jobs by object.
	object int64
	// id is 0 for a job in no chain, and negated for one that has stepped aside.
	id int64
}

func objectSum(id []byte) int64 { return int64(int32(crc32.ChecksumIEEE(id))) }

// chainOf keeps the lanes' chains apart, so that neither lane can wait for the other.
func chainOf(job *record.WebhookEnqueue) chain {
	c := chain{object: objectSum(job.ID)}
	if job.Order != 0 {
		c.id = 1<<62 | int64(job.Lane)<<61 | int64(job.Order%(1<<61))
	}
	return c
}

// aside returns the chain's value for a job that has stepped aside, or for one that has not.
func (c chain) aside(aside bool) chain {
	if aside == (c.id > 0) {
		c.id = -c.id
	}
	return c
}

// A row is the state of a job. Its numbers are signed, as SQLite's are.
type row struct {
	number, hook int64
	status       Status
	due          int64 // 0 for a job that is new, leased, parked or dead
	chain        chain
	failures     int64
	attempts     int64 // ever recorded; the last keptAttempts of them remain
}

// A candidate is a row with all that an attempt needs.
type candidate struct {
	row
	seq    int64 // of the batch that enqueued it; 0 if that is known to be synced
	first  int64 // the number of the first job of its chain
	record []byte
}

// Every query names its index, so that one which would scan the backlog fails to compile instead.
const (
	rowColumns       = "SELECT number, hook, status, due, object, chain, failures, attempts"
	candidateColumns = rowColumns + `, seq, record,
		(SELECT min(number) FROM jobs AS other INDEXED BY by_chain WHERE other.object = jobs.object AND other.chain = jobs.chain)`

	inHook  = " FROM jobs INDEXED BY by_hook WHERE hook = ? AND status = ? AND number > ? ORDER BY number"
	inChain = " FROM jobs INDEXED BY by_chain WHERE object = ? AND chain = ? AND number > ? ORDER BY number"
	byDue   = " FROM jobs INDEXED BY by_due WHERE hook = ? AND due > 0 ORDER BY due, number"
)

// A statusColumn is a sql.Scanner, which spares each row a conversion through text.
type statusColumn Status

func (s *statusColumn) Scan(value any) error {
	n, _ := value.(int64)
	if n < int64(StatusPending) || n > int64(StatusExhausted) {
		return errForeignFile
	}
	*s = statusColumn(n)
	return nil
}

func (r *row) columns(more ...any) []any {
	return append([]any{
		&r.number, &r.hook, (*statusColumn)(&r.status), &r.due, &r.chain.object, &r.chain.id, &r.failures, &r.attempts,
	}, more...)
}

func (s *store) rows(visit func(row) bool, query string, args ...any) {
	var r row
	s.each(query, args, r.columns(), func() bool { return visit(r) })
}

func (s *store) candidates(visit func(candidate) bool, query string, args ...any) {
	var c candidate
	s.each(query, args, c.columns(&c.seq, &c.record, &c.first), func() bool { return visit(c) })
}

func (s *store) inHook(hook int64, status Status, after int64, visit func(row) bool) {
	s.rows(visit, rowColumns+inHook, hook, int64(status), after)
}

func (s *store) inChain(c chain, after int64, visit func(row) bool) {
	s.rows(visit, rowColumns+inChain, c.object, c.id, after)
}

func (s *store) pendingAfter(hook, after int64, visit func(candidate) bool) {
	s.candidates(visit, candidateColumns+inHook, hook, int64(StatusPending), after)
}

func (s *store) soonestDue(hook int64, visit func(candidate) bool) {
	s.candidates(visit, candidateColumns+byDue, hook)
}

func (s *store) first(c chain) (r row, found bool) {
	found = s.one(rowColumns+inChain, []any{c.object, c.id, 0}, r.columns()...)
	return r, found
}

func (s *store) get(number int64) (r row, found bool) {
	found = s.one(rowColumns+" FROM jobs WHERE number = ?", []any{number}, r.columns()...)
	return r, found
}

// chains returns those of an object, with one seek for each.
func (s *store) chains(object int64) (chains []chain) {
	const next = "SELECT chain FROM jobs INDEXED BY by_chain WHERE object = ? AND chain > ? ORDER BY chain"
	for id := int64(math.MinInt64); s.one(next, []any{object, id}, &id); {
		chains = append(chains, chain{object, id})
	}
	return chains
}

// enqueueRecord returns a job's encoded WebhookEnqueue.
func (s *store) enqueueRecord(number int64) (data []byte) {
	s.one("SELECT record FROM jobs WHERE number = ?", []any{number}, &data)
	return data
}

func (s *store) insert(job *record.WebhookEnqueue, c chain, e entry) {
	s.exec("INSERT INTO jobs (number, hook, object, chain, seq, record) VALUES (?, ?, ?, ?, ?, ?)",
		int64(job.Job), int64(job.Hook), c.object, c.id, int64(e.seq), e.data)
}

func (s *store) update(r row) {
	s.exec("UPDATE jobs SET status = ?, due = ?, chain = ?, failures = ?, attempts = ? WHERE number = ?",
		int64(r.status), r.due, r.chain.id, r.failures, r.attempts, r.number)
}

func (s *store) clearDue(number int64) { s.exec("UPDATE jobs SET due = 0 WHERE number = ?", number) }

func (s *store) delete(r row) {
	s.exec("DELETE FROM jobs WHERE number = ?", r.number)
	if r.attempts > 0 {
		s.exec("DELETE FROM attempts WHERE job = ?", r.number)
	}
}

// addAttempt records attempt number r.attempts.
func (s *store) addAttempt(r row, a record.Attempt) {
	s.exec("INSERT INTO attempts VALUES (?, ?, ?, ?, ?, ?, ?)", r.number, r.attempts, a.Time, int64(a.Duration), a.Status, a.Error, a.Reply)
	if r.attempts > keptAttempts {
		s.exec("DELETE FROM attempts WHERE job = ? AND ordinal <= ?", r.number, r.attempts-keptAttempts)
	}
}

func (s *store) attempts(r row) (all []record.Attempt) {
	if r.attempts == 0 {
		return nil
	}
	var a record.Attempt
	s.each("SELECT time, duration, status, error, reply FROM attempts WHERE job = ? ORDER BY ordinal", []any{r.number},
		[]any{&a.Time, &a.Duration, &a.Status, &a.Error, &a.Reply}, func() bool {
			all = append(all, a)
			return true
		})
	return all
}

// The rest serves a queue that is resumed from its own file.

func (s *store) saveHook(id uint64, records []byte) {
	s.exec("INSERT OR REPLACE INTO hooks VALUES (?, ?)", int64(id), records)
}

func (s *store) deleteHook(id uint64) { s.exec("DELETE FROM hooks WHERE id = ?", int64(id)) }

func (s *store) savedHooks() (all [][]byte) {
	var records []byte
	s.each("SELECT records FROM hooks", nil, []any{&records}, func() bool {
		all = append(all, records)
		return true
	})
	return all
}

// endLeases makes due the failed jobs that were leased or parked, and forgets the old log's sequences.
func (s *store) endLeases() {
	s.exec("UPDATE jobs SET seq = 0, due = max(due, status = ?1) WHERE seq > 0 OR status = ?1 AND due = 0", int64(StatusError))
}

// census reports, for each hook and status, the number of jobs and the last of them.
func (s *store) census(visit func(hook int64, status Status, jobs int, last int64)) {
	var r row
	var jobs int
	s.each("SELECT hook, status, count(*), max(number) FROM jobs GROUP BY hook, status", nil,
		[]any{&r.hook, (*statusColumn)(&r.status), &jobs, &r.number}, func() bool {
			visit(r.hook, r.status, jobs, r.number)
			return true
		})
}

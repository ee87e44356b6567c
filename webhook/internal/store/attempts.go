package store

import (
	"encoding/binary"
	"time"

	"latlng/internal/storage/record"
)

// KeptAttempts is how many of a job's attempts the ledger shows.
const KeptAttempts = 20

// AddAttempt records a failed attempt. count is how many the job has had with it, or 0 if the caller
// knows that there are not too many.
func (s *Store) AddAttempt(job uint64, count int, a *record.Attempt) {
	b := binary.AppendVarint(binary.AppendVarint(s.encoded[:0], int64(a.Duration)), int64(a.Status))
	for _, text := range [...]string{a.Error, a.Reply} {
		b = append(binary.AppendUvarint(b, uint64(len(text))), text...)
	}
	s.encoded = b
	s.attempts++
	s.Exec("INSERT INTO attempts VALUES (?, ?, ?, ?)", int64(job), a.Time, s.attempts, b)
	if count > KeptAttempts {
		s.Exec("DELETE FROM attempts WHERE job = ?1 AND time < (SELECT time FROM attempts WHERE job = ?1 ORDER BY time DESC LIMIT 1 OFFSET ?2)",
			int64(job), KeptAttempts-1)
	}
}

// Attempts returns the latest attempts of some jobs, oldest first.
func (s *Store) Attempts(jobs []uint64) map[uint64][]record.Attempt {
	if len(jobs) == 0 {
		return nil
	}
	all := make(map[uint64][]record.Attempt, len(jobs))
	var job, began int64
	var data []byte
	s.Each("SELECT job, time, data FROM attempts WHERE job"+inList+" ORDER BY job, time, ordinal", []any{numberList(jobs)}, []any{&job, &began, &data}, func() bool {
		r := reader{rest: data}
		a := record.Attempt{Time: began, Duration: time.Duration(r.int()), Status: int(r.int()), Error: string(r.bytes()), Reply: string(r.bytes())}
		earlier := all[uint64(job)]
		all[uint64(job)] = append(earlier[max(0, len(earlier)+1-KeptAttempts):], a)
		return true
	})
	return all
}

// RemoveAttempts forgets the attempts of some jobs.
func (s *Store) RemoveAttempts(jobs []uint64) {
	if len(jobs) > 0 {
		s.Exec("DELETE FROM attempts WHERE job"+inList, numberList(jobs))
	}
}

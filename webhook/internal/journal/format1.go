package journal

import "latlng/internal/storage/record"

// The statuses of a job in a file of version 1.
const (
	pendingV1 = 1
	deadV1    = 3
)

// migrate rewrites a file of version 1, which has a row for each hook, job and attempt, as the
// records that would have led to it. It is one transaction, so a crash leaves the old file.
func (j *Journal) migrate() {
	db := j.db
	db.Script(schema)
	var batch record.Batch
	save := func(data []byte) {
		if len(data) > 0 {
			db.Exec("INSERT INTO batches VALUES (0, 0, ?)", j.packer.Pack(data))
		}
	}
	saveFull := func() bool {
		if batch.Len() >= rowBytes {
			save(batch.Bytes())
			batch.Truncate(0)
		}
		return true
	}

	var data []byte
	var decoder record.Decoder
	copyRecords := func() bool {
		db.Fail(decoder.Each(data, func(r record.Record) error {
			batch.Add(r)
			return nil
		}))
		return saveFull()
	}
	db.Each("SELECT records FROM hooks", nil, []any{&data}, copyRecords)
	db.Each("SELECT record FROM jobs ORDER BY number", nil, []any{&data}, copyRecords)

	const attempts = `
		SELECT number, jobs.status, due, failures, chain = 0, ordinal = attempts, time, duration, attempts.status, error, reply
		FROM attempts JOIN jobs ON job = number ORDER BY job, ordinal`
	var (
		r, before       record.WebhookRetryScheduled
		status          int
		lineless, final bool
	)
	a := &r.Attempt
	db.Each(attempts, nil, []any{&r.Job, &status, &r.Due, &r.Failures, &lineless, &final, &a.Time, &a.Duration, &a.Status, &a.Error, &a.Reply}, func() bool {
		// A job that has died is in no line. Which attempt killed it was not kept, so the first stands for it.
		if final && status == deadV1 || lineless && r.Job != before.Job && (!final || status == pendingV1) {
			batch.Add(&record.WebhookDeadLetter{Job: r.Job, Failures: r.Failures, Attempt: *a})
		} else {
			batch.Add(&r)
		}
		if before = r; final && status == pendingV1 {
			batch.Add(&record.WebhookRedrive{Jobs: []uint64{r.Job}, Time: a.Time})
		}
		return saveFull()
	})
	save(batch.Bytes())
	// The vacuum is what turns auto_vacuum on in a file that was made without it.
	db.Script("DROP TABLE jobs; DROP TABLE attempts; DROP TABLE hooks; COMMIT; VACUUM; BEGIN IMMEDIATE")
}

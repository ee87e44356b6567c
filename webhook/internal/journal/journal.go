// Package journal gives the outbox a history where the log keeps none: memory storage with a queue
// file. The file holds the same records as a log would, so the outbox loads from both in one way.
//
// Its table has a snapshot and the batches after it. A compaction begins a new generation for the
// batches to come, folds the older ones into that generation's snapshot, and then deletes them.
// The file survives a crash of the process. It is never synced.
package journal

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"

	"latlng/aof"
	"latlng/internal/storage/record"
	"latlng/webhook/internal/database"
	"latlng/webhook/internal/history"
)

const version = 2

// ErrForeignFile means that the file is some other database, which is left alone.
var ErrForeignFile = errors.New("the file is not a webhook queue of this version")

const schema = `
CREATE TABLE batches (generation INTEGER NOT NULL, live INTEGER NOT NULL, data BLOB NOT NULL);
CREATE INDEX in_order ON batches (generation, live);
CREATE TABLE base (generation INTEGER NOT NULL);
INSERT INTO base VALUES (0);
PRAGMA user_version = 2;
`

// A Journal is a log that also keeps the outbox's records in a file.
type Journal struct {
	aof.Log
	logger *slog.Logger

	// pending is guarded by its own lock, since Note may not wait for the disk.
	pending struct {
		sync.Mutex
		record.Batch
		decoder record.Decoder
		seq     uint64 // of the last batch that was noted
	}

	mu         sync.Mutex
	db         *database.DB
	packer     record.Packer
	unwritten  []byte // what the file has refused so far
	failing    bool
	base       int64 // the generation of the snapshot
	generation int64 // of the batches being written
	readers    int   // open histories, whose rows must stay
	compaction compaction

	stop    context.CancelFunc
	closing context.Context
}

// Open opens or creates the file. The hooks in it are deleted, as the database that defined them is
// gone. It also returns the highest number that the file has given to a hook or a job.
func Open(log aof.Log, path string, logger *slog.Logger) (_ *Journal, last uint64, err error) {
	j, last, err := open(log, path, logger)
	if database.Damaged(err) || errors.Is(err, record.ErrMalformed) {
		logger.Error("the webhook queue is damaged, and there is no log to rebuild it from", "error", err, "copy", path+".damaged")
		if err := os.Rename(path, path+".damaged"); err != nil {
			return nil, 0, err
		}
		return open(log, path, logger)
	}
	return j, last, err
}

func open(log aof.Log, path string, logger *slog.Logger) (_ *Journal, last uint64, err error) {
	j := &Journal{Log: log, logger: logger, db: database.Open(path, "PRAGMA auto_vacuum = FULL")}
	j.closing, j.stop = context.WithCancel(context.Background())
	j.pending.decoder.Only = record.Kind.AboutOutbox
	var found, tables int
	j.db.One("SELECT user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_user_version", nil, &found, &tables)
	switch {
	case tables == 0:
		j.db.Script(schema)
	case found == 1:
		j.migrate()
	case found != version:
		j.db.Fail(ErrForeignFile)
	}
	j.db.One("SELECT generation FROM base", nil, &j.base)
	j.db.Exec("DELETE FROM batches WHERE generation > ? AND NOT live", j.base) // of a compaction that was cut short
	j.db.One("SELECT max(?, coalesce(max(generation), 0)), coalesce(sum(length(data)), 0) FROM batches", []any{j.base}, &j.generation, &j.compaction.written)
	if j.db.Commit(); j.db.Err() == nil {
		last, err = j.retireHooks()
	}
	if err = errors.Join(err, j.db.Err()); err != nil {
		j.stop()
		_ = j.db.Close() // err says why
		return nil, 0, err
	}
	return j, last, nil
}

func (j *Journal) retireHooks() (last uint64, err error) {
	h, _ := j.History()
	defer h.Close()
	s, err := history.ToLoad(j.closing, h)
	for id, hook := range s.Hooks {
		if !hook.Deleted {
			j.pending.Add(&record.DeleteHook{Hook: id})
		}
	}
	return s.Last, err
}

// Note keeps the outbox's part of a batch that the engine has appended as seq. It does no I/O.
func (j *Journal) Note(seq uint64, batch []byte) {
	p := &j.pending
	p.Lock()
	defer p.Unlock()
	p.seq = max(p.seq, seq)
	_ = p.decoder.Each(batch, func(r record.Record) error { // the mailbox reads it too, and reports any fault
		if set, isHook := r.(*record.SetHook); isHook {
			set.Hook = history.WithoutFence(set.Hook)
		}
		p.Add(r)
		return nil
	})
}

// Append implements aof.Log, for the outbox's own records.
func (j *Journal) Append(batch []byte) uint64 {
	j.Note(0, batch)
	return j.Log.Append(batch)
}

// Save writes what was noted to the file, and compacts it in the background if that is due. backlog
// is the number of jobs that remain. What a full disk refuses waits in memory for the next call.
func (j *Journal) Save(backlog int) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.takePending()
	if len(j.unwritten) > 0 {
		if err := j.insert(j.generation, true, j.unwritten); err != nil {
			if !j.failing {
				j.logger.Error("the webhook queue's file cannot be written, so its changes wait in memory", "error", err)
			}
			j.failing = true
			return err
		}
		j.unwritten, j.failing = nil, false
	}
	j.compactIfDue(backlog)
	return nil
}

// takePending returns the sequence of the last batch that it took. mu must be held.
func (j *Journal) takePending() uint64 {
	p := &j.pending
	p.Lock()
	defer p.Unlock()
	if p.Len() > 0 {
		j.unwritten = append(j.unwritten, p.Bytes()...)
		p.Batch = record.Batch{}
	}
	return p.seq
}

// insert commits one row. mu must be held.
func (j *Journal) insert(generation int64, live bool, batch []byte) error {
	packed := j.packer.Pack(batch)
	j.db.Exec("INSERT INTO batches VALUES (?, ?, ?)", generation, live, packed)
	j.compaction.written += int64(len(packed))
	return j.commit()
}

func (j *Journal) commit() error {
	j.db.Commit()
	err := j.db.Err()
	if err != nil {
		j.db.Recover()
	}
	return err
}

// Close saves and closes the file. It leaves the log open.
func (j *Journal) Close() error {
	j.stop()
	j.compaction.running.Wait()
	if err := errors.Join(j.Save(0), j.db.Close()); err != nil {
		return fmt.Errorf("save the webhook queue: %w", err)
	}
	return nil
}

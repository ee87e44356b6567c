// Package store keeps, in SQLite, the jobs that are not in memory. Nothing here is durable: the
// store is made afresh from the log at each start and after any error.
//
//	chunks     the ordinary backlog: a few hundred jobs of one queue to a row, compressed
//	waiting    a row for each job that could not start and was in the way of others
//	dead       a row for each dead letter
//	attempts   the failed attempts of the jobs that remain
//
// An error sticks, as in package database, so callers check Err once after many calls.
package store

import (
	"errors"
	"io/fs"
	"os"
	"strconv"

	"latlng/internal/storage/record"
	"latlng/webhook/internal/database"
	"latlng/webhook/internal/ring"
)

// Each index ends in the job's number, as all of SQLite's do, so each of its ranges is in log order.
// Queries name their index, so that one which would scan the backlog fails to compile instead.
const schema = `
CREATE TABLE chunks (queue INTEGER NOT NULL, last INTEGER NOT NULL, data BLOB NOT NULL);
CREATE UNIQUE INDEX by_last ON chunks (queue, last);

CREATE TABLE waiting (
	number INTEGER PRIMARY KEY, queue INTEGER NOT NULL, hook INTEGER NOT NULL, line INTEGER NOT NULL,
	wake INTEGER NOT NULL, held INTEGER NOT NULL, data BLOB NOT NULL
);
CREATE INDEX by_queue ON waiting (queue);
CREATE INDEX by_line ON waiting (line) WHERE line <> 0;
CREATE INDEX by_wake ON waiting (queue, hook, wake) WHERE wake > 0;
CREATE INDEX by_held ON waiting (queue, held) WHERE held > 0;

CREATE TABLE dead (number INTEGER PRIMARY KEY, hook INTEGER NOT NULL, object INTEGER NOT NULL, data BLOB NOT NULL);
CREATE INDEX by_hook ON dead (hook);

CREATE TABLE attempts (
	job INTEGER, time INTEGER, ordinal INTEGER, data BLOB NOT NULL, PRIMARY KEY (job, time, ordinal)
) WITHOUT ROWID;
`

// With auto_vacuum each commit gives freed pages back, so the file shrinks as a backlog drains.
const pragmas = "PRAGMA journal_mode = OFF; PRAGMA locking_mode = EXCLUSIVE; PRAGMA auto_vacuum = FULL; PRAGMA cache_size = -8192"

// Limits bound the memory of a store. Tests make them small.
type Limits struct {
	ChunkBytes int // of the jobs in one chunk, before compression
	TailBytes  int // of the unfinished chunks of all spools
}

// A Store belongs to one goroutine.
type Store struct {
	*database.DB
	limits Limits

	lastQueue int64
	tails     ring.Ring[*Spool] // the spools with an unfinished chunk, oldest first
	tailBytes int
	unsorted  ring.Ring[*Spool] // those with jobs that came out of order

	// lines counts the waiting rows by the low bits of their line. A zero spares a query, so that one
	// stuck object costs the others nothing.
	lines    *[1 << 16]uint32
	attempts int64 // ever added

	compressor          record.Compressor
	encoded, compressed []byte // scratch
}

// Create replaces whatever is at path by an empty store.
func Create(path string, limits Limits) *Store {
	var err error
	if path != database.Memory && path != database.Temporary {
		err = Remove(path)
	}
	if err != nil {
		path = database.Memory
	}
	s := &Store{DB: database.Open(path, pragmas), limits: limits}
	s.Fail(err)
	s.Script(schema)
	s.Commit()
	return s
}

// Remove deletes a store's files.
func Remove(path string) error {
	for _, name := range []string{path + "-journal", path} {
		if err := os.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// Size returns the bytes that the database takes.
func (s *Store) Size() (size int64) {
	s.One("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size", nil, &size)
	return size
}

// inList selects by a list of numbers, as numberList spells it. One statement for many jobs costs a
// fraction of one for each.
const inList = " IN (SELECT value FROM json_each(?))"

func numberList(numbers []uint64) string {
	list := []byte{'['}
	for i, n := range numbers {
		if i > 0 {
			list = append(list, ',')
		}
		list = strconv.AppendUint(list, n, 10)
	}
	return string(append(list, ']'))
}

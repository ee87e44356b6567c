package webhook

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"latlng/internal/storage/vfs"
)

const schemaVersion = 1

// Each index ends in the job's number, as all of SQLite's do, so each of its ranges is in log order.
const schema = `
CREATE TABLE jobs (
	number   INTEGER PRIMARY KEY,
	hook     INTEGER NOT NULL,
	status   INTEGER NOT NULL DEFAULT 1,
	due      INTEGER NOT NULL DEFAULT 0,
	object   INTEGER NOT NULL,
	chain    INTEGER NOT NULL,
	failures INTEGER NOT NULL DEFAULT 0,
	attempts INTEGER NOT NULL DEFAULT 0,
	seq      INTEGER NOT NULL,
	record   BLOB NOT NULL
);
CREATE INDEX by_hook ON jobs (hook, status);
CREATE INDEX by_chain ON jobs (object, chain);
CREATE INDEX by_due ON jobs (hook, due) WHERE due > 0;
CREATE TABLE attempts (
	job INTEGER, ordinal INTEGER, time INTEGER, duration INTEGER, status INTEGER, error TEXT, reply TEXT,
	PRIMARY KEY (job, ordinal)
) WITHOUT ROWID;
CREATE TABLE hooks (id INTEGER PRIMARY KEY, records BLOB NOT NULL);
`

var errForeignFile = errors.New("the file is not a webhook queue of this version")

// A store is the SQLite database. It is always inside a transaction, which commit renews.
//
// Its first error sticks, and from then on writes do nothing and reads find nothing. Callers check
// err once a pass: the only remedy is a new store.
type store struct {
	db         *sql.DB
	conn       *sql.Conn
	statements map[string]*sql.Stmt
	dirty      bool
	err        error

	file        *os.File // nil in memory. It outlasts db, whose locks closing it would drop.
	stopTrickle func()
}

// openStore opens the database at path, or one in memory. A kept file must survive a crash of the
// process, so it has a journal; any other can be rebuilt, so it has none.
func openStore(path string, kept bool) *store {
	s := &store{statements: map[string]*sql.Stmt{}}
	if s.err = s.connect(path); s.err != nil {
		return s
	}
	s.script("PRAGMA synchronous = OFF; PRAGMA temp_store = MEMORY; PRAGMA cache_size = -16384")
	if !kept {
		s.script("PRAGMA journal_mode = OFF; PRAGMA locking_mode = EXCLUSIVE")
	}
	s.script("BEGIN IMMEDIATE")
	var version, tables int
	s.one("SELECT user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_user_version", nil, &version, &tables)
	switch {
	case tables == 0:
		s.script(fmt.Sprintf("%s PRAGMA user_version = %d; COMMIT; BEGIN IMMEDIATE", schema, schemaVersion))
	case version != schemaVersion:
		s.err = errForeignFile
	}
	return s
}

func (s *store) connect(path string) (err error) {
	source := ":memory:"
	if path != "" {
		if path, err = filepath.Abs(path); err != nil {
			return err
		}
		// SQLite would create the file readable by all. Its journal copies the file's mode.
		if s.file, err = os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600); err != nil {
			return err
		}
		s.stopTrickle = vfs.Trickle(s.file)
		source = "file:" + (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath()
	}
	if s.db, err = sql.Open("sqlite", source); err != nil {
		return err
	}
	s.conn, err = s.db.Conn(context.Background())
	return err
}

// emptyStore replaces whatever is at path.
func emptyStore(path string, kept bool) *store {
	if path != "" {
		for _, name := range []string{path + "-journal", path} {
			if err := os.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return &store{err: err}
			}
		}
	}
	return openStore(path, kept)
}

// damaged reports whether the file's contents are the cause of err.
func (s *store) damaged() bool { return s.failedWith(sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) }

// full reports whether a full disk is the cause of err.
func (s *store) full() bool {
	return s.failedWith(sqlite3.SQLITE_FULL) || errors.Is(s.err, syscall.ENOSPC)
}

func (s *store) failedWith(primaryCodes ...int) bool {
	e, ok := errors.AsType[*sqlite.Error](s.err)
	return ok && slices.Contains(primaryCodes, e.Code()&0xff)
}

func (s *store) commit() {
	if s.dirty {
		s.exec("COMMIT")
		s.exec("BEGIN IMMEDIATE")
		s.dirty = false
	}
}

// close discards what is not committed. Its error includes the store's own.
func (s *store) close() error {
	if s.db == nil && s.file == nil {
		return s.err
	}
	errs := []error{s.err}
	for _, statement := range s.statements {
		errs = append(errs, statement.Close())
	}
	if s.conn != nil {
		errs = append(errs, s.conn.Close())
	}
	if s.db != nil {
		errs = append(errs, s.db.Close())
	}
	if s.file != nil {
		s.stopTrickle()
		errs = append(errs, s.file.Close())
	}
	*s = store{err: sql.ErrConnDone}
	return errors.Join(errs...)
}

func (s *store) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

func (s *store) script(statements string) {
	if s.err == nil {
		_, s.err = s.conn.ExecContext(context.Background(), statements)
	}
}

// prepared returns nil once the store has failed.
func (s *store) prepared(query string) *sql.Stmt {
	if s.err != nil {
		return nil
	}
	statement := s.statements[query]
	if statement == nil {
		if statement, s.err = s.conn.PrepareContext(context.Background(), query); s.err == nil {
			s.statements[query] = statement
		}
	}
	return statement
}

func (s *store) exec(query string, args ...any) {
	if statement := s.prepared(query); statement != nil {
		_, s.err = statement.Exec(args...)
		s.dirty = true
	}
}

// each scans the rows of a query into dest, one at a time, for as long as visit returns true.
// Rows are found as they are asked for, so stopping early is as good as a LIMIT.
func (s *store) each(query string, args, dest []any, visit func() bool) {
	statement := s.prepared(query)
	if statement == nil {
		return
	}
	rows, err := statement.Query(args...)
	if err != nil {
		s.fail(err)
		return
	}
	defer rows.Close()
	for rows.Next() {
		if s.fail(rows.Scan(dest...)); s.err != nil || !visit() {
			return
		}
	}
	s.fail(rows.Err())
}

// one scans the first row of a query, if there is one.
func (s *store) one(query string, args []any, dest ...any) (found bool) {
	s.each(query, args, dest, func() bool {
		found = true
		return false
	})
	return found
}

// Package database is one connection to SQLite, for a caller whose only remedy for an error is to
// begin again.
package database

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"latlng/internal/storage/vfs"
)

// Paths that name no file of the caller's.
const (
	Memory    = ":memory:"
	Temporary = "" // a file that SQLite makes in the system's temporary directory, and removes
)

// A DB is always inside a transaction, which Commit renews.
//
// Its first error sticks, and from then on writes do nothing and reads find nothing. So callers
// check Err once after many calls.
type DB struct {
	db         *sql.DB
	conn       *sql.Conn
	statements map[string]*sql.Stmt
	dirty      bool
	err        error

	file        *os.File // it outlasts db, whose locks closing it would drop
	stopTrickle func()
}

// Open opens the database at path. The pragmas run before its first transaction.
func Open(path, pragmas string) *DB {
	d := &DB{statements: map[string]*sql.Stmt{}}
	d.err = d.connect(path)
	d.Script("PRAGMA synchronous = OFF; " + pragmas + "; BEGIN IMMEDIATE")
	return d
}

func (d *DB) connect(path string) (err error) {
	if path != Memory && path != Temporary {
		if path, err = filepath.Abs(path); err != nil {
			return err
		}
		// SQLite would create the file readable by all. Its journal copies the file's mode.
		if d.file, err = os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600); err != nil {
			return err
		}
		d.stopTrickle = vfs.Trickle(d.file)
		path = "file:" + (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath()
	}
	if d.db, err = sql.Open("sqlite", path); err != nil {
		return err
	}
	d.conn, err = d.db.Conn(context.Background())
	return err
}

// Err returns the first error.
func (d *DB) Err() error { return d.err }

// Fail makes err, if it is not nil, the first error unless there is one.
func (d *DB) Fail(err error) {
	if d.err == nil {
		d.err = err
	}
}

// Damaged reports whether an error comes from a file's contents.
func Damaged(err error) bool { return hasCode(err, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) }

// Unwritable reports whether an error says that the disk takes no more. SQLite calls a quota, or a
// limit on the size of files, an I/O error.
func Unwritable(err error) bool {
	return hasCode(err, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN) || errors.Is(err, syscall.ENOSPC)
}

func hasCode(err error, primaryCodes ...int) bool {
	e, ok := errors.AsType[*sqlite.Error](err)
	return ok && slices.Contains(primaryCodes, e.Code()&0xff)
}

// Dirty reports whether there is anything to commit.
func (d *DB) Dirty() bool { return d.dirty }

// Commit ends the transaction and begins the next.
func (d *DB) Commit() {
	if d.dirty {
		d.Exec("COMMIT")
		d.Exec("BEGIN IMMEDIATE")
		d.dirty = false
	}
}

// Recover discards what is not committed, and the error with it. It needs a database with a journal.
func (d *DB) Recover() {
	d.err = nil
	d.Script("ROLLBACK")
	d.err, d.dirty = nil, false // SQLite may have rolled back by itself
	d.Script("BEGIN IMMEDIATE")
}

// Close discards what is not committed. Its error includes the first one.
func (d *DB) Close() error {
	errs := []error{d.err}
	for _, statement := range d.statements {
		errs = append(errs, statement.Close())
	}
	if d.conn != nil {
		errs = append(errs, d.conn.Close())
	}
	if d.db != nil {
		errs = append(errs, d.db.Close())
	}
	if d.file != nil {
		d.stopTrickle()
		errs = append(errs, d.file.Close())
	}
	*d = DB{err: sql.ErrConnDone}
	return errors.Join(errs...)
}

// Script runs statements that are not worth preparing.
func (d *DB) Script(statements string) {
	if d.err == nil {
		_, d.err = d.conn.ExecContext(context.Background(), statements)
		d.dirty = true
	}
}

// prepared returns nil after an error.
func (d *DB) prepared(query string) *sql.Stmt {
	if d.err != nil {
		return nil
	}
	statement := d.statements[query]
	if statement == nil {
		if statement, d.err = d.conn.PrepareContext(context.Background(), query); d.err == nil {
			d.statements[query] = statement
		}
	}
	return statement
}

// Exec runs one statement.
func (d *DB) Exec(query string, args ...any) {
	if statement := d.prepared(query); statement != nil {
		_, d.err = statement.Exec(args...)
		d.dirty = true
	}
}

// Each scans the rows of a query into dest, one at a time, for as long as visit returns true.
// Rows are found as they are asked for, so stopping early is as good as a LIMIT.
func (d *DB) Each(query string, args, dest []any, visit func() bool) {
	statement := d.prepared(query)
	if statement == nil {
		return
	}
	rows, err := statement.Query(args...)
	if err != nil {
		d.Fail(err)
		return
	}
	defer rows.Close()
	for rows.Next() {
		if d.Fail(rows.Scan(dest...)); d.err != nil || !visit() {
			return
		}
	}
	d.Fail(rows.Err())
}

// One scans the first row of a query, if there is one.
func (d *DB) One(query string, args []any, dest ...any) (found bool) {
	d.Each(query, args, dest, func() bool {
		found = true
		return false
	})
	return found
}

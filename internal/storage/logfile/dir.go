package logfile

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"latlng/internal/storage/vfs"
)

// TempSuffix marks a file that is not yet part of the database.
const TempSuffix = ".tmp"

var fileName = regexp.MustCompile(`^latlng-(\d{8,18})\.(aof|snapshot)(\.tmp)?$`)

// Dir is a data directory. Logs are numbered from 1, and snapshot n replaces
// every file with a lower number. Files with other names are left alone.
type Dir struct {
	FS   vfs.FS
	Path string
}

// File returns the path of a log or a snapshot.
func (d Dir) File(kind Kind, number int64) string {
	ext := "aof"
	if kind == Snapshot {
		ext = "snapshot"
	}
	return filepath.Join(d.Path, fmt.Sprintf("latlng-%08d.%s", number, ext))
}

// Lock keeps other processes out of the directory until the result is closed.
func (d Dir) Lock() (io.Closer, error) {
	lock, err := d.FS.Lock(filepath.Join(d.Path, "latlng.lock"))
	if err != nil {
		return nil, fmt.Errorf("lock the data directory %s: %w", d.Path, err)
	}
	return lock, nil
}

// Listing is a directory's files, by their part in the database.
type Listing struct {
	Snapshot int64    // the newest, or 0
	Logs     []int64  // those that it does not replace, in order
	Obsolete []string // paths of replaced and unfinished files
}

// Empty reports whether there is no database.
func (l Listing) Empty() bool { return l.Snapshot == 0 && len(l.Logs) == 0 }

// List sorts out the directory by the names alone.
func (d Dir) List() (Listing, error) {
	names, err := d.FS.List(d.Path)
	if err != nil {
		return Listing{}, err
	}
	var l Listing
	for _, name := range names {
		if kind, number, temp := parseName(name); kind == Snapshot && !temp {
			l.Snapshot = max(l.Snapshot, number)
		}
	}
	for _, name := range names {
		switch kind, number, temp := parseName(name); {
		case number == 0:
		case temp || number < l.Snapshot:
			l.Obsolete = append(l.Obsolete, filepath.Join(d.Path, name))
		case kind == Log:
			l.Logs = append(l.Logs, number)
		}
	}
	slices.Sort(l.Logs)
	return l, nil
}

// parseName returns number 0 for a file that is not ours.
func parseName(name string) (kind Kind, number int64, temp bool) {
	m := fileName.FindStringSubmatch(name)
	if m == nil {
		return 0, 0, false
	}
	number, _ = strconv.ParseInt(m[1], 10, 64) // 18 digits always fit
	if m[2] == "snapshot" {
		return Snapshot, number, m[3] != ""
	}
	return Log, number, m[3] != ""
}

// FreshName returns the first of stem-1, stem-2 and so on that the directory
// does not hold, as a path.
func (d Dir) FreshName(stem string) (string, error) {
	names, err := d.FS.List(d.Path)
	for n := 1; ; n++ {
		if name := stem + "-" + strconv.Itoa(n); !slices.Contains(names, name) {
			return filepath.Join(d.Path, name), err
		}
	}
}

// Publish durably gives a synced temporary file its name.
func (d Dir) Publish(path string) error {
	if err := d.FS.Rename(path+TempSuffix, path); err != nil {
		return err
	}
	return d.FS.SyncDir(d.Path)
}

// WriteFile creates a file from what fill writes, and syncs it. The name is not
// yet durable.
func (d Dir) WriteFile(path string, fill func(io.Writer) error) error {
	f, err := d.FS.Create(path)
	if err != nil {
		return err
	}
	if err = fill(io.NewOffsetWriter(f, 0)); err == nil {
		err = f.Sync()
	}
	if err = errors.Join(err, f.Close()); err != nil {
		_ = d.FS.Remove(path) // only to free the space
	}
	return err
}

// CreateLog durably adds an empty log, which follows batch base.
func (d Dir) CreateLog(number int64, base uint64) error {
	path := d.File(Log, number)
	err := d.WriteFile(path+TempSuffix, func(w io.Writer) error {
		_, err := w.Write(NewHeader(Log, base).Bytes())
		return err
	})
	if err != nil {
		return err
	}
	return d.Publish(path)
}

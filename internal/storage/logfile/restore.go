package logfile

import (
	"fmt"
	"io"
)

// Restore makes a backup the database of a directory that has none. It returns
// what the backup held.
func (d Dir) Restore(backup string) (Summary, error) {
	s, err := ReadBackup(d.FS, backup, nil)
	if err != nil {
		return s, err
	}
	if err := d.FS.MkdirAll(d.Path); err != nil {
		return s, err
	}
	lock, err := d.Lock()
	if err != nil {
		return s, err
	}
	defer lock.Close()
	l, err := d.List()
	if err != nil {
		return s, err
	}
	if !l.Empty() {
		return s, fmt.Errorf("%s already holds a database; restore into an empty directory", d.Path)
	}
	// Not 1: if the restore is cut short, a log 2 alone is refused, where a log 1
	// could pass for an empty database.
	return s, d.install(2, s.Base, func(add Visit) error {
		_, err := ReadBackup(d.FS, backup, add)
		return err
	})
}

// install adds a snapshot of the batches that fill gives, and its empty log. The
// snapshot's name comes last, and makes every earlier file obsolete at once.
func (d Dir) install(number int64, seq uint64, fill func(add Visit) error) error {
	path := d.File(Snapshot, number)
	err := d.WriteFile(path+TempSuffix, func(dst io.Writer) error {
		w := NewSnapshotWriter(dst, seq)
		if err := fill(func(_ uint64, batch []byte) error { return w.Write(batch) }); err != nil {
			return err
		}
		return w.Close()
	})
	if err != nil {
		return err
	}
	if err := d.CreateLog(number, seq); err != nil {
		return err
	}
	return d.Publish(path)
}

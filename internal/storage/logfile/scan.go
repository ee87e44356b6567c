package logfile

import (
	"fmt"

	"latlng/internal/storage/vfs"
)

// Summary is what reading a file found.
type Summary struct {
	Header
	Path    string
	Size    int64
	End     int64  // of the intact frames
	Synced  int64  // the highest synced offset among them
	Last    uint64 // the last batch, or Base
	Batches uint64
	Torn    int64 // bytes of torn tail at End
}

// Scan reads the database that a listing names: the snapshot, then each log.
// It changes nothing. With an error, the summaries end with the file at fault,
// and every batch before the fault has been visited.
func (d Dir) Scan(l Listing, visit func(path string) Visit) ([]Summary, error) {
	var files []Summary
	var last uint64
	read := func(kind Kind, number int64, live bool) error {
		path := d.File(kind, number)
		s, err := readFile(d.FS, path, func(r *Reader) error {
			if err := r.Expect(kind); err != nil {
				return err
			}
			if kind == Log && r.Base != last {
				return gap(files, r)
			}
			if live {
				return r.ReadLive(visit(path))
			}
			return r.Read(visit(path))
		})
		files, last = append(files, s), s.Last
		return err
	}

	if l.Snapshot > 0 {
		if err := read(Snapshot, l.Snapshot, false); err != nil {
			return files, err
		}
	}
	first := max(l.Snapshot, 1)
	for i := 0; !l.Empty() && i < max(len(l.Logs), 1); i++ {
		number := first + int64(i)
		if i == len(l.Logs) || l.Logs[i] != number {
			return files, d.missing(l, number)
		}
		if err := read(Log, number, i == len(l.Logs)-1); err != nil {
			return files, err
		}
	}
	return files, nil
}

// CheckOnly is the visitor for a Scan that wants no batches.
func CheckOnly(string) Visit { return nil }

// gap is the error for a log that does not start where the files before it end.
func gap(before []Summary, r *Reader) error {
	if n := len(before); n > 0 && before[n-1].Kind == Log && before[n-1].Last < r.Base {
		s := before[n-1]
		return &DamageError{s.Path, s.End, fmt.Sprintf("it ends at batch %d, but the next log follows batch %d", s.Last, r.Base)}
	}
	return &DamageError{r.Path, 0, fmt.Sprintf("it follows batch %d, which is not where the files before it end", r.Base)}
}

func (d Dir) missing(l Listing, number int64) error {
	if number == 1 && l.Snapshot == 0 {
		return &DamageError{d.File(Log, l.Logs[0]), 0, "the snapshot or log that comes before it is missing"}
	}
	return &DamageError{d.File(Log, number), 0, "the file is missing"}
}

// ReadBackup visits the batches of a backup, and checks that it is whole.
func ReadBackup(fs vfs.FS, path string, visit Visit) (Summary, error) {
	return readFile(fs, path, func(r *Reader) error {
		if err := r.Expect(Snapshot); err != nil {
			return err
		}
		return r.Read(visit)
	})
}

func readFile(fs vfs.FS, path string, read func(*Reader) error) (Summary, error) {
	f, err := fs.Open(path)
	if err != nil {
		return Summary{Path: path}, err
	}
	defer f.Close()
	size, err := f.Size()
	if err != nil {
		return Summary{Path: path}, err
	}
	r, err := NewReader(path, f, size)
	if err != nil {
		return Summary{Path: path, Size: size}, err
	}
	err = read(r)
	return r.Summary, err
}

package logfile

import (
	"errors"
	"io"
	"path/filepath"
	"slices"
)

// A Repair cuts a corrupt database at its first damage. What follows is dropped
// even if it is intact, since it may depend on what was lost.
type Repair struct {
	Damage  *DamageError
	Kept    uint64 // batches before the damage
	Dropped []Drop
	// PartialSnapshot means that the damage is in the snapshot. What is kept is
	// then part of the data, rather than all of it as of some moment.
	PartialSnapshot bool
	// LastKept and LastSeen bound the batches that are known to be lost.
	LastKept, LastSeen uint64

	dir     Dir
	listing Listing
}

// A Drop is the end of a file, or all of it.
type Drop struct {
	Path          string
	Offset, Bytes int64
}

// PlanRepair returns nil for a database that needs no repair. The caller holds
// the lock from here until Apply has returned.
func (d Dir) PlanRepair() (*Repair, error) {
	l, err := d.List()
	if err != nil {
		return nil, err
	}
	files, err := d.Scan(l, CheckOnly)
	damage, ok := errors.AsType[*DamageError](err)
	if !ok {
		return nil, err
	}
	r := &Repair{Damage: damage, dir: d, listing: l}
	r.PartialSnapshot = damage.Path == d.File(Snapshot, l.Snapshot)
	kept := map[string]Summary{}
	for _, s := range files {
		if s.Path != damage.Path || damage.Offset > 0 {
			kept[s.Path], r.Kept, r.LastKept = s, r.Kept+s.Batches, s.Last
		}
		if s.Path == damage.Path {
			break
		}
	}
	r.LastSeen = r.LastKept
	for _, path := range r.paths() {
		if _, whole := kept[path]; !whole || path == damage.Path {
			if err := r.drop(path, kept[path].End); err != nil {
				return nil, err
			}
		}
	}
	return r, nil
}

func (r *Repair) paths() (paths []string) {
	if r.listing.Snapshot > 0 {
		paths = append(paths, r.dir.File(Snapshot, r.listing.Snapshot))
	}
	for _, number := range r.listing.Logs {
		paths = append(paths, r.dir.File(Log, number))
	}
	return paths
}

// drop notes the loss of a file from an offset on, and the batches seen there.
func (r *Repair) drop(path string, offset int64) error {
	s, err := readFile(r.dir.FS, path, func(reader *Reader) error {
		r.LastSeen = max(r.LastSeen, reader.Base)
		if reader.Kind == Snapshot {
			return nil
		}
		highest, err := reader.survey(offset, reader.Size)
		r.LastSeen = max(r.LastSeen, highest.seq)
		return err
	})
	r.Dropped = append(r.Dropped, Drop{path, offset, s.Size - offset})
	return ignoreDamage(err)
}

func ignoreDamage(err error) error {
	if _, ok := errors.AsType[*DamageError](err); ok {
		return nil
	}
	return err
}

// Apply copies the database as it is to a new subdirectory, which it returns, and
// then replaces it by one snapshot of the kept batches. Sequence numbers go on
// from LastSeen. If it is cut short, the database is either as before or repaired.
func (r *Repair) Apply() (originals string, err error) {
	d := r.dir
	if originals, err = r.keepOriginals(); err != nil {
		return "", err
	}
	number := slices.Max(append([]int64{r.listing.Snapshot}, r.listing.Logs...)) + 1
	err = d.install(number, r.LastSeen, func(add Visit) error {
		_, err := d.Scan(r.listing, func(string) Visit { return add })
		return ignoreDamage(err)
	})
	if err != nil {
		return originals, err
	}
	for _, path := range r.paths() {
		err = errors.Join(err, d.FS.Remove(path))
	}
	return originals, err
}

func (r *Repair) keepOriginals() (string, error) {
	d := r.dir
	to, err := d.FreshName("before-repair")
	if err != nil {
		return "", err
	}
	if err := d.FS.MkdirAll(to); err != nil {
		return "", err
	}
	for _, path := range r.paths() {
		if err := d.copyFile(path, filepath.Join(to, filepath.Base(path))); err != nil {
			return "", err
		}
	}
	return to, d.FS.SyncDir(to)
}

func (d Dir) copyFile(from, to string) error {
	f, err := d.FS.Open(from)
	if err != nil {
		return err
	}
	defer f.Close()
	size, err := f.Size()
	if err != nil {
		return err
	}
	return d.WriteFile(to, func(w io.Writer) error {
		_, err := io.Copy(w, io.NewSectionReader(f, 0, size))
		return err
	})
}

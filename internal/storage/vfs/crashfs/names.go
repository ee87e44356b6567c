package crashfs

import (
	"io"
	"io/fs"
	"path/filepath"
	"slices"

	"latlng/internal/storage/vfs"
)

// MkdirAll implements [vfs.FS].
func (f *FS) MkdirAll(dir string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.begin("mkdir", dir)
}

// List implements [vfs.FS].
func (f *FS) List(dir string) ([]string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.begin("list", dir); err != nil {
		return nil, err
	}
	var names []string
	for path := range f.names {
		if filepath.Dir(path) == filepath.Clean(dir) {
			names = append(names, filepath.Base(path))
		}
	}
	slices.Sort(names)
	return names, nil
}

// SyncDir implements [vfs.FS].
func (f *FS) SyncDir(dir string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.begin("sync", dir); err != nil || f.ignores(dir) {
		return err
	}
	f.pending = slices.DeleteFunc(f.pending, func(c nameChange) bool {
		if c.dir != filepath.Clean(dir) {
			return false
		}
		c.apply(f.durable)
		return true
	})
	return nil
}

// Free implements [vfs.FS].
func (f *FS) Free(dir string) (int64, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.begin("statfs", dir); err != nil {
		return 0, err
	}
	return max(f.capacity-f.used(), 0), nil
}

// Lock implements [vfs.FS]. It makes no file.
func (f *FS) Lock(path string) (io.Closer, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.begin("lock", path); err != nil {
		return nil, err
	}
	if f.locks[path] {
		return nil, vfs.ErrLocked
	}
	f.locks[path] = true
	return lock{f, path}, nil
}

type lock struct {
	fs   *FS
	path string
}

func (l lock) Close() error {
	l.fs.mu.Lock()
	defer l.fs.mu.Unlock()
	delete(l.fs.locks, l.path)
	return nil
}

// Create implements [vfs.FS].
func (f *FS) Create(path string) (vfs.File, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.begin("create", path); err != nil {
		return nil, err
	}
	if node := f.names[path]; node != nil {
		node.change(change{resize: true})
	} else {
		f.changeName(nameChange{dir: filepath.Dir(path), to: path, node: &inode{}})
	}
	return f.handle(path, true), nil
}

// Open implements [vfs.FS].
func (f *FS) Open(path string) (vfs.File, error) { return f.open(path, false) }

// Edit implements [vfs.FS].
func (f *FS) Edit(path string) (vfs.File, error) { return f.open(path, true) }

func (f *FS) open(path string, writable bool) (vfs.File, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.begin("open", path); err != nil {
		return nil, err
	}
	if f.names[path] == nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: fs.ErrNotExist}
	}
	return f.handle(path, writable), nil
}

func (f *FS) handle(path string, writable bool) *file {
	node := f.names[path]
	f.opens[node]++
	return &file{fs: f, path: path, node: node, writable: writable}
}

// Rename implements [vfs.FS]. Like Windows, it refuses an open file.
func (f *FS) Rename(from, to string) error { return f.move("rename", from, to) }

// Remove implements [vfs.FS]. Like Windows, it refuses an open file.
func (f *FS) Remove(path string) error { return f.move("remove", path, "") }

func (f *FS) move(op, from, to string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.begin(op, from); err != nil {
		return err
	}
	node := f.names[from]
	switch {
	case node == nil:
		return &fs.PathError{Op: op, Path: from, Err: fs.ErrNotExist}
	case f.opens[node] > 0 || f.opens[f.names[to]] > 0:
		return &fs.PathError{Op: op, Path: from, Err: errOpen}
	}
	f.changeName(nameChange{dir: filepath.Dir(from), from: from, to: to, node: node})
	return nil
}

func (d *disk) changeName(c nameChange) {
	c.apply(d.names)
	d.pending = append(d.pending, c)
}

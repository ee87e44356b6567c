package config

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"

	"latlng/internal/lang/glob"
	"latlng/internal/storage/vfs"
)

// SavedFile is where, in the data directory, CONFIG REWRITE saves settings.
// The operator's own file is never touched: it may be read-only, and it has comments.
const SavedFile = "saved-settings.toml"

// hidden stands for a secret that is set.
const hidden = "(hidden)"

// A Store holds the settings of a running server. It is safe for concurrent use.
type Store struct {
	current atomic.Pointer[Config]

	mu       sync.Mutex        // orders changes; readers of current never take it
	changed  map[string]string // by Set, in this run or in one that saved them
	saved    map[string]string // what SavedFile holds
	origin   origin            // as of the start or the last reload
	started  origin
	watchers []*func(*Config)
}

// NewStore checks c and publishes it. Start from [Default].
func NewStore(c Config) (*Store, error) {
	if err := c.complete(); err != nil {
		return nil, err
	}
	s := &Store{changed: map[string]string{}, saved: map[string]string{}}
	s.origin.flags = new(commandLine)
	s.started = s.origin
	s.current.Store(&c)
	return s, nil
}

// Current returns the settings in force, which the caller must not modify. It costs one atomic load.
func (s *Store) Current() *Config { return s.current.Load() }

// Watch calls f now and, until ctx ends, after each change, before Set or Reload returns. f may call only Current.
func (s *Store) Watch(ctx context.Context, f func(*Config)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watchers = append(s.watchers, &f)
	context.AfterFunc(ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.watchers = slices.DeleteFunc(s.watchers, func(other *func(*Config)) bool { return other == &f })
	})
	f(s.Current())
}

// An Entry is a setting as CONFIG GET shows it.
type Entry struct{ Name, Value string }

// Get lists the settings that match any of the globs, sorted by name, with secrets hidden.
func (s *Store) Get(patterns ...string) []Entry {
	c := s.Current()
	matches := func(name string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool { return glob.Match(pattern, name) })
	}
	var list []Entry
	for _, row := range settings {
		text := row.field(c).format()
		if row.is(secret) && text != "" {
			text = hidden
		}
		if matches(row.name) {
			list = append(list, Entry{row.name, text})
		}
		if row.flag() != row.name && (slices.Contains(patterns, row.flag()) || row.is(hyphen) && matches(row.flag())) {
			list = append(list, Entry{row.flag(), text})
		}
	}
	slices.SortFunc(list, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return list
}

// Set changes a live setting, or nothing. Empty text means the default. Its errors begin as Tile38's do.
//
//nolint:staticcheck // Clients match these errors, capitals included.
func (s *Store) Set(name, text string) error {
	row := find(strings.ReplaceAll(strings.ToLower(name), "-", "_"))
	if row == nil {
		return fmt.Errorf("Unsupported CONFIG parameter: %s", name)
	}
	if row.is(reloads) {
		return fmt.Errorf("Unsupported CONFIG parameter: %s is read only at the start, and on SIGHUP", name)
	}
	if !row.is(live) {
		return fmt.Errorf("Unsupported CONFIG parameter: %s is read only at the start", name)
	}
	text = cmp.Or(text, row.fallback)
	s.mu.Lock()
	defer s.mu.Unlock()
	next := *s.Current()
	err := row.field(&next).parse(text)
	if err == nil && !utf8.ValidString(text) {
		err = errors.New("want UTF-8 text") // a TOML file could not keep it
	}
	if err == nil {
		err = next.complete()
	}
	if err != nil {
		if row.is(secret) && text != "" {
			text = hidden
		}
		return fmt.Errorf("Invalid argument '%s' for CONFIG SET '%s': %w", text, name, err)
	}
	s.changed[row.name] = text
	s.publish(&next)
	return nil
}

// publish needs mu.
func (s *Store) publish(next *Config) {
	s.current.Store(next)
	for _, f := range s.watchers {
		(*f)(next)
	}
}

// LimitConnections replaces the limits on connections with those that the system allows, for a server that is starting.
func (s *Store) LimitConnections(resp, http, ingest int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := *s.Current()
	next.MaxConnections, next.HTTPMaxConnections, next.IngestMaxConnections = resp, http, ingest
	s.publish(&next)
}

// Changed names the settings that Set has changed. Right after [Load], they are those of [SavedFile].
func (s *Store) Changed() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.changed))
}

// Rewrite durably saves what Set has changed, for the next start to read.
func (s *Store) Rewrite() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Current().Storage == StorageMemory {
		return errors.New("memory storage writes no file, so settings cannot be saved")
	}
	return s.save(maps.Clone(s.changed))
}

// SetReadOnly changes read_only and, unless storage is in memory, saves that one change.
func (s *Store) SetReadOnly(on bool) error {
	const name = "read_only"
	if err := s.Set(name, boolean(&on).format()); err != nil || s.Current().Storage == StorageMemory {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	values := maps.Clone(s.saved)
	values[name] = s.changed[name]
	return s.save(values)
}

func (s *Store) save(values map[string]string) error {
	data, err := toml.Marshal(values)
	if err != nil {
		return err
	}
	const header = "# Written by CONFIG REWRITE and READONLY. These win over the --config file; delete a line to undo it.\n"
	const ownerOnly = 0o600 // the settings may include a password
	err = vfs.ReplaceFile(s.Current().savedPath(), ownerOnly, func(f *os.File) error {
		_, err := f.Write(append([]byte(header), data...))
		return err
	})
	if err != nil {
		return fmt.Errorf("saving settings: %w", err)
	}
	s.saved, s.origin.saved = values, nil
	for name, text := range values {
		s.origin.saved = append(s.origin.saved, assignment{find(name), text, SavedFile})
	}
	return nil
}

func (c *Config) savedPath() string { return filepath.Join(c.Dir, SavedFile) }

package config

import (
	"errors"
	"maps"
	"reflect"
	"slices"

	"latlng/internal/access"
)

// Reloaded names the settings whose sources a reload found changed.
type Reloaded struct {
	Applied     []string
	NeedRestart []string // these differ from what the server started with
}

// Reload reads the files again, and applies all that can change while the server runs, or nothing.
// A setting whose sources say what they said before keeps any value that CONFIG SET has given it.
// prepare is shown the new settings before they are published, and may refuse them.
func (s *Store) Reload(prepare func(*Config) error) (r Reloaded, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	from := s.origin
	// All of the file is checked, so that a reload that succeeds is not followed by a start that fails.
	whole, err := from.read()
	if err == nil {
		err = whole.complete()
	}
	if err != nil {
		return r, err
	}
	next := *s.Current()
	atStart, before, after := texts(s.started.all()), texts(s.origin.all()), texts(from.all())
	for _, row := range settings {
		if !row.is(live | reloads) {
			if !row.same(row.textIn(atStart), row.textIn(after)) {
				r.NeedRestart = append(r.NeedRestart, row.name)
			}
		} else if text := row.textIn(after); !row.same(row.textIn(before), text) {
			r.Applied = append(r.Applied, row.name)
			_ = row.field(&next).parse(text) // read has parsed it once
		}
	}
	if (next.TLSCertFile == "") != (s.Current().TLSCertFile == "") {
		return Reloaded{}, errors.New("tls_cert_file: turning TLS on or off takes a restart")
	}
	if (next.IngestTLSCertFile == "") != (s.Current().IngestTLSCertFile == "") {
		return Reloaded{}, errors.New("ingest_tls_cert_file: adding or removing it takes a restart")
	}
	if err = next.complete(); err != nil {
		return Reloaded{}, err
	}
	// A file that was cut short must not open the server to everyone.
	for _, port := range []access.Port{access.RESP, access.HTTP} {
		if s.Current().Access.Guards(port) && !next.Access.Guards(port) {
			return Reloaded{}, errors.New("removing a port's last password or user takes a restart")
		}
	}
	if err = prepare(&next); err != nil {
		return Reloaded{}, err
	}

	// What CONFIG REWRITE would save is now the saved file, and the unsaved changes that are still in force.
	changed := texts(from.saved)
	for name, text := range s.changed {
		if saved, ok := s.saved[name]; (!ok || saved != text) && !slices.Contains(r.Applied, name) {
			changed[name] = text
		}
	}
	s.origin, s.saved, s.changed = from, texts(from.saved), changed
	next.Reloads++
	s.publish(&next)
	return r, nil
}

// Overridden names the settings that the TOML file gives in vain, because [SavedFile] has another value.
func (s *Store) Overridden() (names []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	file, higher := texts(s.origin.file), texts(slices.Concat(s.origin.env, s.origin.flags.assignments))
	for _, name := range slices.Sorted(maps.Keys(s.saved)) {
		text, given := file[name]
		if _, outranked := higher[name]; given && !outranked && !find(name).same(text, s.saved[name]) {
			names = append(names, name)
		}
	}
	return names
}

// textIn returns the setting's text among some, or else its default.
func (s *setting) textIn(texts map[string]string) string {
	if text, ok := texts[s.name]; ok {
		return text
	}
	return s.fallback
}

// same reports whether two valid texts mean one value, as "1kb" and "1024" do.
func (s *setting) same(a, b string) bool {
	var first, second Config
	return s.field(&first).parse(a) == nil && s.field(&second).parse(b) == nil && reflect.DeepEqual(first, second)
}

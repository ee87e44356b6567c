package hooks

import (
	"encoding/binary"
	"strings"

	"github.com/tidwall/buntdb"

	"latlng/internal/lang/glob"
	"latlng/internal/storage/record"
)

// A Selector picks definitions of one kind. An empty member picks any.
type Selector struct {
	Kind       record.HookKind
	Pattern    string // a glob on the name
	Collection string
	Account    string
}

// List yields the selected definitions in order of name.
func (r *Registry) List(s Selector, yield func(*Hook) bool) {
	indexKey := indexByName(s.Kind)
	if s.Collection != "" {
		indexKey = indexBy('c', s.Kind, s.Collection)
	} else if s.Account != "" {
		indexKey = indexBy('a', s.Kind, s.Account)
	}
	// BuntDB's own patterns lack classes and can take exponential time, so it only scans a range.
	r.catalog.scan(indexKey, glob.Prefix(s.Pattern), func(name string) bool {
		h := r.byName[name].hook
		if s.Pattern != "" && !glob.Match(s.Pattern, name) || s.Account != "" && h.Account != s.Account {
			return true
		}
		return yield(h)
	})
}

// The catalog lists each name in up to three indexes: by kind, by collection and by account.
// A key is the index's prefix followed by the name. Writes to objects never consult it.
type catalog struct{ db *buntdb.DB }

func openCatalog() (catalog, error) {
	db, err := buntdb.Open(":memory:")
	return catalog{db}, err
}

func (c catalog) close() error { return c.db.Close() }

func indexByName(kind record.HookKind) string { return string([]byte{'n', byte(kind)}) }

func indexBy(index byte, kind record.HookKind, value string) string {
	return string(binary.AppendUvarint([]byte{index, byte(kind)}, uint64(len(value)))) + value
}

func keysOf(h *Hook) []string {
	keys := []string{indexByName(h.Kind) + h.Name, indexBy('c', h.Kind, h.Key) + h.Name}
	if h.Account != "" {
		keys = append(keys, indexBy('a', h.Kind, h.Account)+h.Name)
	}
	return keys
}

func (c catalog) add(h *Hook) {
	c.update(h, func(tx *buntdb.Tx, key string) error {
		_, _, err := tx.Set(key, "", nil)
		return err
	})
}

func (c catalog) remove(h *Hook) {
	c.update(h, func(tx *buntdb.Tx, key string) error {
		_, err := tx.Delete(key)
		return err
	})
}

func (c catalog) clear() { must(c.db.Update((*buntdb.Tx).DeleteAll)) }

func (c catalog) update(h *Hook, change func(*buntdb.Tx, string) error) {
	must(c.db.Update(func(tx *buntdb.Tx) error {
		for _, key := range keysOf(h) {
			if err := change(tx, key); err != nil {
				return err
			}
		}
		return nil
	}))
}

func (c catalog) scan(indexKey, prefix string, yield func(name string) bool) {
	from := indexKey + prefix
	must(c.db.View(func(tx *buntdb.Tx) error {
		return tx.AscendGreaterOrEqual("", from, func(key, _ string) bool {
			return strings.HasPrefix(key, from) && yield(key[len(indexKey):])
		})
	}))
}

// must stops on an error from the catalog. In memory it fails only if it is used after Close, or
// no longer agrees with the registry.
func must(err error) {
	if err != nil {
		panic("hooks: catalog: " + err.Error())
	}
}

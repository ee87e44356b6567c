package command

import (
	"slices"
	"strings"

	"latlng/collection"
	"latlng/hooks"
	"latlng/internal/engine"
	"latlng/internal/lang/glob"
)

// ListCollections describes the user's collections whose keys match a glob, in order of key.
type ListCollections struct {
	Pattern string
	Fenced  bool // include the keys that have no objects, but a hook or channel of the user's

	Collections []Collection
}

// Collection is the document of a collection.
type Collection struct {
	Key     string      `json:"key"`
	Objects int         `json:"objects"`
	BBox    *[4]float64 `json:"bbox,omitzero"` // west, south, east, north; nil if nothing has a position
}

func (*ListCollections) row() string { return "KEYS" }

func (c *ListCollections) run(x *call) error { //nolint:unparam // it implements Command
	x.db.Keys(c.Pattern, func(key string) bool {
		if view, err := x.view([]byte(key)); err == nil {
			found := Collection{Key: key, Objects: view.Len()}
			if r, ok := view.Bounds(); ok {
				found.BBox = &[4]float64{r.Min.Lon, r.Min.Lat, r.Max.Lon, r.Max.Lat}
			}
			c.Collections = append(c.Collections, found)
		}
		return true
	})
	if c.Fenced {
		c.addFenced(x)
	}
	return nil
}

func (c *ListCollections) addFenced(x *call) {
	for _, key := range x.db.FencedKeys(func(h *hooks.Hook) bool { return owns(x.user, &h.Hook) }) {
		if glob.Match(c.Pattern, key) && x.db.Collection([]byte(key)) == nil {
			c.Collections = append(c.Collections, Collection{Key: key})
		}
	}
	slices.SortFunc(c.Collections, func(a, b Collection) int { return strings.Compare(a.Key, b.Key) })
}

// ViewObject calls Visit with an object, under the engine's lock. The object is valid only during the call.
type ViewObject struct {
	Key, ID []byte
	Visit   func(*collection.Object)
}

func (*ViewObject) row() string { return "GET" }

func (c *ViewObject) run(x *call) error {
	view, err := x.holding(c.Key, c.ID)
	if err != nil {
		return err
	}
	if !view.Get(c.ID, &x.object) {
		return engine.ErrIDNotFound
	}
	c.Visit(&x.object)
	return nil
}

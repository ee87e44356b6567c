package hooks

import (
	"bytes"
	"math/bits"

	"github.com/tidwall/gjson"

	"latlng/collection"
	"latlng/internal/lang/query"
	"latlng/internal/spatial/geo"
	"latlng/internal/spatial/paged"
	"latlng/internal/validutf8"
)

// A layer indexes the shapes of a collection as zones, grown by one BUFFER, for all the fences that
// take their zones from it. The collection's own R-trees would not do: they know nothing of a buffer,
// and are several times slower than the grid.
//
// A layer is only a cache. Whether a zone exists is always asked of the collection, so a replay or a
// follower gets the same visits however far its layers are built.
type layer struct {
	source *source
	buffer query.Buffer
	fences int  // how many use it
	queued bool // it is among the registry's unbuilt layers
	sites
}

// A site is one zone of a layer.
type site struct {
	name       string
	area       geo.Area // nil in a free place of the pool
	properties string
}

// sites is the contents of a layer. It may hold millions, so it is built in steps, between which the
// collection is written: first its objects are read into the tree, and then they are listed in the grid.
// When the grid needs another size it is listed anew in the same way, and meanwhile the tree answers.
type sites struct {
	pool    paged.Pool[site]
	handles map[string]uint32 // nil until the reading begins
	index   index

	unread []byte // the least id that is still to be read
	read   bool
	listed uint32 // the sites below this handle are in the grid
}

// isZone reports whether an object of a collection that fences take their zones from is one.
func isZone(o *collection.Object) bool { return placed(o) && len(o.ID) > 0 }

// propertiesOfObject returns an object's fields over its own properties, as JSON.
func propertiesOfObject(o *collection.Object) string {
	own := propertiesOf(o.Geometry)
	if len(o.Fields) == 0 {
		return own
	}
	b := []byte{'{'}
	if properties := gjson.Parse(own); properties.IsObject() {
		for name, value := range properties.ForEach {
			if _, hidden := o.Fields.Get([]byte(name.Str)); !hidden {
				b = append(append(append(append(b, name.Raw...), ':'), value.Raw...), ',')
			}
		}
	}
	fields := o.Fields.AppendJSON(nil)
	return string(validutf8.From(append(b, fields[1:]...), 0))
}

func (s *sites) gridded() bool { return s.index.buckets != nil && s.listed == s.pool.End() }

// gridFits reports whether the grid has about as many buckets as there are boxes.
func (s *sites) gridFits() bool {
	buckets := len(s.index.buckets)
	return buckets > 0 && buckets/8 <= s.index.boxes && s.index.boxes <= buckets
}

func (s *sites) built() bool { return s.read && s.gridded() && s.gridFits() }

// put adds or redraws a zone.
func (l *layer) put(o *collection.Object) {
	l.delete(o.ID)
	properties := propertiesOfObject(o)
	s, gridded := site{string(o.ID), areaOf(o.Geometry, l.buffer.Of(properties)), properties}, l.gridded()
	handle := l.pool.Add(s)
	if l.handles[s.name] = handle; gridded {
		l.listed = l.pool.End()
	}
	for _, box := range s.area.Boxes() {
		l.index.tree.Insert(box, handle)
		if l.index.count(box, 1); handle < l.listed {
			l.index.list(box, handle)
		}
	}
}

func (s *sites) delete(id []byte) {
	handle, exists := s.handles[string(id)]
	if !exists {
		return
	}
	for _, box := range s.pool.At(handle).area.Boxes() {
		s.index.tree.Delete(box, handle)
		if s.index.count(box, -1); handle < s.listed {
			s.index.unlist(box, handle)
		}
	}
	delete(s.handles, string(id))
	s.pool.Free(handle)
}

// readSome reads up to n more objects of the layer's collection, which may be nil.
func (l *layer) readSome(view *collection.View, n int) {
	if l.read = true; l.handles == nil {
		l.handles = map[string]uint32{}
	}
	if view == nil {
		return
	}
	view.Scan(collection.Range{From: l.unread}, func(o *collection.Object) bool {
		if n--; n < 0 {
			l.unread, l.read = bytes.Clone(o.ID), false
		} else if isZone(o) {
			l.put(o)
		}
		return l.read
	})
}

// listSome puts up to n more sites in the grid.
func (s *sites) listSome(n int) {
	if !s.gridFits() {
		s.index.buckets, s.listed = make([][]listing, 1<<bits.Len(uint(s.index.boxes))), 0
	}
	for ; n > 0 && s.listed < s.pool.End(); n, s.listed = n-1, s.listed+1 {
		if area := s.pool.At(s.listed).area; area != nil {
			for _, box := range area.Boxes() {
				s.index.list(box, s.listed)
			}
		}
	}
}

// build does up to n steps of reading, and as many of listing.
func (l *layer) build(view *collection.View, n int) {
	if !l.read {
		l.readSome(view, n)
	}
	if l.read {
		l.listSome(n)
	}
}

// appendNear is that of the index, once the collection has been read.
func (s *sites) appendNear(dst []uint32, box geo.Rect) []uint32 {
	if s.gridded() {
		return s.index.appendNear(dst, box)
	}
	return s.index.tree.Append(dst, box)
}

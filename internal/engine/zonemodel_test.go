package engine

import (
	"fmt"
	"maps"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"latlng/collection"
	"latlng/internal/spatial/geo"
)

// The model's part for zones: their buffers, their limits, and the collections that hold them.

// A modelSite is an object in a collection of zones.
type modelSite struct {
	shape    geo.Geometry // empty for a string
	fields   map[string]int
	deadline time.Duration
}

// modelZoning is a fence's options for its zones.
type modelZoning struct {
	from          string
	buffer        float64
	bufferByReach bool
	overLimit     bool
	fields        map[string]map[string]int // with from, those of each zone
}

func (f *modelFence) property(zone, name string) (float64, bool) {
	if value := f.fields[zone][name]; value != 0 {
		return float64(value), true
	}
	own := gjson.Get(f.zones[zone].Members(), "properties."+name)
	return own.Num, own.Exists()
}

func (f *modelFence) grownBy(zone string) float64 {
	if reach, _ := f.property(zone, "reach"); f.bufferByReach {
		return reach
	}
	return f.buffer
}

func (f *modelFence) passesIn(zone string, o modelObject) bool {
	limit, limited := f.property(zone, "limit")
	return f.passes(o) && (!f.overLimit || limited && float64(o.speed) > limit)
}

// borrow copies a fence's zones from its collection, and ends the visits to those that are gone.
func (m *model) borrow(f *modelFence) {
	if f.from == "" {
		return
	}
	f.zones, f.fields = map[string]geo.Geometry{}, map[string]map[string]int{}
	for id, s := range m.sites[f.from] {
		if !s.shape.Empty() {
			f.zones[id], f.fields[id] = s.shape, s.fields
		}
	}
	maps.DeleteFunc(f.visits, func(p place, _ *modelVisit) bool { return f.zones[p.zone].Empty() })
}

func (m *model) borrowAll() {
	for _, f := range m.fences {
		m.borrow(f)
	}
}

func (m *model) expireSites() {
	for _, sites := range m.sites {
		maps.DeleteFunc(sites, func(_ string, s modelSite) bool { return s.deadline != 0 && s.deadline <= m.now })
	}
	m.borrowAll()
}

func (r *modelRun) siteKey() string { return r.pick("sites", "sites", "sites", "yards", "draft") }

// zoneProperties returns some more members for a zone's properties.
func (r *modelRun) zoneProperties() (members string) {
	if r.chance(70) {
		members += fmt.Sprintf(`"limit":%d,`, r.rng.IntN(8))
	}
	if r.chance(70) {
		members += fmt.Sprintf(`"reach":%d,`, 13+r.rng.IntN(200))
	}
	return members
}

// zoneOptions picks the words that only a fence with zones can have.
func (r *modelRun) zoneOptions(f *modelFence) (words []string) {
	if f.bufferByReach = r.chance(20); f.bufferByReach {
		words = append(words, "BUFFER", "reach")
	} else if r.chance(40) {
		f.buffer = float64(70 * (1 + r.rng.IntN(3)))
		words = append(words, "BUFFER", fmt.Sprint(f.buffer))
	}
	if f.overLimit = r.chance(20); f.overLimit {
		words = append(words, "WHERE", "speed>zone.properties.limit")
	}
	if r.chance(60) {
		f.from = r.pick("sites", "sites", "sites", "yards")
		r.model.borrow(f)
	}
	return words
}

func (r *modelRun) editSites() {
	key, other, id := r.siteKey(), r.siteKey(), r.pick("x", "y", "z", "w")
	all := r.model.sites
	if all[key] == nil {
		all[key] = map[string]modelSite{}
	}
	site, exists := all[key][id]
	n := r.rng.IntN(100)
	r.note("edit sites", strconv.Itoa(n), key, other, id)
	r.write(func(tx *Tx) (err error) {
		switch {
		case n < 50 || !exists:
			var s *Set
			s, all[key][id] = r.draftSite(key, id)
			err = tx.Set(s)
		case n < 62:
			name, value := r.pick("limit", "reach"), r.rng.IntN(3)*(3+r.rng.IntN(100))
			site.fields[name] = value
			_, err = tx.SetFields([]byte(key), []byte(id), edits(name, strconv.Itoa(value)))
		case n < 68:
			_, site.shape = r.zone(id)
			all[key][id] = site
			err = tx.Replace([]byte(key), []byte(id), func(*collection.Object) (Value, error) { return Value{Geometry: site.shape}, nil })
		case n < 76:
			delete(all[key], id)
			err = tx.Delete([]byte(key), []byte(id))
		case n < 79:
			maps.DeleteFunc(all[key], func(id string, _ modelSite) bool { return id >= "y" })
			_, err = tx.DeleteMatching([]byte(key), "[y-z]")
		case n < 82:
			delete(all, key)
			_, err = tx.Drop([]byte(key))
		case key != other:
			all[other], all[key] = all[key], nil
			_, err = tx.Rename([]byte(key), []byte(other), Always)
		}
		return err
	})
	r.model.borrowAll()
}

// setSitesInList writes several zones as one list, which is sometimes refused.
func (r *modelRun) setSitesInList() {
	key, refused := r.siteKey(), r.chance(50)
	r.note("list of sites", key, fmt.Sprint("refused: ", refused))
	if r.model.sites[key] == nil {
		r.model.sites[key] = map[string]modelSite{}
	}
	sets := make([]Set, 3)
	for i := range sets {
		s, site := r.draftSite(key, r.pick("x", "y", "z", "w"))
		if sets[i] = *s; !refused {
			r.model.sites[key][string(s.ID)] = site
			r.model.borrowAll()
		}
	}
	if refused {
		r.refuse(sets)
		return
	}
	_, err := r.setAll(sets)
	r.check(err)
}

func (r *modelRun) draftSite(key, id string) (*Set, modelSite) {
	site, s := modelSite{fields: r.model.sites[key][id].fields}, &Set{Key: []byte(key), ID: []byte(id)}
	if site.fields == nil {
		site.fields = map[string]int{}
	}
	switch n := r.rng.IntN(100); {
	case n < 6:
		s.IsText, s.Text = true, []byte("closed")
	case n < 25:
		site.shape = geo.FromPoint(r.position())
	default:
		_, site.shape = r.zone(id)
	}
	if s.Geometry = site.shape; r.chance(15) {
		// Off the whole second, since timers that fall due together have no set order.
		site.deadline = r.model.now + s.within(r.seconds(20)-time.Second/2).TTL
	}
	return s, site
}

// deleteSitesInSteps takes a large delete of zones to its end, while objects move among them.
func (r *modelRun) deleteSitesInSteps() {
	r.note("pdel sites in steps")
	maps.DeleteFunc(r.model.sites["sites"], func(id string, _ modelSite) bool { return id >= "x" })
	r.model.borrowAll()
	var d *deletion
	r.write(func(tx *Tx) (err error) {
		d, err = tx.beginDeletion(newForecast([]byte("sites"), "[x-z]"))
		return err
	})
	for d != nil {
		r.report()
		r.compare(false)
		r.write(func(tx *Tx) error { return tx.deleteStep(d) })
		if r.chance(20) {
			r.check(r.Compact())
		}
		if r.chance(20) {
			r.crash()
		}
		d = r.mu.deletions["sites"]
	}
}

// writeSite is a lifetime's write to the collection that its hooks take their zones from, or to its successor.
func (l *lifetime) writeSite(tx *Tx) (err error) {
	key, id := []string{"sites", "sites", "draft"}[l.rng.IntN(3)], strconv.Itoa(l.rng.IntN(2))
	site := point(key, id, 0.5, 0.5+float64(l.rng.IntN(2)), "reach", "120000")
	switch n := l.rng.IntN(100); {
	case n < 30 && tx.e.mu.deletions[key] != nil:
		err = tx.deleteStep(tx.e.mu.deletions[key])
	case n < 5:
		_, err = tx.beginDeletion(newForecast(site.Key, "*"))
	case n < 10:
		_, err = tx.Drop(site.Key)
	case n < 18:
		err = tx.Delete(site.Key, site.ID)
	case n < 26:
		_, err = tx.SetFields(site.Key, site.ID, edits("reach", "10"))
	case n < 40:
		_, err = tx.Rename([]byte("draft"), []byte("sites"), Always)
	case n < 50:
		err = tx.Set(site.within(15 * time.Millisecond))
	default:
		err = tx.Set(site)
	}
	return err
}

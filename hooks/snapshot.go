package hooks

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/tidwall/btree"

	"latlng/internal/lang/query"
	"latlng/internal/spatial/geo"
	"latlng/internal/storage/record"
)

// A Snapshot is the registry's logged state at one moment. It can be read while the registry changes.
type Snapshot struct{ entries []frozenEntry }

type frozenEntry struct {
	hook   *Hook
	zones  *btree.Map[string, drawnZone] // nil without ZONES, and with ZONES FROM
	held   map[string]*zone              // with ZONES FROM, the live zones; nil if no visit is to any other
	visits visitSet
	silent *btree.BTreeG[silentVisit] // nil without SILENT
}

// Snapshot counts as a write: it marks the trees that it shares, so that writers copy what they change.
func (r *Registry) Snapshot() *Snapshot {
	s := &Snapshot{entries: make([]frozenEntry, 0, len(r.byName))}
	for _, e := range r.byName {
		e.settleAll()
		frozen := frozenEntry{hook: e.hook, visits: e.visits.frozen()}
		if e.link == nil && e.hook.Zoned() {
			frozen.zones = e.zones.Copy()
		} else if e.link != nil && e.sweeps > 0 {
			frozen.held = make(map[string]*zone, len(e.held))
			maps.Copy(frozen.held, e.held)
		}
		if e.silence != nil {
			frozen.silent = e.silence.silent.Copy()
		}
		s.entries = append(s.entries, frozen)
	}
	return s
}

// Each calls emit with the records that rebuild the snapshot, and stops at the first error.
func (s *Snapshot) Each(emit func(record.Record) error) error {
	slices.SortFunc(s.entries, func(a, b frozenEntry) int { return cmp.Compare(a.hook.ID, b.hook.ID) })
	var (
		zone  record.SetZone
		visit record.SetVisit
	)
	for _, e := range s.entries {
		err := emit(&record.SetHook{Hook: e.hook.Hook})
		if err == nil && e.zones != nil {
			e.zones.Scan(func(name string, drawn drawnZone) bool {
				zone = record.SetZone{Hook: e.hook.ID, Zone: []byte(name), GeoJSON: drawn.feature.AppendJSON(zone.GeoJSON[:0])}
				err = emit(&zone)
				return err == nil
			})
		}
		if err == nil {
			err = e.emitVisits(&visit, emit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e frozenEntry) emitVisits(scratch *record.SetVisit, emit func(record.Record) error) (err error) {
	e.visits.all(func(v *visit) bool {
		// A zone may have died since, so only the frozen zones can say which visits counted.
		if e.zones != nil {
			if drawn, _ := e.zones.Get(v.zone.name); drawn.zone != v.zone {
				return true
			}
		}
		if e.held != nil && e.held[v.zone.name] != v.zone {
			return true
		}
		v.record(e.hook.ID, scratch)
		if err = emit(scratch); err == nil && e.silent != nil {
			if q, silent := e.silent.Get(silentVisit{visit: v}); silent {
				silence := new(record.SetSilence)
				q.record(e.hook.ID, silence)
				err = emit(silence)
			}
		}
		return err == nil
	})
	return err
}

// Replay runs f, which restores many records, faster than they would be otherwise. Nothing else may
// use the registry meanwhile.
func (r *Registry) Replay(f func() error) error {
	r.replaying = true
	defer func() {
		r.replaying = false
		for _, e := range r.byID {
			e.visits.sortRecent()
		}
	}()
	return f()
}

// Restore applies a logged record about a definition, a zone or a visit, and ignores any other.
func (r *Registry) Restore(rec record.Record) error {
	switch rec := rec.(type) {
	case *record.SetHook:
		h, err := recompile(rec.Hook)
		if err != nil {
			return err
		}
		r.Put(h)
	case *record.DeleteHook:
		r.Remove(rec.Hook)
	case *record.SetZone:
		return r.restoreZone(rec)
	case *record.DeleteZone:
		h, err := r.zoned(rec.Hook)
		if err != nil {
			return err
		}
		r.DeleteZone(h, string(rec.Zone))
	case *record.SetVisit:
		z, err := r.zone(rec.Hook, rec.Zone)
		if err != nil {
			return err
		}
		r.openVisit(&visit{zone: z, id: string(rec.ID), entered: rec.Entered, at: rec.At, group: rec.Group, dwelled: rec.Dwelled}, 0)
	case *record.SetSilence:
		z, err := r.zone(rec.Hook, rec.Zone)
		if err != nil {
			return err
		}
		v := z.owner.key.visitors[string(rec.ID)].in(z)
		if v == nil || z.owner.silence == nil {
			return fmt.Errorf("hook %d awaits no report from %q", rec.Hook, rec.ID)
		}
		r.applySilence(silentVisit{v, rec.Since}, 0)
	case *record.EndVisit:
		z, err := r.zone(rec.Hook, rec.Zone)
		if err != nil {
			return err
		}
		if v := z.owner.key.visitors[string(rec.ID)].in(z); v != nil {
			r.closeVisit(v)
		}
	}
	return nil
}

func (r *Registry) restoreZone(rec *record.SetZone) error {
	h, err := r.zoned(rec.Hook)
	if err != nil {
		return err
	}
	feature, err := geo.Parse(rec.GeoJSON)
	if err != nil {
		return fmt.Errorf("zone %q of %q: %w", rec.Zone, h.Name, err)
	}
	r.SetZone(h, query.Zone{Name: string(rec.Zone), Geometry: feature})
	return nil
}

func (r *Registry) zoned(id uint64) (*Hook, error) {
	if e := r.byID[id]; e != nil && e.hook.Zoned() {
		return e.hook, nil
	}
	return nil, fmt.Errorf("hook %d has no zones", id)
}

func (r *Registry) zone(id uint64, name []byte) (*zone, error) {
	if e := r.byID[id]; e != nil {
		if z := e.zoneNamed(string(name)); z != nil {
			return z, nil
		}
		if z := e.borrow(string(name)); z != nil {
			return z, nil
		}
	}
	return nil, fmt.Errorf("hook %d has no zone %q", id, name)
}

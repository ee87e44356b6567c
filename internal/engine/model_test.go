package engine

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"latlng/internal/spatial/geo"
)

// The model restates docs/geofences.md with no index, no log and no shortcuts: every write is held
// against every zone of every fence.
type model struct {
	now     time.Duration // since the epoch
	objects map[string]modelObject
	fences  map[string]*modelFence
	sites   map[string]map[string]modelSite // by collection and id
	events  []modelEvent
}

type modelObject struct {
	at              *geo.Point // nil for a string
	speed, accuracy int
	deadline        time.Duration
	reported        time.Duration
}

type modelFence struct {
	name             string
	search           string
	detect, commands []string // nil for all
	match            string
	needsSpeed       bool
	margin           float64
	marginByAccuracy bool
	dwell, silent    time.Duration
	deadline         time.Duration
	zoned            bool
	zones            map[string]geo.Geometry
	modelZoning
	visits map[place]*modelVisit
}

type place struct{ zone, id string }

type modelVisit struct {
	entered, reported time.Duration
	heard             time.Duration // its last report, or when the server began to wait for one
	dwelled, silent   bool
	group             string // learned from its first event
}

type modelEvent struct {
	event
	visit *modelVisit // whose group it must carry
}

func (f *modelFence) stateful() bool {
	return f.zoned || f.margin > 0 || f.marginByAccuracy || f.dwell > 0 || f.silent > 0
}

func (f *modelFence) awaitsReports() bool {
	return f.silent > 0 && f.hears("set") && (f.detects("silent") || f.detects("back"))
}

func (f *modelFence) detects(detect string) bool {
	return (f.detect == nil || slices.Contains(f.detect, detect)) && (detect != "outside" || !f.zoned)
}

func (f *modelFence) hears(command string) bool {
	return f.commands == nil || slices.Contains(f.commands, command)
}

func (f *modelFence) matches(id string) bool {
	ok, _ := path.Match(cmp.Or(f.match, "*"), id)
	return ok
}

func (f *modelFence) passes(o modelObject) bool { return !f.needsSpeed || o.speed >= 5 }

func (f *modelFence) holds(zone string, o modelObject, margin float64) bool {
	return o.at != nil && f.passesIn(zone, o) && geo.Distance(*o.at, f.zones[zone]) <= margin+f.grownBy(zone)
}

func (m *model) raise(f *modelFence, p place, command, detect string, v *modelVisit) *modelEvent {
	e := modelEvent{event{Hook: f.name, Command: command, Detect: detect, ID: p.id}, v}
	e.Zone.ID = p.zone
	if !f.hears(command) || detect != "" && !f.detects(detect) {
		return &e
	}
	m.events = append(m.events, e)
	return &m.events[len(m.events)-1]
}

func (m *model) lasted(v *modelVisit, reported time.Duration) *float64 {
	if v.reported != 0 && reported >= v.reported {
		return new((reported - v.reported).Seconds())
	}
	return new((m.now - v.entered).Seconds())
}

// eachZone visits every zone, and then puts the events that it raised in their documented order.
func (m *model) eachZone(id string, visit func(*modelFence, place)) {
	first := len(m.events)
	for _, name := range slices.Sorted(maps.Keys(m.fences)) {
		for _, zone := range slices.Sorted(maps.Keys(m.fences[name].zones)) {
			visit(m.fences[name], place{zone, id})
		}
	}
	order := []string{"back", "", "cross", "exit", "outside", "enter", "inside"}
	slices.SortStableFunc(m.events[first:], func(a, b modelEvent) int {
		return slices.Index(order, a.Detect) - slices.Index(order, b.Detect)
	})
}

func (m *model) set(id string, o modelObject, reported time.Duration) {
	old := m.objects[id]
	m.objects[id] = o
	m.eachZone(id, func(f *modelFence, p place) {
		v := f.visits[p]
		was, margin := f.matches(id) && f.holds(p.zone, old, 0), 0.0
		if f.stateful() {
			was = v != nil
		}
		if v != nil {
			if v.silent {
				m.raise(f, p, "set", "back", v).Duration = new((m.now - v.heard).Seconds())
			}
			v.heard, v.silent = m.now, false
		}
		if was {
			if margin = f.margin; f.marginByAccuracy {
				margin = float64(o.accuracy)
			}
		}
		switch {
		case f.matches(id) && f.holds(p.zone, o, margin):
			m.comeIn(f, p, was, "set", reported)
		case was:
			if exit := m.raise(f, p, "set", "exit", v); f.stateful() {
				exit.Duration = m.lasted(v, reported)
			}
			m.raise(f, p, "set", "outside", v)
			delete(f.visits, p)
		case f.matches(id) && o.at != nil && f.passesIn(p.zone, o):
			if old.at != nil && passesThrough(f.zones[p.zone], f.grownBy(p.zone), *old.at, *o.at) {
				m.raise(f, p, "set", "cross", nil)
			}
			m.raise(f, p, "set", "outside", nil)
		}
	})
}

func passesThrough(zone geo.Geometry, grown float64, from, to geo.Point) bool {
	return geo.Distance(from, zone) > grown && geo.Distance(to, zone) > grown && geo.Crosses(geo.Buffer(geo.AreaOf(zone), grown), from, to)
}

func (m *model) comeIn(f *modelFence, p place, was bool, command string, reported time.Duration) {
	if !was || f.visits[p] == nil {
		f.visits[p] = &modelVisit{entered: m.now, heard: m.now, reported: reported}
	}
	if !was {
		m.raise(f, p, command, "enter", f.visits[p])
	}
	m.raise(f, p, command, "inside", f.visits[p])
}

func (m *model) fset(id string, o modelObject) {
	m.objects[id] = o
	m.eachZone(id, func(f *modelFence, p place) {
		v := f.visits[p]
		switch {
		case f.stateful() && v != nil:
			m.raise(f, p, "fset", "inside", v)
		case o.at == nil || !f.matches(id):
		case !f.stateful() && f.holds(p.zone, o, 0):
			m.comeIn(f, p, true, "fset", 0)
		default:
			m.raise(f, p, "fset", "outside", v)
			delete(f.visits, p)
		}
	})
}

func (m *model) delete(id string, expired bool) {
	o := m.objects[id]
	delete(m.objects, id)
	m.eachZone(id, func(f *modelFence, p place) {
		v := f.visits[p]
		delete(f.visits, p)
		if f.stateful() && v != nil {
			e := m.raise(f, p, "del", "", nil)
			e.Duration, e.Expired = m.lasted(v, 0), expired
			return
		}
		if o.at != nil && f.matches(id) && (f.detects("outside") || !f.stateful() && inBoxes(f.zones[p.zone], *o.at)) {
			m.raise(f, p, "del", "", nil).Expired = expired
		}
	})
}

func inBoxes(zone geo.Geometry, p geo.Point) bool {
	return slices.ContainsFunc(geo.AreaOf(zone).Boxes(), func(box geo.Rect) bool { return box.ContainsPoint(p) })
}

func (m *model) drop() {
	clear(m.objects)
	for _, name := range slices.Sorted(maps.Keys(m.fences)) {
		m.raise(m.fences[name], place{}, "drop", "", nil)
		clear(m.fences[name].visits)
	}
}

func (m *model) define(f *modelFence) {
	f.visits = map[place]*modelVisit{}
	old := m.fences[f.name]
	m.fences[f.name] = f
	if old == nil || f.zoned != old.zoned || !f.stateful() && f.search != old.search {
		return
	}
	for p, v := range old.visits {
		if _, kept := f.zones[p.zone]; kept {
			f.visits[p] = v
		}
		if !f.awaitsReports() || !old.awaitsReports() {
			v.heard, v.silent = m.now, false
		}
	}
}

// advance fires the timers of each second in turn. All of the model's times are whole seconds.
func (m *model) advance(d time.Duration) {
	for end := m.now + d; ; m.now += time.Second {
		m.expireSites()
		maps.DeleteFunc(m.fences, func(_ string, f *modelFence) bool { return f.deadline != 0 && f.deadline <= m.now })
		for _, f := range m.fences {
			m.dwell(f)
			m.fallSilent(f)
		}
		for id, o := range m.objects {
			if o.deadline != 0 && o.deadline <= m.now {
				m.delete(id, true)
			}
		}
		if m.now == end {
			return
		}
	}
}

func (m *model) dwell(f *modelFence) {
	if f.dwell == 0 || !f.detects("dwell") || !f.hears("set") {
		return
	}
	for p, v := range f.visits {
		if !v.dwelled && v.entered+f.dwell <= m.now {
			v.dwelled = true
			m.raise(f, p, "set", "dwell", v)
		}
	}
}

func (m *model) fallSilent(f *modelFence) {
	for p, v := range f.visits {
		if f.awaitsReports() && !v.silent && v.heard+f.silent <= m.now {
			v.silent = true
			m.raise(f, p, "set", "silent", v)
		}
	}
}

// postponeSilence is what a late report does for its object, and a start for all.
func (m *model) postponeSilence(ids func(string) bool) {
	for _, f := range m.fences {
		for p, v := range f.visits {
			if ids(p.id) && !v.silent {
				v.heard = m.now
			}
		}
	}
}

// occupants lists every open visit as "fence zone id seconds".
func (m *model) occupants() (all []string) {
	for _, f := range m.fences {
		for p, v := range f.visits {
			all = append(all, strings.Join([]string{f.name, p.zone, p.id, fmt.Sprint(v.entered)}, " "))
		}
	}
	slices.Sort(all)
	return all
}

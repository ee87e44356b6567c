package engine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"latlng/hooks"
	"latlng/internal/lang/query"
	"latlng/internal/spatial/geo"
	"latlng/internal/storage/record"
	"latlng/internal/storage/vfs/crashfs"
)

// TestFencesAgainstTheModel mixes every fence option with every write, timers, crashes and compaction.
func TestFencesAgainstTheModel(t *testing.T) {
	seen := map[string]int{}
	for seed := range uint64(60) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := &modelRun{
				fixture: newFixture(t, crashfs.New(seed)),
				model:   &model{objects: map[string]modelObject{}, fences: map[string]*modelFence{}, sites: map[string]map[string]modelSite{}},
				rng:     rand.New(rand.NewPCG(seed, 1)),
				origin:  []geo.Point{{}, {Lon: 10, Lat: 70}, {Lon: 179.994, Lat: -40}}[seed%3],
				groups:  map[string]*modelVisit{},
				seen:    seen,
			}
			for range 600 {
				r.Engine.step = stepLimits{writes: 1 + int(seed%2), looks: 2, time: time.Hour}
				r.step()
			}
		})
	}
	for _, kind := range []string{"enter", "exit", "inside", "outside", "cross", "dwell", "silent", "back", "del", "drop", "borrowed"} {
		if seen[kind] < 20 {
			t.Errorf("the runs raised only %d events of kind %s", seen[kind], kind)
		}
	}
}

type modelRun struct {
	*fixture
	model   *model
	rng     *rand.Rand
	origin  geo.Point
	groups  map[string]*modelVisit
	seen    map[string]int
	lastSeq uint64
	trace   []string
}

func (r *modelRun) chance(percent int) bool     { return r.rng.IntN(100) < percent }
func (r *modelRun) pick(from ...string) string  { return from[r.rng.IntN(len(from))] }
func (r *modelRun) seconds(n int) time.Duration { return time.Duration(1+r.rng.IntN(n)) * time.Second }
func (r *modelRun) id() string                  { return r.pick("a1", "a2", "a3", "b1", "b2") }

func (r *modelRun) note(words ...string) { r.trace = append(r.trace, strings.Join(words, " ")) }

// position is on a grid of about 100 m, on whose lines the borders of boxes lie.
func (r *modelRun) position() geo.Point {
	p := geo.Point{Lon: r.origin.Lon + float64(r.rng.IntN(12))/1024, Lat: r.origin.Lat + float64(r.rng.IntN(12))/1024}
	if p.Lon > 180 {
		p.Lon -= 360
	}
	return p
}

func (r *modelRun) zone(name string) (string, geo.Geometry) {
	p := r.position()
	geojson := fmt.Sprintf(`{"type":"Feature","id":%q,"geometry":{"type":"Point","coordinates":[%v,%v]},"properties":{%s"type":"Circle","radius":%d}}`,
		name, p.Lon, p.Lat, r.zoneProperties(), 150+r.rng.IntN(400))
	if r.chance(60) && p.Lon < 179.99 {
		e, n := p.Lon+float64(1+r.rng.IntN(6))/1024, p.Lat+float64(1+r.rng.IntN(6))/1024
		geojson = fmt.Sprintf(`{"type":"Feature","id":%q,"geometry":{"type":"Polygon","coordinates":[[[%v,%v],[%v,%[3]v],[%[4]v,%v],[%[2]v,%[5]v],[%[2]v,%v]]]},"properties":{%[6]s"a":1}}`,
			name, p.Lon, p.Lat, e, n, r.zoneProperties())
	}
	g, err := geo.Parse([]byte(geojson))
	r.check(err)
	return geojson, g
}

func (r *modelRun) some(of ...string) []string {
	some := slices.DeleteFunc(of, func(string) bool { return r.chance(30) })
	if len(some) == 0 || r.chance(30) {
		return nil
	}
	return some
}

func (r *modelRun) defineFence() {
	f := &modelFence{name: r.pick("c1", "c2", "c3", "c4"), zoned: r.chance(50), zones: map[string]geo.Geometry{}}
	words := []string{r.pick("WITHIN", "INTERSECTS"), "fleet"}
	detects := []string{"enter", "exit", "inside", "cross"}
	if r.chance(30) {
		f.dwell, detects = r.seconds(10), append(detects, "dwell")
		words = append(words, "DWELL", fmt.Sprint(f.dwell.Seconds()))
	}
	if r.chance(30) {
		f.silent, detects = r.seconds(10), append(detects, "silent", "back")
		words = append(words, "SILENT", fmt.Sprint(f.silent.Seconds()))
	}
	if !f.zoned {
		detects = append(detects, "outside")
	}
	if f.detect = r.some(detects...); f.detect != nil {
		words = append(words, "DETECT", strings.Join(f.detect, ","))
	}
	if f.commands = r.some("set", "fset", "del", "drop"); f.commands != nil {
		words = append(words, "COMMANDS", strings.Join(f.commands, ","))
	}
	if r.chance(20) {
		f.match, words = "a*", append(words, "MATCH", "a*")
	}
	if f.needsSpeed = r.chance(25); f.needsSpeed {
		words = append(words, "WHERE", "speed", "5", "+inf")
	}
	if f.marginByAccuracy = r.chance(15); f.marginByAccuracy {
		words = append(words, "MARGIN", "accuracy")
	} else if r.chance(25) {
		f.margin = float64(50 + r.rng.IntN(300))
		words = append(words, "MARGIN", fmt.Sprint(f.margin))
	}
	f.search = strings.Join(append(words, r.area(f)...), " ")
	def := channel(f.name, f.search)
	if r.chance(15) {
		f.deadline = r.model.now + r.seconds(40)
		def.Deadline = epoch.Add(f.deadline).UnixNano()
	}
	r.note(f.name, f.search, f.deadline.String())
	r.define(def)
	r.model.define(f)
}

func (r *modelRun) area(f *modelFence) []string {
	if !f.zoned {
		geojson, g := r.zone("area")
		f.zones[""] = g
		return []string{"OBJECT", geojson}
	}
	options := r.zoneOptions(f)
	if f.from != "" {
		return append(options, "ZONES", "FROM", f.from)
	}
	var features []string
	for _, name := range r.some("x", "y", "z") {
		geojson, g := r.zone(name)
		f.zones[name], features = g, append(features, geojson)
	}
	return append(options, "ZONES", `{"type":"FeatureCollection","features":[`+strings.Join(features, ",")+`]}`)
}

func (r *modelRun) editFence() {
	name, zone := r.pick("c1", "c2", "c3", "c4"), r.pick("x", "y", "z")
	f := r.model.fences[name]
	if f == nil {
		return
	}
	r.note("edit", name, zone)
	r.write(func(tx *Tx) (err error) {
		switch h := tx.Hook(name); {
		case !f.zoned || f.from != "" || r.chance(10):
			delete(r.model.fences, name)
			err = tx.DeleteHooks(h)
		case r.chance(70):
			_, f.zones[zone] = r.zone(zone)
			_, err = tx.SetZone(h, query.Zone{Name: zone, Geometry: f.zones[zone]})
		default:
			delete(f.zones, zone)
			maps.DeleteFunc(f.visits, func(p place, _ *modelVisit) bool { return p.zone == zone })
			_, err = tx.DeleteZone(h, zone)
		}
		return err
	})
}

func (r *modelRun) report() {
	s, apply := r.draftReport()
	stale := apply()
	if err := r.try(func(tx *Tx) error { return tx.Set(s) }); stale != errors.Is(err, ErrStale) || !stale && err != nil {
		r.t.Fatalf("SET returned %v; stale is %v", err, stale)
	}
}

// reportInList makes several reports as one list, which is sometimes refused.
func (r *modelRun) reportInList() {
	refused, stale := r.chance(40), 0
	r.note("list", fmt.Sprint("refused: ", refused))
	sets := make([]Set, 2+r.rng.IntN(5))
	for i := range sets {
		s, apply := r.draftReport()
		if sets[i] = *s; !refused && apply() {
			stale++
		}
	}
	if refused {
		r.refuse(sets)
	} else if late, err := r.setAll(sets); late != stale || err != nil {
		r.t.Fatalf("%d reports were late, want %d: %v", late, stale, err)
	}
}

// refuse takes a list as far as one gets that there is no room for.
func (f *fixture) refuse(sets []Set) {
	l := NewSetList(sets)
	err := f.try(func(tx *Tx) error {
		defer tx.endList()
		return tx.admitList(l.key, l.ids, ordinary, func() error { return cmp.Or(tx.rehearseList(l), ErrQueueFull) })
	})
	if !errors.Is(err, ErrQueueFull) {
		f.t.Fatal(err)
	}
}

// draftReport returns a report, and what applies it to the model.
func (r *modelRun) draftReport() (s *Set, apply func() (stale bool)) {
	id, p := r.id(), r.position()
	o := r.model.objects[id]
	if o.at != nil && r.chance(30) {
		p = *o.at
	}
	o.at, o.deadline = &p, 0
	s = point("fleet", id, p.Lat, p.Lon)
	if r.chance(3) {
		o.at, s.Value = nil, Value{IsText: true, Text: []byte("parked")}
	}
	if r.chance(40) {
		o.speed, o.accuracy = r.rng.IntN(14), r.rng.IntN(300)
		s.Fields = edits("speed", strconv.Itoa(o.speed), "accuracy", strconv.Itoa(o.accuracy))
	}
	if r.chance(15) {
		o.deadline = r.model.now + s.within(r.seconds(15)).TTL
	}
	var reported time.Duration
	if r.chance(40) {
		if reported = r.model.now + r.seconds(20); r.chance(10) {
			reported += time.Hour // a wrong clock
		}
		s.At = epoch.Add(reported).UnixNano()
	}
	r.note("set", id, fmt.Sprint(o.at, o, reported))
	sane := func(t time.Duration) bool { return t <= r.model.now+5*time.Minute }
	return s, func() bool {
		if reported != 0 && reported < o.reported && sane(reported) == sane(o.reported) {
			r.model.postponeSilence(func(other string) bool { return other == id })
			return true
		}
		o.reported = cmp.Or(reported, o.reported)
		r.model.set(id, o, reported)
		return false
	}
}

func (r *modelRun) crash() {
	r.fixture.crash()
	r.model.postponeSilence(func(string) bool { return true })
}

func (r *modelRun) editObject() {
	id, key := r.id(), []byte("fleet")
	o, exists := r.model.objects[id]
	if !exists {
		return
	}
	r.write(func(tx *Tx) (err error) {
		switch n := r.rng.IntN(100); {
		case n < 60:
			r.note("fset " + id)
			o.speed = (o.speed + 1 + r.rng.IntN(13)) % 14
			r.model.fset(id, o)
			_, err = tx.SetFields(key, []byte(id), edits("speed", strconv.Itoa(o.speed)))
		case n < 75:
			r.note("expire " + id)
			ttl := r.seconds(10)
			o.deadline = r.model.now + ttl
			r.model.objects[id] = o
			err = tx.Expire(key, []byte(id), ttl)
		case n < 90:
			r.note("del " + id)
			r.model.delete(id, false)
			err = tx.Delete(key, []byte(id))
		case n < 96:
			r.note("pdel " + id[:1])
			for _, other := range slices.Sorted(maps.Keys(r.model.objects)) {
				if other[0] == id[0] {
					r.model.delete(other, false)
				}
			}
			_, err = tx.DeleteMatching(key, id[:1]+"*")
		default:
			r.note("drop")
			r.model.drop()
			_, err = tx.Drop(key)
		}
		return err
	})
}

// deleteInSteps takes a large delete to its end, through compactions and crashes.
func (r *modelRun) deleteInSteps() {
	prefix := r.pick("a", "b", "")
	r.note("pdel in steps " + prefix)
	for _, id := range slices.Sorted(maps.Keys(r.model.objects)) {
		if strings.HasPrefix(id, prefix) {
			r.model.delete(id, false)
		}
	}
	r.check(r.beginDeleting(prefix + "*"))
	for r.deleteSome() {
		if r.chance(20) {
			r.check(r.Compact())
		}
		if r.chance(20) {
			r.crash()
		}
	}
}

func (r *modelRun) step() {
	var wait time.Duration
	switch n := r.rng.IntN(1200); {
	case n >= 1190:
		r.deleteSitesInSteps()
	case n >= 1170:
		r.setSitesInList()
	case n >= 1000:
		r.editSites()
	case n < 80:
		r.reportInList()
	case n < 585:
		r.report()
	case n < 600:
		r.deleteInSteps()
	case n < 750:
		r.editObject()
	case n < 810:
		r.defineFence()
	case n < 850:
		r.editFence()
	case n < 980:
		wait = r.seconds(5)
	case n < 988:
		r.note("compact")
		r.check(r.Compact())
	case n < 998:
		r.note("crash")
		r.crash()
		wait = r.seconds(20) // the time that it was down
	default:
		r.note("flush")
		clear(r.model.objects)
		clear(r.model.fences)
		clear(r.model.sites)
		r.write((*Tx).Flush)
	}
	r.compare(false)
	r.note("wait", wait.String())
	if r.model.advance(wait); wait > 0 || len(r.model.events) > 0 {
		r.advance(wait)
	} else if r.chance(30) {
		r.Sweep() // a little, so that the next steps meet dead visits
	}
	r.compare(true)
}

func (r *modelRun) fail(what string, got, want []string) {
	r.t.Fatalf("after\n%s\n%s: got %q\nwant %q", strings.Join(r.trace[max(0, len(r.trace)-40):], "\n"), what, got, want)
}

// compare holds the events and the visits against the model's. Timers that fall due together have no set order.
func (r *modelRun) compare(timers bool) {
	got, want := r.events(), r.model.events
	r.model.events = nil
	for _, e := range got {
		if e.Seq <= r.lastSeq {
			r.t.Fatalf("seq %d came after %d", e.Seq, r.lastSeq)
		}
		r.lastSeq = e.Seq
		r.seen[cmp.Or(e.Detect, e.Command)]++
		if f := r.model.fences[e.Hook]; f != nil && f.from != "" && e.Detect == "exit" {
			r.seen["borrowed"]++
		}
	}
	if timers {
		slices.SortFunc(got, func(a, b event) int { return cmp.Compare(a.String(), b.String()) })
		slices.SortFunc(want, func(a, b modelEvent) int { return cmp.Compare(a.String(), b.String()) })
	}
	if !slices.EqualFunc(got, want, func(a event, b modelEvent) bool { return a.String() == b.String() }) {
		var wanted []string
		for _, e := range want {
			wanted = append(wanted, e.String())
		}
		r.fail("events", summaries(got), wanted)
	}
	for i, e := range want {
		r.compareGroup(got[i], e.visit)
	}
	if got, want := r.occupants(), r.model.occupants(); !slices.Equal(got, want) {
		r.fail("occupants", got, want)
	}
}

// compareGroup holds that the events of one visit share a group, which no other event has.
func (r *modelRun) compareGroup(e event, v *modelVisit) {
	if owner, known := r.groups[e.Group]; known && owner != v || v != nil && v.group != "" && v.group != e.Group {
		r.fail("group", []string{e.String(), e.Group}, []string{fmt.Sprint(v)})
	}
	if r.groups[e.Group] = v; v != nil {
		v.group = e.Group
	}
}

func (f *fixture) occupants() (all []string) {
	r := f.Read()
	defer r.Close()
	r.Hooks(hooks.Selector{Kind: record.Channel}, func(h *hooks.Hook) bool {
		r.Occupants(h, "", "", func(o hooks.Occupant) bool {
			all = append(all, strings.Join([]string{h.Name, o.Zone, o.ID, fmt.Sprint(time.Unix(0, o.Since).Sub(epoch))}, " "))
			return true
		})
		return true
	})
	slices.Sort(all)
	return all
}

func TestManyVisitsThatComeAndGoAreReplayed(t *testing.T) {
	f := newFixture(t, crashfs.New(1))
	f.define(channel("c", yard))
	for round := range 5 {
		for i := range 600 {
			f.set(point("fleet", fmt.Sprint(i), 1, float64(1+8*((i+1)*round%3/2))))
		}
	}
	before := dumpState(f.Engine)
	f.crash()
	if after := dumpState(f.Engine); after != before || strings.Count(after, "SetVisit") != 400 {
		t.Errorf("%d visits were left of %d, or others", strings.Count(after, "SetVisit"), strings.Count(before, "SetVisit"))
	}
}

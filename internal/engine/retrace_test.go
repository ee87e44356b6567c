package engine

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"latlng/hooks"
	"latlng/internal/spatial/geo"
	"latlng/internal/spatial/track"
)

// retrace lists the past visits of a fence, a few to a page.
func (f *fixture) retrace(name string, p track.Period, pageSize int) (all []hooks.PastVisit) {
	f.t.Helper()
	for first, more := (hooks.PastVisit{}), true; more; {
		r := f.Read()
		h := r.Hook(name)
		tracks, tracksErr := r.Tracks([]byte(h.Key))
		retrace, err := r.Retrace(h)
		r.Close()
		f.check(cmp.Or(tracksErr, err))
		retrace.Period, retrace.Now, retrace.First, retrace.Stop = p, millis(f.Now()), first, func() bool { return false }
		full := len(all) + pageSize
		more = false
		retrace.Each(tracks, func(v hooks.PastVisit) bool {
			if first, more = v, len(all) == full; !more {
				all = append(all, v)
			}
			return !more
		})
		tracks.Release()
		retrace.Close()
	}
	return all
}

// liveVisits pairs the enters and exits that have been published, for each fence, in the order of a retrace.
func (f *fixture) liveVisits() map[string][]hooks.PastVisit {
	visits := map[string][]hooks.PastVisit{}
	for _, message := range f.messages {
		e := gjson.Parse(message)
		name, at := e.Get("hook").Str, e.Get("at").Time().UnixMilli()
		v := hooks.PastVisit{ID: e.Get("id").Str, Zone: e.Get("zone.id").Str, Entered: at}
		if e.Get("detect").Str == "enter" {
			visits[name] = append(visits[name], v)
			continue
		}
		open := slices.IndexFunc(visits[name], func(o hooks.PastVisit) bool { return o.ID == v.ID && o.Zone == v.Zone && o.Left == 0 })
		visits[name][open].Left = at
	}
	for _, list := range visits {
		slices.SortFunc(list, func(a, b hooks.PastVisit) int {
			return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Entered, b.Entered), cmp.Compare(a.Zone, b.Zone))
		})
	}
	return visits
}

// during returns the visits as a period shows them.
func during(visits []hooks.PastVisit, p track.Period, now int64, dwell time.Duration) (seen []hooks.PastVisit) {
	for _, v := range visits {
		if v.Left > p.To {
			v.Left = 0
		}
		v.Lasted = cmp.Or(v.Left, min(p.To, now)) - v.Entered
		if v.Entered <= p.To && (v.Left == 0 || v.Left >= p.From) && v.Lasted >= dwell.Milliseconds() {
			seen = append(seen, v)
		}
	}
	return seen
}

// A district is a square of about 4 km, in which fences are drawn and vans wander.
type district struct {
	*rand.Rand
	lat, lon float64
}

const districtSide = 0.04

// place returns a position with seven decimals, on either side of 180°.
func (d district) place(north, east float64) (lat, lon float64) {
	return math.Round((d.lat+north)*1e7) / 1e7, math.Round(math.Remainder(d.lon+east, 360)*1e7) / 1e7
}

func (d district) anywhere() (lat, lon float64) {
	return d.place(d.Float64()*districtSide, d.Float64()*districtSide)
}

func (d district) triangle() string {
	lat, lon := d.anywhere()
	size := 0.002 + d.Float64()*0.02
	return fmt.Sprintf(`{"type":"Polygon","coordinates":[[[%[1]v,%[2]v],[%[3]v,%[2]v],[%[1]v,%[4]v],[%[1]v,%[2]v]]]}`, lon, lat, lon+size, lat+size)
}

func (d district) fence() string {
	pick := func(choices ...string) string { return choices[d.IntN(len(choices))] }
	options := "fleet DETECT enter,exit " + pick("", "MARGIN 40 ", "MARGIN 600 ") + pick("", "", "MATCH van[02] ") + pick("", "", "DWELL 900 ") + pick("", "BUFFER 120 ")
	lat, lon := d.anywhere()
	switch verb := pick("WITHIN ", "INTERSECTS "); d.IntN(6) {
	case 0:
		return fmt.Sprint("NEARBY ", options, "POINT ", lat, " ", lon, " ", 100+d.IntN(1500))
	case 1:
		return fmt.Sprint(verb, options, "BOUNDS ", lat, " ", lon, " ", lat+0.01, " ", lon+0.02)
	case 2:
		return verb + options + "OBJECT " + d.triangle()
	case 3:
		return verb + options + pick("", "WHERE zone.properties.open == 1 ") + "ZONES FROM sites"
	default:
		zones := make([]string, 1+d.IntN(24))
		for i := range zones {
			zones[i] = fmt.Sprintf(`{"type":"Feature","id":"z%d","properties":{"open":%d},"geometry":%s}`, i, d.IntN(3), d.triangle())
		}
		return verb + options + pick("", "WHERE zone.properties.open>0 ") + `ZONES {"type":"FeatureCollection","features":[` + strings.Join(zones, ",") + "]}"
	}
}

// wander returns the reports of a van that drives, crawls and parks by turns.
func (d district) wander(id string, start int64, reports int) (all []*Set) {
	north, east, pace := d.Float64()*districtSide, d.Float64()*districtSide, 0.0
	for i := range reports {
		if i == 0 || d.IntN(150) == 0 {
			pace = []float64{0, 0.00003, 0.0004, 0.003}[d.IntN(4)]
		}
		north = min(max(north+d.NormFloat64()*pace, 0), districtSide)
		east = min(max(east+d.NormFloat64()*pace, 0), districtSide)
		lat, lon := d.place(north, east)
		s := point("fleet", id, lat, lon)
		s.At = (start + int64(i)*10_000 + d.Int64N(1000)) * 1e6
		all = append(all, s)
	}
	return all
}

// addSites stores the same points and triangles in each fixture, for ZONES FROM.
func (d district) addSites(fixtures ...*fixture) {
	for i := range 6 {
		lat, lon := d.anywhere()
		site := point("sites", fmt.Sprint("s", i), lat, lon, "open", fmt.Sprint(i%2))
		if i > 1 {
			site.Geometry, _ = geo.Parse([]byte(d.triangle()))
		}
		for _, f := range fixtures {
			f.set(site)
		}
	}
}

// setEvenIfLate stores reports, and takes a late one for no error.
func (f *fixture) setEvenIfLate(reports ...*Set) {
	f.t.Helper()
	for _, s := range reports {
		if err := f.try(func(tx *Tx) error { return tx.Set(s) }); !errors.Is(err, ErrStale) {
			f.check(err)
		}
	}
}

func TestReplayAgreesWithLiveFences(t *testing.T) {
	const reports = 900
	compared, underWay := 0, 0
	for seed := range uint64(12) {
		d := district{Rand: rand.New(rand.NewPCG(seed, 0)), lat: []float64{0, 51.5, -70}[seed%3], lon: []float64{10, 179.98}[seed%2]}
		live, past := newFixture(t, nil), newFixture(t, nil)
		now := millis(live.Now())
		start := now - (reports+1)*10_000
		var all []*Set
		for i := range 4 {
			all = append(all, d.wander(fmt.Sprint("van", i), start, reports)...)
		}
		d.addSites(live, past)
		searches := make([]string, 8)
		for i := range searches {
			searches[i] = d.fence()
			live.define(channel(fmt.Sprint("fence", i), searches[i]))
		}
		for _, s := range all {
			live.set(s)
		}
		// The other server has the reports in any order, and the fences only afterwards.
		past.keep("fleet", 24*time.Hour)
		if seed%4 > 0 {
			d.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
		}
		past.setEvenIfLate(all...)
		visits := live.liveVisits()
		for i, search := range searches {
			name := fmt.Sprint("fence", i)
			past.define(channel(name, search))
			dwell := past.mu.hooks.Lookup(name).Query.Fence.Dwell
			for try, p := 0, track.Always; try < 6; try++ {
				want := during(visits[name], p, now, dwell)
				if got := past.retrace(name, p, 1+len(want)/4); !slices.Equal(got, want) {
					t.Fatalf("seed %d, %v, %.200s:\n got %v\nwant %v", seed, p, search, got, want)
				}
				if compared += len(want); slices.ContainsFunc(want, func(v hooks.PastVisit) bool { return v.Entered < p.From-200*10_000 }) {
					underWay++
				}
				a, b := millis(all[d.IntN(len(all))].At), millis(all[d.IntN(len(all))].At)
				p = track.Period{From: min(a, b), To: max(a, b)}
			}
		}
	}
	if compared < 2000 || underWay < 20 {
		t.Errorf("only %d visits were compared, and %d periods began long into one", compared, underWay)
	}
}

func TestReplayPassesOverFarChunks(t *testing.T) {
	f := newFixture(t, nil)
	f.keep("fleet", 24*time.Hour)
	f.write(func(tx *Tx) error {
		for i := range 50_000 {
			s := point("fleet", "van", 0, float64(i)/1000)
			s.At = tx.Now() + int64(i)*1e6
			f.check(tx.Set(s))
		}
		return nil
	})
	f.define(channel("site", "WITHIN fleet BOUNDS -1 25 1 25.01"))
	r := f.Read()
	defer r.Close()
	tracks, _ := r.Tracks([]byte("fleet"))
	defer tracks.Release()
	retrace, _ := r.Retrace(r.Hook("site"))
	steps, visits := 0, 0
	retrace.Period, retrace.Stop = track.Always, func() bool { steps++; return false }
	retrace.Each(tracks, func(hooks.PastVisit) bool { visits++; return true })
	if visits != 1 || steps > 3 {
		t.Errorf("%d visits took a look at %d chunks", visits, steps)
	}
}

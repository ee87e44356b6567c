package engine

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"latlng/hooks"
	"latlng/internal/lang/query"
	"latlng/internal/spatial/geo"
	"latlng/internal/storage/vfs/crashfs"
)

const atSites = "INTERSECTS fleet DETECT enter,exit BUFFER 100 ZONES FROM sites"

// sites fills a collection with points 0.01° apart along the equator, named by their number.
func (f *fixture) sites(key string, n int) {
	f.t.Helper()
	f.write(func(tx *Tx) (err error) {
		for i := 0; i < n && err == nil; i++ {
			err = tx.Set(point(key, strconv.Itoa(i), 0, float64(i)/100))
		}
		return err
	})
}

// inSteps runs a command as package command does, and returns how often it was delayed.
func (f *fixture) inSteps(command func(*Tx) error, between func()) (delays int) {
	f.t.Helper()
	var p Prepared
	defer p.Reset()
	for ; ; delays++ {
		err := f.try(func(tx *Tx) error {
			tx.Use(&p)
			return command(tx)
		})
		if !isDelay(err) {
			f.check(err)
			return delays
		}
		between()
	}
}

func publishDraft(tx *Tx) error {
	_, err := tx.Rename([]byte("draft"), []byte("sites"), Always)
	return err
}

func TestManyZonesAreIndexedInStepsThatSeeWritesBetweenThem(t *testing.T) {
	f := newFixture(t, nil)
	f.step.looks = 400
	f.sites("sites", 1000)
	h, err := hooks.New(channel("c", atSites), query.Options{})
	f.check(err)
	moves := 0.0
	moveFirstAndLast := func(key string) func() {
		return func() {
			moves++
			f.set(point(key, "0", moves, 0))
			f.set(point(key, "999", moves, 0))
		}
	}
	define := func(tx *Tx) error { _, _, err := tx.SetHook(h); return err }
	if delays := f.inSteps(define, moveFirstAndLast("sites")); delays < 10 || f.Sweep() {
		t.Fatalf("the definition took %d steps, or left some", delays)
	}
	f.set(point("fleet", "a", moves, 0))
	f.expect("c/0 set enter a", "c/999 set enter a")

	f.sites("draft", 1000)
	if delays := f.inSteps(publishDraft, moveFirstAndLast("draft")); delays < 10 {
		t.Fatalf("the switch took %d steps", delays)
	}
	f.set(point("fleet", "b", moves, 0))
	f.set(point("fleet", "a", 0, 5))
	f.expect("c/0 set enter b", "c/999 set enter b", "c/0 set exit a 0s", "c/999 set exit a 0s", "c/500 set enter a")

	f.write(func(tx *Tx) error { return tx.DeleteHooks(tx.Hook("c")) })
	if f.advance(0); f.mu.hooks.HoldsZones([]byte("sites")) || f.mu.hooks.HoldsZones([]byte("draft")) {
		t.Error("an index outlasts its fences")
	}
}

func TestAZoneThatOneSwitchLeavesOutDoesNotGetItsVisitsBack(t *testing.T) {
	for name, restore := range map[string]func(*fixture){
		"by a SET":    func(f *fixture) { f.set(point("sites", "1", 0, 0.01)) },
		"by a RENAME": func(f *fixture) { f.sites("draft", 2); f.write(publishDraft) },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, crashfs.New(1))
			f.define(channel("c", atSites))
			f.sites("sites", 2)
			f.sites("fleet", 2)
			f.sites("draft", 1)
			f.write(publishDraft)
			restore(f)
			for range 2 {
				if got := fmt.Sprint(f.occupants()); got != "[c 0 0 0s]" {
					t.Errorf("the occupants are %s", got)
				}
				f.crash()
			}
		})
	}
}

func TestACrowdedZoneEndsAtOnceAndIsSweptLater(t *testing.T) {
	f := newFixture(t, crashfs.New(1))
	f.define(channel("c", "INTERSECTS fleet DETECT dwell,exit DWELL 1 ZONES FROM sites"))
	f.set(point("sites", "depot", 1, 1))
	f.trucks(300)
	f.write(func(tx *Tx) error { return tx.Delete([]byte("sites"), []byte("depot")) })
	f.set(point("sites", "depot", 1, 1))
	f.set(point("fleet", "truck0007", 1, 1))
	f.set(point("fleet", "truck0008", 2, 2))
	f.check(f.Compact())
	f.advance(time.Second)
	f.expect("c/depot set dwell truck0007")
	if f.crash(); len(f.occupants()) != 1 {
		t.Errorf("the occupants are %q", f.occupants())
	}
}

func TestNoTimerFiresForAZoneThatALargeDeleteCovers(t *testing.T) {
	f := newFixture(t, nil)
	f.define(channel("c", "INTERSECTS fleet DETECT dwell DWELL 1 ZONES FROM sites"))
	f.sites("sites", 2)
	f.sites("fleet", 2)
	f.write(func(tx *Tx) error {
		_, err := tx.beginDeletion(newForecast([]byte("sites"), "0"))
		return err
	})
	f.advance(time.Second)
	f.write(func(tx *Tx) error { return tx.deleteStep(f.mu.deletions["sites"]) })
	f.advance(time.Second)
	f.expect("c/1 set dwell 1")
}

func TestALargeShapeIsComparedWithAGrownZoneWithoutTheLock(t *testing.T) {
	f := newFixture(t, nil)
	zone := f.island(2000, 10)
	zone.Key = []byte("lands")
	f.set(zone)
	for _, meters := range []string{"10", "20"} { // the second has no index of its own
		f.define(channel(meters, "WITHIN plots DETECT enter BUFFER "+meters+" ZONES FROM lands"))
	}
	set := f.island(2000, 9)
	tries, err := f.persist(func(tx *Tx) error { return tx.Set(set) })
	if f.expect("10/island set enter island", "20/island set enter island"); err != nil || tries != 2 {
		t.Errorf("it took %d holds, want 2: %v", tries, err)
	}
}

func TestACollectionCanBeItsOwnZones(t *testing.T) {
	f := newFixture(t, crashfs.New(1))
	f.define(channel("c", "INTERSECTS fleet DETECT enter,exit BUFFER 100 ZONES FROM fleet"))
	f.write(func(tx *Tx) error { // in one batch, where a replay reads objects ahead of visits
		return errors.Join(tx.Set(point("fleet", "a1", 0, 0)), tx.Set(point("fleet", "a1", 0, 0)),
			tx.Set(point("fleet", "a2", 0, 0)), tx.Set(point("fleet", "b", 0, 0)), tx.Set(point("fleet", "a1", 0, 0)))
	})
	f.expect("c/a1 set enter a2", "c/a1 set enter b", "c/a2 set enter b", "c/a2 set enter a1", "c/b set enter a1")
	f.crash()
	// As in a large delete, the zones that it covers are gone from the start.
	f.write(func(tx *Tx) error { _, err := tx.DeleteMatching([]byte("fleet"), "a*"); return err })
	f.expect("c/b del a1 0s")
	if got := f.occupants(); got != nil {
		t.Errorf("the occupants are %q", got)
	}
}

func TestALiveFenceTakesItsZonesAcrossAFlush(t *testing.T) {
	f := newFixture(t, nil)
	h, err := hooks.New(channel("", atSites), query.Options{})
	f.check(err)
	f.sites("sites", 2)
	defer f.Watch(h.Query, func(body []byte, _ uint64) { f.messages = append(f.messages, string(body)) })()
	f.sites("fleet", 1)
	f.write((*Tx).Flush)
	f.sites("fleet", 2)
	f.set(point("sites", "new", 0, 0))
	f.sites("fleet", 2)
	f.expect("/0 set enter 0", "/new set enter 0")
}

func TestAFollowerTakesOverTheZonesAndTheirVisits(t *testing.T) {
	leader, log := newFollower(t)
	leader.Loaded()
	leader.promote(log)
	follower, ownLog := newFollower(t)
	leader.define(channel("c", atSites))
	leader.sites("sites", 3)
	leader.sites("fleet", 3)
	follower.follow(log)
	follower.Loaded()
	leader.sites("draft", 2)
	leader.write(publishDraft)
	follower.follow(log)
	follower.promote(ownLog)
	follower.set(point("fleet", "0", 0, 0.01))
	follower.set(point("fleet", "2", 0, 0.02))
	follower.expect("c/0 set exit 0 0s", "c/1 set enter 0")
}

func TestFencesShareTheirZones(t *testing.T) {
	const zones = 10_000
	f := newFixture(t, nil)
	f.sites("sites", zones)
	grown := func(search func(i int) string) int64 {
		before := heapInUse()
		for i := range 10 {
			f.define(channel(search(i)+strconv.Itoa(i), search(i)))
		}
		f.advance(0)
		return (heapInUse() - before) / zones
	}
	same := grown(func(int) string { return atSites })
	more := grown(func(int) string { return strings.Replace(atSites, "fleet", "ships", 1) })
	others := grown(func(i int) string { return strings.Replace(atSites, "100", strconv.Itoa(200+i), 1) })
	if t.Logf("bytes a zone: %d for ten fences, %d for ten more, %d for ten with other buffers", same, more, others); more > same/20 || others > same*3/2 {
		t.Error("want no more for the same buffer, and one more index for all the others")
	}
}

// BenchmarkZones moves 1,000 vehicles among the zones of one fence, at a fixed density of zones, which are
// given inline or are a collection.
func BenchmarkZones(b *testing.B) {
	for _, zones := range []int{1000, 100_000} {
		for _, options := range []string{"", "SILENT 600", "BUFFER 50"} {
			for _, given := range []string{"inline", "from"} {
				b.Run(fmt.Sprintf("zones=%d/options=%s/given=%s", zones, options, given), func(b *testing.B) {
					benchmarkZones(b, zones, options, given == "from")
				})
			}
		}
	}
}

func benchmarkZones(b *testing.B, zones int, options string, from bool) {
	f := newFixture(b, nil, func(c *Config) { c.Publisher = discard{} })
	area := emptyZones
	if from {
		area = "ZONES FROM sites"
	}
	f.define(channel("c", "INTERSECTS fleet DETECT enter,exit "+options+" "+area))
	rng, side := rand.New(rand.NewPCG(1, 1)), 0.003*math.Sqrt(float64(zones))
	anywhere := func() geo.Point { return geo.Point{Lon: side * rng.Float64(), Lat: side * rng.Float64()} }
	for i := range zones {
		f.write(func(tx *Tx) (err error) {
			if z := square(b, strconv.Itoa(i), anywhere()); from {
				err = tx.Set(&Set{Key: []byte("sites"), ID: []byte(z.Name), Value: Value{Geometry: z.Geometry}})
			} else {
				_, err = tx.SetZone(tx.Hook("c"), z)
			}
			return err
		})
	}
	f.advance(0)
	fleet := make([]*Set, 1000)
	for i := range fleet {
		p := anywhere()
		fleet[i] = point("fleet", strconv.Itoa(i), p.Lat, p.Lon)
	}
	b.ReportAllocs()
	for b.Loop() {
		s := fleet[rng.IntN(len(fleet))]
		p := s.Geometry.Center()
		step := func(x float64) float64 { return math.Mod(x+side+0.0005*rng.NormFloat64(), side) }
		s.Geometry = geo.FromPoint(geo.Point{Lon: step(p.Lon), Lat: step(p.Lat)})
		f.move(s)
	}
}

// BenchmarkSharedIndex defines ten fences over a million zones, and renames others over them. It reports
// the heap, and the longest wait of a client that writes to the fenced collection all the while.
func BenchmarkSharedIndex(b *testing.B) {
	for b.Loop() {
		f := newFixture(b, nil, func(c *Config) { c.Publisher, c.Manual = discard{}, false })
		rng := rand.New(rand.NewPCG(1, 1))
		fill := func(key string) {
			for i := range 1_000_000 {
				z := square(b, strconv.Itoa(i), geo.Point{Lon: 3 * rng.Float64(), Lat: 3 * rng.Float64()})
				f.move(&Set{Key: []byte(key), ID: []byte(z.Name), Value: Value{Geometry: z.Geometry}})
			}
		}
		timed := func(name string, command func(*Tx) error) {
			var done atomic.Bool
			var writer sync.WaitGroup
			var longest time.Duration
			writer.Go(func() {
				for i := 0; !done.Load(); i++ {
					began := time.Now()
					f.move(point("fleet", strconv.Itoa(i%10_000), 3*rng.Float64(), 3*rng.Float64()))
					longest = max(longest, time.Since(began))
					letOthersIn()
				}
			})
			began := time.Now()
			f.inSteps(command, letOthersIn)
			done.Store(true)
			writer.Wait()
			b.ReportMetric(time.Since(began).Seconds(), name+"-s")
			b.ReportMetric(longest.Seconds()*1000, name+"-wait-ms")
		}
		heap := func(name string) { b.ReportMetric(float64(heapInUse())/1e6, name+"-MB") }
		fill("sites")
		heap("no-fence")
		for i := range 10 {
			h, err := hooks.New(channel(strconv.Itoa(i), "INTERSECTS fleet DETECT enter,exit ZONES FROM sites"), query.Options{})
			f.check(err)
			if define := func(tx *Tx) error { _, _, err := tx.SetHook(h); return err }; i == 0 {
				timed("define", define)
				heap("one-fence")
			} else {
				f.inSteps(define, letOthersIn)
			}
		}
		heap("ten-fences")
		fill("draft")
		timed("rename", publishDraft)
	}
}

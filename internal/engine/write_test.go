package engine

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"latlng/aof"
	"latlng/collection"
	"latlng/hooks"
	"latlng/internal/lang/query"
	"latlng/internal/spatial/geo"
	"latlng/internal/storage/record"
	"latlng/internal/storage/vfs/crashfs"
	"latlng/webhook"
)

const yard = "WITHIN fleet DETECT enter,exit BOUNDS 0 0 1 1"

var randomParts = regexp.MustCompile(`[0-9a-f]{24}|[0-9a-f]{16}`)

func (f *fixture) expectBodies(want ...string) {
	f.t.Helper()
	var got []string
	for _, job := range f.enqueued() {
		got = append(got, randomParts.ReplaceAllString(string(job.Body), "X"))
	}
	if got, want := strings.Join(got, "\n"), strings.Join(want, "\n"); got != want {
		f.t.Errorf("got bodies\n%s\nwant\n%s", got, want)
	}
}

func TestEventBodies(t *testing.T) {
	f := newFixture(t, crashfs.New(1))
	def := hook("h", `INTERSECTS fleet DETECT enter,exit ZONES {"type":"FeatureCollection","features":[`+
		`{"type":"Feature","id":"dock","properties":{"tier":2},"geometry":{"type":"Polygon","coordinates":[[[0,0],[2,0],[0,2],[0,0]]]}}]}`)
	def.Meta = []record.Pair{{Name: "site", Value: `"north"`}}
	f.define(def)
	enter, exit := point("fleet", "a\n", 0.5, 0.25, "n", "1"), point("fleet", "a\n", 5, 5)
	enter.At, exit.At = epoch.Add(-time.Hour).UnixNano(), epoch.Add(-time.Hour+1500*time.Millisecond).UnixNano()
	f.set(enter)
	f.set(exit)
	f.set(point("fleet", "b", 1, 1).within(time.Second))
	f.advance(time.Minute)
	f.write(func(tx *Tx) error { _, err := tx.Drop([]byte("fleet")); return err })

	const (
		header = `"hook":"h","meta":{"site":"\"north\""},"key":"fleet"`
		zone   = `"zone":{"id":"dock","properties":{"tier":2}}`
	)
	ids := func(n int) string { return fmt.Sprintf(`"event_id":"evt_X_%d","seq":%[1]d,"job_id":"job_X_%[1]d"}`, n) }
	f.expectBodies(
		`{"command":"set","group":"X","detect":"enter",`+header+`,"time":"2030-01-02T03:04:05Z","id":"a\n",`+
			`"object":{"type":"Point","coordinates":[0.25,0.5]},"fields":{"n":1},`+zone+`,"at":"2030-01-02T02:04:05Z",`+ids(2),
		`{"command":"set","group":"X","detect":"exit",`+header+`,"time":"2030-01-02T03:04:05Z","id":"a\n",`+
			`"object":{"type":"Point","coordinates":[5,5]},"fields":{"n":1},`+zone+`,"duration":1.5,"at":"2030-01-02T02:04:06.5Z",`+ids(3),
		`{"command":"set","group":"X","detect":"enter",`+header+`,"time":"2030-01-02T03:04:05Z","id":"b",`+
			`"object":{"type":"Point","coordinates":[1,1]},`+zone+`,`+ids(4),
		`{"command":"del",`+header+`,"id":"b","time":"2030-01-02T03:05:05Z",`+zone+`,"duration":1,"expired":true,`+ids(5),
		`{"command":"drop",`+header+`,"time":"2030-01-02T03:05:05Z",`+ids(6),
	)
}

func TestRoamBodies(t *testing.T) {
	f := newFixture(t, crashfs.New(1))
	f.set(point("shops", "van", 0, 0))
	f.set(&Set{Key: []byte("shops"), ID: []byte("van:note"), Value: Value{IsText: true, Text: []byte("hi")}})
	f.define(hook("h", "NEARBY fleet FENCE IDS ROAM shops * 1000 SCAN :*"))
	f.set(point("fleet", "van", 0.001, 0))
	f.set(point("fleet", "van", 0.008, 0.008))
	body := func(member, meters string, n int) string {
		return fmt.Sprintf(`{"command":"set","group":"X","detect":"roam","hook":"h","key":"fleet","time":"2030-01-02T03:04:05Z","id":"van",`+
			`%q:{"key":"shops","id":"van","object":{"type":"Point","coordinates":[0,0]},"meters":%s,`+
			`"scan":[{"id":"van","self":true,"object":{"type":"Point","coordinates":[0,0]}},{"id":"van:note","object":"hi"}]},`+
			`"event_id":"evt_X_%d","seq":%[3]d,"job_id":"job_X_%[3]d"}`, member, meters, n)
	}
	f.expectBodies(body("nearby", "111.194", 2), body("faraway", "1258.026", 3))
}

func TestOnlyAnOrderedHooksJobsAboutAnObjectAreOrdered(t *testing.T) {
	f := newFixture(t, crashfs.New(1))
	unordered := hook("h2", yard)
	unordered.Delivery.Order = record.OrderNone
	f.define(hook("h1", yard))
	f.define(unordered)
	f.set(point("fleet", "a", 1, 1))
	f.write(func(tx *Tx) error { _, err := tx.Drop([]byte("fleet")); return err })
	jobs := f.enqueued()
	if jobs[0].Order == 0 || jobs[1].Order != 0 || jobs[2].Order != 0 {
		t.Errorf("the order of %+v", jobs)
	}
}

type panicking struct{ geo.Area }

func (panicking) Covers(geo.Geometry) bool { panic("a bug") }

func TestAFenceThatFailsIsSkippedAndCounted(t *testing.T) {
	f := newFixture(t, nil)
	broken, err := hooks.New(channel("a-panics", yard), query.Options{})
	f.check(err)
	broken.Query.Area = panicking{broken.Query.Area}
	f.write(func(tx *Tx) error { _, _, err := tx.SetHook(broken); return err })
	f.define(channel("b-errs", "WITHIN fleet WHEREEVAL error('no') 0 BOUNDS 0 0 1 1"))
	f.define(channel("c-works", yard))

	f.set(point("fleet", "a", 1, 1))
	f.expect("c-works set enter a")
	if n := f.Stats().EvalErrors; n != 2 || !f.has("fleet", "a") {
		t.Errorf("%d failures were counted, want 2; stored: %v", n, f.has("fleet", "a"))
	}
}

func TestAFullQueueRefusesOnlyWritesThatWouldAddToIt(t *testing.T) {
	f := newFixture(t, crashfs.New(1), func(c *Config) { c.Outbox.Geofence.Depth = 2 })
	f.define(hook("h", yard))
	f.define(channel("c", yard))
	f.set(point("fleet", "a", 1, 1).within(time.Second))
	f.set(point("fleet", "b", 1, 1))
	f.expect("c set enter a", "c set enter b")
	before := dumpState(f.Engine)

	for name, write := range map[string]func(*Tx) error{
		"SET":  func(tx *Tx) error { return tx.Set(point("fleet", "c", 1, 1)) },
		"DEL":  func(tx *Tx) error { return tx.Delete([]byte("fleet"), []byte("b")) },
		"PDEL": func(tx *Tx) error { _, err := tx.DeleteMatching([]byte("fleet"), "*"); return err },
		"DROP": func(tx *Tx) error { _, err := tx.Drop([]byte("fleet")); return err },
	} {
		if err := f.try(write); !errors.Is(err, ErrQueueFull) {
			t.Errorf("%s returned %v", name, err)
		}
	}
	f.advance(time.Minute) // the expiry waits, rather than drop its event
	f.expect()
	if after := dumpState(f.Engine); after != before || len(f.enqueued()) != 2 {
		t.Fatalf("refused writes left\n%s\nwant\n%s", after, before)
	}

	f.set(point("fleet", "far", 9, 9))
	f.write(func(tx *Tx) error { return tx.DeleteHooks(tx.Hook("h")) })
	f.advance(time.Second)
	f.expect("c del a expired")

	h, err := hooks.New(hook("h", yard), query.Options{})
	f.check(err)
	f.write(func(tx *Tx) error {
		flushed := tx.Flush()
		_, _, defined := tx.SetHook(h)
		return errors.Join(flushed, defined, tx.Set(point("fleet", "c", 1, 1)))
	})
}

func TestOneFullHookStopsNoOthersWritesOrExpiries(t *testing.T) {
	f := newFixture(t, crashfs.New(1), func(c *Config) { c.Outbox.Geofence.Depth = 20 })
	f.define(hook("full", "WITHIN fleet DETECT enter BOUNDS 0 0 2 2"))
	f.define(hook("other", "WITHIN fleet DETECT enter BOUNDS 5 5 7 7"))
	for i := range 18 {
		f.set(point("fleet", fmt.Sprint(i), 1, 1))
	}
	f.set(point("fleet", "blocked1", 1, 1).within(time.Second))
	f.set(point("fleet", "blocked2", 1, 1).within(2 * time.Second))
	err := f.try(func(tx *Tx) error { return tx.Set(point("fleet", "refused", 1, 1)) })
	if !errors.Is(err, ErrQueueFull) || !strings.Contains(err.Error(), "'full'") {
		t.Errorf("a write for the full hook returned %v", err)
	}
	f.set(point("fleet", "watched", 6, 6).within(3 * time.Second))
	f.set(point("fleet", "unwatched", 9, 9).within(4 * time.Second))
	left := func() (ids []string) {
		for _, id := range []string{"blocked1", "blocked2", "watched", "unwatched"} {
			if _, found := f.mu.byKey["fleet"]; found && f.mu.byKey["fleet"].View().Get([]byte(id), new(collection.Object)) {
				ids = append(ids, id)
			}
		}
		return ids
	}
	if f.advance(time.Minute); !slices.Equal(left(), []string{"blocked1", "blocked2"}) {
		t.Errorf("while the hook is full, %v are left", left())
	}
	_, err = f.Outbox().Purge(t.Context(), webhook.Filter{Selector: webhook.Selector{Hook: "full"}})
	f.check(err)
	if f.advance(time.Second); left() != nil || len(f.enqueued()) != 24 {
		t.Errorf("once it has room, %v are left, and there have been %d jobs", left(), len(f.enqueued()))
	}
}

func TestADrainedBacklogCallsForACompaction(t *testing.T) {
	f := newFixture(t, crashfs.New(1), func(c *Config) { c.CompactMinBytes, c.CompactPercent = 1<<20, 100 })
	f.define(hook("h", "WITHIN fleet DETECT inside BOUNDS 0 0 2 2"))
	for range 1000 {
		f.set(point("fleet", "a", 1, 1))
	}
	f.check(f.Compact())
	f.set(point("fleet", "b", 9, 9))
	f.check(f.Wait(f.Last()))
	_, err := f.Outbox().Counts(t.Context(), webhook.Selector{}) // so that it has seen every job
	f.check(err)
	peak := f.backlogBytes()
	for backlog, want := range map[int64]bool{peak: false, peak / 2: false, 0: true} {
		if got := f.needsCompaction(false, backlog, peak); got != want {
			t.Errorf("needsCompaction is %v with %d bytes left of %d", got, backlog, peak)
		}
	}
}

func TestAFullDiskRefusesWritesButNotDeletes(t *testing.T) {
	disk := crashfs.New(1)
	disk.SetCapacity(64 << 10)
	f := newFixture(t, disk)
	stored := 0
	var err error
	for ; err == nil; stored++ {
		err = f.try(func(tx *Tx) error { return tx.Set(point("fleet", fmt.Sprint(stored), 1, 1)) })
	}
	if refused := fmt.Sprint(stored - 1); !errors.Is(err, aof.ErrFull) || f.has("fleet", refused) || !f.has("fleet", "0") {
		t.Fatalf("write %s returned %v", refused, err)
	}
	f.write(func(tx *Tx) error { _, err := tx.Drop([]byte("fleet")); return err })
	f.check(f.Compact())
	f.set(point("fleet", "new", 1, 1))
	f.crash()
	if !f.has("fleet", "new") || f.has("fleet", "0") {
		t.Errorf("after a restart:\n%s", dumpState(f.Engine))
	}
}

func TestWhatAReadWaitsFor(t *testing.T) {
	f := newFixture(t, nil)
	f.set(point("old", "a", 1, 1))
	old := f.Last()
	f.set(point("new", "a", 1, 1))
	for name, c := range map[string]struct {
		read func(*Reader)
		want uint64
	}{
		"a collection":  {func(r *Reader) { r.Collection([]byte("old")) }, old},
		"a missing key": {func(r *Reader) { r.Collection([]byte("gone")) }, f.Last()},
		"keys":          {func(r *Reader) { r.Keys("old", func(string) bool { return true }) }, f.Last()},
		"a hook":        {func(r *Reader) { r.Hook("h") }, f.Last()},
	} {
		r := f.Read()
		c.read(&r)
		if got := r.Close(); got != c.want {
			t.Errorf("a read of %s waits for batch %d, want %d", name, got, c.want)
		}
	}
	tx, again := f.Begin(""), point("new", "a", 2, 2)
	again.Only = IfMissing
	if err, seq := tx.Set(again), tx.Commit(); !errors.Is(err, ErrIDExists) || seq != f.Last() {
		t.Errorf("a failed NX returned %v and waits for %d, want %d", err, seq, f.Last())
	}
}

func TestAWriteThatBeatsATimerRaisesTheTimersEvents(t *testing.T) {
	f := newFixture(t, nil)
	f.define(channel("c", "WITHIN fleet DWELL 5 DETECT enter,exit,dwell BOUNDS 0 0 1 1"))
	f.set(point("fleet", "leaves", 1, 1))
	f.set(point("fleet", "stays", 1, 1))
	f.set(point("fleet", "lapses", 1, 1).within(2 * time.Second))
	f.events()
	f.clock.Add(int64(10 * time.Second))

	f.set(point("fleet", "leaves", 9, 9))
	f.expect("c set dwell leaves", "c set exit leaves 10s")
	f.set(point("fleet", "stays", 1, 1))
	f.expect("c set dwell stays")
	f.set(point("fleet", "lapses", 1, 1))
	f.expect("c del lapses 2s expired", "c set enter lapses")
	f.advance(0)
	f.expect()

	f.clock.Add(int64(10 * time.Second))
	f.write(func(tx *Tx) error { _, err := tx.Drop([]byte("fleet")); return err })
	f.expect("c set dwell lapses", "c drop")
}

func TestALateDwellCountsNoTimeAfterTheObjectExpired(t *testing.T) {
	f := newFixture(t, nil)
	f.define(channel("c", "WITHIN fleet DWELL 5 DETECT dwell BOUNDS 0 0 1 1"))
	f.set(point("fleet", "a", 1, 1).within(7 * time.Second))
	f.advance(time.Minute)
	events := f.events()
	if len(events) != 2 || events[0].Detect != "dwell" || *events[0].Duration != 7 || *events[1].Duration != 7 {
		t.Errorf("got %v, want a dwell and a del of 7 s each", events)
	}
}

func TestAFenceOutlivesTheExpiriesDueBeforeIt(t *testing.T) {
	f := newFixture(t, nil, func(c *Config) { c.Outbox.Geofence.Depth = 1 })
	brief := channel("brief", yard)
	brief.Deadline = epoch.Add(2 * time.Second).UnixNano()
	f.define(brief)
	f.define(hook("fills", yard))
	f.set(point("fleet", "a", 1, 1).within(time.Second))
	f.advance(time.Minute)
	f.expect("brief set enter a")

	f.write(func(tx *Tx) error { return tx.DeleteHooks(tx.Hook("fills")) })
	f.advance(time.Second)
	f.expect("brief del a expired")
	if n := f.Stats().Channels; n != 0 {
		t.Errorf("%d channels are left", n)
	}
}

func TestLiveFencesLeaveNoMarkInTheLog(t *testing.T) {
	f := newFixture(t, crashfs.New(1))
	q, err := query.Parse(words("WITHIN fleet FENCE DETECT enter BOUNDS 0 0 1 1"), query.Options{})
	f.check(err)
	stop := f.Watch(q, func(body []byte, seq uint64) { f.Publish(nil, body, seq) })
	f.write((*Tx).Flush)
	f.set(point("fleet", "a", 1, 1))
	f.set(point("fleet", "far", 9, 9))
	f.write(func(tx *Tx) error { return tx.Delete([]byte("fleet"), []byte("far")) })
	f.expect("set enter a", "del far")
	stop()
	f.set(point("fleet", "b", 1, 1))
	f.expect()
	f.crash()
	if n := f.Stats().Channels; n != 0 || !f.has("fleet", "a") {
		t.Errorf("%d channels after a restart", n)
	}
}

func words(line string) (all [][]byte) {
	for word := range strings.FieldsSeq(line) {
		all = append(all, []byte(word))
	}
	return all
}

func TestEveryKindOfStateSurvivesRestartAndCompaction(t *testing.T) {
	f := newFixture(t, crashfs.New(1))
	shape, err := geo.Parse([]byte(`{"type":"Feature","geometry":{"type":"LineString","coordinates":[[0,0,1],[1,1,2]]},"id":7}`))
	f.check(err)
	f.define(hook("h", yard))
	f.define(subscription("s", "object.*"))
	f.set(&Set{Key: []byte("fleet"), ID: []byte("shape"), Value: Value{Geometry: shape}, At: 5})
	f.set(&Set{Key: []byte("fleet"), ID: []byte("z"), Value: Value{Geometry: geo.FromPointZ(geo.Point{Lon: 1e-7, Lat: -0.1}, 0)}})
	f.set(&Set{Key: []byte("was\xff"), ID: nil, Value: Value{IsText: true, Text: []byte("\x00")}})
	f.set(point("is", "replaced", 1, 1).within(time.Hour))
	f.write(func(tx *Tx) error {
		_, edited := tx.SetFields([]byte("fleet"), []byte("shape"), edits("n", "1.50", "tags", `["a"]`))
		expired := tx.Expire([]byte("was\xff"), nil, time.Minute)
		_, renamed := tx.Rename([]byte("was\xff"), []byte("is"), Always)
		return errors.Join(edited, expired, renamed)
	})
	want, number := dumpState(f.Engine), f.mu.lastNumber
	for _, step := range []func(){f.crash, func() { f.check(f.Compact()) }, f.crash} {
		if step(); dumpState(f.Engine) != want || f.mu.lastNumber != number {
			t.Fatalf("got\n%s\nwant\n%s", dumpState(f.Engine), want)
		}
	}
	if f.advance(time.Minute); f.has("is", "") {
		t.Error("the deadline did not follow the rename")
	}
}

func TestWhenTheLogIsCompacted(t *testing.T) {
	f := newFixture(t, crashfs.New(1), func(c *Config) { c.CompactMinBytes, c.CompactPercent = 2000, 100 })
	fill := func(objects int) {
		for i := range objects {
			f.set(point("fleet", fmt.Sprint(i), 1, 1))
		}
		f.check(f.Wait(f.Last()))
	}
	expect := func(want bool, when string) {
		t.Helper()
		if got := f.needsCompaction(false, 0, 0); got != want {
			t.Errorf("needsCompaction is %v %s", got, when)
		}
	}
	fill(10)
	expect(false, "below the minimum")
	if !f.needsCompaction(true, 0, 0) {
		t.Error("a full disk does not ask for a compaction")
	}
	fill(500)
	expect(false, "when all of the log is live")
	fill(500)
	fill(100)
	expect(true, "when over half of it is not")
	f.check(f.Compact())
	if snapshot, _ := f.log.Size(); math.Abs(float64(f.stateBytes())/float64(snapshot)-1) > 0.05 {
		t.Errorf("the objects were estimated at %d bytes, and took %d", f.stateBytes(), snapshot)
	}
	fill(200)
	expect(false, "with a log smaller than the snapshot")
	fill(500)
	expect(true, "with a log larger than the snapshot")
}

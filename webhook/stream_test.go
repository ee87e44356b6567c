package webhook

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"latlng/internal/storage/record"
)

const jobsURL = "stream://jobs"

// A consumer reads the rig's stream://jobs.
type consumer struct {
	*rig
	name  string
	scope Scope
}

func (r *rig) consumer(name string) consumer {
	c := consumer{rig: r, name: name}
	ask(r, func(ctx context.Context) (bool, error) { return c.stream("g").CreateGroup(ctx, true) })
	return c
}

func (c consumer) stream(group string) Stream {
	return Stream{Outbox: c.outbox, Scope: c.scope, Name: "jobs", Group: group}
}

func (c consumer) request(count int) StreamRequest {
	return StreamRequest{Consumer: c.name, Count: count, Bytes: math.MaxInt, To: StreamID{MS: math.MaxUint64}}
}

func (c consumer) readWith(r StreamRequest) (entries []StreamEntry, again <-chan struct{}) {
	c.t.Helper()
	return ask(c.rig, func(ctx context.Context) (entries []StreamEntry, err error) {
		entries, again, err = c.stream("g").Read(ctx, r)
		return entries, err
	}), again
}

func (c consumer) read(count int) []StreamEntry {
	c.t.Helper()
	entries, _ := c.readWith(c.request(count))
	return entries
}

// wantRead reads all that it can, which must be these jobs.
func (c consumer) wantRead(want ...uint64) []StreamEntry {
	c.t.Helper()
	entries := c.read(1000)
	var got []uint64
	for _, e := range entries {
		got = append(got, e.ID.Job)
	}
	if !slices.Equal(got, want) {
		c.t.Fatalf("%s read %v, want %v", c.name, got, want)
	}
	return entries
}

func (c consumer) ack(entries ...StreamEntry) int {
	c.t.Helper()
	var ids []StreamID
	for _, e := range entries {
		ids = append(ids, e.ID)
	}
	return ask(c.rig, func(ctx context.Context) (int, error) { return c.stream("g").Ack(ctx, ids) })
}

func (c consumer) claim(justIDs bool) []StreamEntry {
	c.t.Helper()
	r := c.request(1000)
	r.JustIDs = justIDs
	return ask(c.rig, func(ctx context.Context) ([]StreamEntry, error) {
		entries, _, err := c.stream("g").Claim(ctx, r)
		return entries, err
	})
}

func (c consumer) info() StreamInfo {
	c.t.Helper()
	return ask(c.rig, c.stream("").Info)
}

func leaseOf(d time.Duration) func(*record.Hook) {
	return func(h *record.Hook) { h.Delivery.Timeout = d }
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func TestStreamGivesOutOneEventOfAnObjectAtATime(t *testing.T) {
	inBothSizes(t, func(t *testing.T, r *rig) {
		yard, dock := r.hook("yard", jobsURL), r.hook("dock", jobsURL)
		ann, bob := r.consumer("ann"), r.consumer("bob")
		first, second, other := r.enqueue(yard, "a"), r.enqueue(dock, "a"), r.enqueue(yard, "b")
		r.wait(24 * time.Hour)
		equal(t, "attempts while nobody reads", r.outbox.Stats().Lanes[0].Attempts, 0)

		held := ann.wantRead(first, other)
		_, again := bob.readWith(bob.request(1))
		equal(t, "woken early", closed(again), false)
		equal(t, "acknowledged", ann.ack(held[0], held[0]), 1)
		equal(t, "woken", closed(again), true)
		bob.wantRead(second)
		equal(t, "in the ledger", r.job(first).Status, StatusSuccess)
		equal(t, "length", bob.info().Length, 2)
	})
}

func TestStreamDrainsABacklogInOrderWithRisingIDs(t *testing.T) {
	inBothSizes(t, func(t *testing.T, r *rig) {
		hooks := []*record.Hook{r.hook("yard", jobsURL), r.hook("changes", jobsURL, subscription)}
		lineOf, lines := map[uint64]string{}, map[string][]uint64{}
		for i := range 600 {
			job := r.enqueue(hooks[i%2], fmt.Sprint(i%2, i%7))
			if hooks[i%2].Ordered() {
				lineOf[job] = fmt.Sprint(i % 14)
			} else {
				lineOf[job] = fmt.Sprint("alone", job)
			}
			lines[lineOf[job]] = append(lines[lineOf[job]], job)
		}
		r.restart()
		c, last := r.consumer("ann"), StreamID{}
		for left := 600; left > 0; {
			entries := c.read(5)
			if len(entries) == 0 {
				t.Fatalf("nothing to read, with %d jobs left", left)
			}
			for _, e := range entries {
				line := lineOf[e.ID.Job]
				equal(t, "next of its object", e.ID.Job, lines[line][0])
				equal(t, "the id rises", e.ID.compare(last), 1)
				lines[line], last = lines[line][1:], e.ID
			}
			left -= c.ack(entries...)
		}
		c.wantRead()
	})
}

func TestLateAcknowledgementReleasesNothing(t *testing.T) {
	r := newRig(t)
	h := r.hook("yard", jobsURL, retries(1))
	ann, bob := r.consumer("ann"), r.consumer("bob")
	first, second := r.enqueue(h, "a"), r.enqueue(h, "a")
	late := ann.wantRead(first)
	r.wait(r.config.Lease - 1)
	equal(t, "within the default lease", r.job(first).Status, StatusPending)
	r.wait(1)
	equal(t, "after it", r.job(first).Status, StatusError)
	r.wait(r.config.MaxBackoff)
	equal(t, "deliveries", bob.wantRead(first)[0].Deliveries, 2)
	equal(t, "acknowledged after the lease", ann.ack(late...), 0)

	late, claimed := bob.claim(false), ann.claim(false)
	equal(t, "acknowledged after a claim", bob.ack(late...), 0)
	bob.wantRead()
	r.wait(r.config.Lease)
	equal(t, "retries spent", r.job(first).Status, StatusExhausted)
	equal(t, "acknowledged when dead", ann.ack(claimed...), 0)
	bob.wantRead(second)
}

func TestClaimsCannotKeepAnAttemptFromFailing(t *testing.T) {
	r := newRig(t)
	job := r.enqueue(r.hook("yard", jobsURL, leaseOf(10*time.Second), retries(0)), "a")
	ann, bob := r.consumer("ann"), r.consumer("bob")
	id := ann.wantRead(job)[0].ID
	for range 5 {
		r.wait(9 * time.Second)
		equal(t, "id when its holder asks for more time", ann.claim(true)[0].ID, id)
	}
	r.wait(9 * time.Second)
	equal(t, "deliveries", bob.claim(false)[0].Deliveries, 2)
	r.wait(9 * time.Second)
	equal(t, "claimed again", len(ann.claim(false)), 1)
	r.wait(time.Second)
	equal(t, "status", r.job(job).Status, StatusExhausted)
}

func TestHoldOutlastsConsumersThatAcknowledgeNothing(t *testing.T) {
	r := newRig(t)
	h := r.hook("yard", jobsURL, leaseOf(time.Second), retries(0), hold(24*time.Hour))
	r.flood(h, 20)
	c := r.consumer("ann")
	for range 100 {
		c.read(5)
		r.wait(time.Minute)
	}
	equal(t, "left", c.info().Length, 20)
	for acked, rounds := 0, 0; acked < 20; rounds++ {
		acked += c.ack(c.read(5)...)
		if r.wait(time.Minute); rounds > 100 {
			t.Fatalf("only %d came again", acked)
		}
	}
}

func TestStreamFollowsPausesPurgesAndMoves(t *testing.T) {
	r := newRig(t)
	h := r.hook("yard", jobsURL)
	c := r.consumer("ann")
	purged, kept, moved := r.enqueue(h, "a"), r.enqueue(h, "b"), r.enqueue(h, "b")
	r.pause("yard")
	_, again := c.readWith(c.request(5))
	r.resume("yard")
	equal(t, "woken by the resumption", closed(again), true)
	held := c.wantRead(purged, kept)

	r.purge(Filter{ID: "a"})
	equal(t, "left to claim", len(c.claim(false)), 1)
	r.moveTo(h, "http://example.test/")
	r.wantFlying()
	c.ack(held...)
	r.wantFlying(moved)
	equal(t, "length", c.info().Length, 0)
}

func TestReadStopsAtItsBytes(t *testing.T) {
	r := newRig(t)
	r.flood(r.hook("yard", jobsURL), 10)
	c := r.consumer("ann")
	request := c.request(10)
	request.Bytes = 1
	entries, _ := c.readWith(request)
	equal(t, "entries", len(entries), 1)
}

func TestScopeHidesOtherHooksEvents(t *testing.T) {
	inBothSizes(t, func(t *testing.T, r *rig) {
		trucks, vans := r.hook("trucks", jobsURL), r.hook("vans", jobsURL, func(h *record.Hook) { h.Key = "vans" })
		all, confined := r.consumer("all"), r.consumer("confined")
		confined.scope = func(h *record.Hook) bool { return h.Key == "vans" }
		van := r.enqueue(vans, "v")
		r.flood(trucks, 3)
		confined.wantRead(van)
		_, again := confined.readWith(confined.request(1))
		confined.wantRead()
		equal(t, "woken by a read that found nothing", closed(again), false)
		equal(t, "acknowledged", confined.ack(all.read(1)...), 0)
		equal(t, "claimed", len(confined.claim(false)), 1)
		equal(t, "length", confined.info().Length, 1)
	})
}

func TestGroupIsLogged(t *testing.T) {
	r := newRig(t)
	c := r.consumer("ann")
	other := func() (err error) {
		r.call(func(ctx context.Context) { _, err = c.stream("other").CreateGroup(ctx, true) })
		return err
	}
	r.restart()
	equal(t, "refused after a restart", errors.Is(other(), ErrSecondGroup), true)
	_, again := c.readWith(c.request(1))
	equal(t, "destroyed", ask(r, c.stream("g").DestroyGroup), true)
	equal(t, "readers woken", closed(again), true)
	r.restart()
	equal(t, "after its destruction", other(), nil)

	r.write(&record.Flush{})
	r.consumer("ann")
	r.restart()
	equal(t, "after a flush", c.info().Group, "g")
}

func BenchmarkStreamDrain(b *testing.B) {
	r := newRig(b)
	c := r.consumer("ann")
	r.flood(r.hook("yard", jobsURL), b.N)
	r.run()
	b.ReportAllocs()
	b.ResetTimer()
	for left := b.N; left > 0; {
		left -= c.ack(c.read(500)...)
	}
}

func TestStreamGivesOutNothingBeforeItsSync(t *testing.T) {
	r := run(t)
	h := r.hook("yard", jobsURL)
	stream := Stream{Outbox: r.outbox, Name: "jobs", Group: "g"}
	if _, err := stream.CreateGroup(t.Context(), true); err != nil {
		t.Fatal(err)
	}
	r.fake.change(func() { r.fake.holdSync = true })
	r.enqueue(h, "a")
	request, got := consumer{name: "ann"}.request(1), make(chan int, 2)
	go func() {
		entries, _, _ := stream.Read(t.Context(), request)
		got <- len(entries)
	}()
	r.fake.await(func() bool { return r.fake.waiters == 1 })
	go func() {
		entries, _, _ := stream.Claim(t.Context(), request)
		got <- len(entries)
	}()
	r.fake.await(func() bool { return r.fake.waiters == 2 })
	equal(t, "answers before the sync", len(got), 0)
	r.fake.change(func() { r.fake.holdSync = false })
	equal(t, "entries read and claimed", <-got+<-got, 2)
}

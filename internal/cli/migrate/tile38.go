package migrate

import (
	"context"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"
)

// maxComparisons allows for a few writes that were on their way when the writers were paused.
const maxComparisons = 3

// Options are the choices in a migration from Tile38.
type Options struct {
	// Once cuts over at the first catch-up.
	Once bool
	// CompareAll compares every object, even where the log leaves no doubt.
	CompareAll bool
}

// Tile38 copies a running Tile38 into an empty latlng, and follows it until cutOver ends. It then
// finishes the copy and defines the fences.
func Tile38(cutOver context.Context, source, destination Server, options Options, observer Observer) (Result, error) {
	latlng, err := destination.dial()
	if err != nil {
		return Result{}, err
	}
	defer latlng.close()
	if err := requireEmpty(latlng); err != nil {
		return Result{}, err
	}
	f := &follower{source: source, replay: newReplayer(latlng, observer), observer: observer, read: newChecksums(), garbled: map[int64]int{}}
	if err := f.connect(); err != nil {
		return Result{}, &SourceError{err}
	}
	defer f.disconnect()
	var result Result
	if !options.Once {
		err = f.follow(cutOver)
	}
	if err == nil {
		result, err = finish(f, destination, options.CompareAll)
	}
	if err != nil {
		return Result{}, fmt.Errorf("%w. The copy is incomplete: empty latlng with FLUSHDB, and start again", err)
	}
	return result, nil
}

// A SourceError is a failure to begin reading the source. Nothing has been written.
type SourceError struct{ Err error }

func (e *SourceError) Error() string { return e.Err.Error() }
func (e *SourceError) Unwrap() error { return e.Err }

// requireEmpty refuses a latlng in which the copy would destroy something or raise events, or that takes no writes.
func requireEmpty(latlng *client) error {
	stats, err := latlng.do("SERVER")
	if err != nil {
		return err
	}
	var b batch
	b.add("SUBS")
	b.add("QUEUE")
	replies, err := inJSON(latlng, &b)
	if err != nil {
		return err
	}
	for _, reply := range replies {
		if !reply.Get("ok").Bool() {
			return errors.New(reply.Get("err").Str)
		}
	}
	var jobs int64
	for _, count := range gjson.GetMany(replies[1].Raw, "queue.pending", "queue.leased", "queue.dead_letter") {
		jobs += count.Int()
	}
	objects, fences, subs := stats.MapGet("num_objects").Int(), stats.MapGet("num_hooks").Int(), replies[0].Get("subs.#").Int()
	if objects+fences+subs+jobs > 0 {
		return fmt.Errorf("latlng at %s is not empty (objects: %d, fences: %d, subscriptions: %d, jobs: %d). Use a new one, or delete all that with FLUSHDB",
			latlng.addr, objects, fences, subs, jobs)
	}
	_, err = latlng.do("DEL", "migrate", "nothing")
	return err
}

// finish drains the log, reconciles the objects, and defines the fences.
func finish(f *follower, destination Server, compareAll bool) (Result, error) {
	var last round
	expiries := &expiryCopier{latlng: f.replay.latlng}
	for n := 0; !last.quiet && n < maxComparisons; n++ {
		err := f.persist(context.Background(), cutOverPatience, func() (err error) {
			last, err = runRound(f, destination, expiries, compareAll)
			return err
		})
		if err != nil {
			return Result{}, err
		}
	}
	stats, err := f.replay.latlng.do("SERVER")
	if err != nil {
		return Result{}, err
	}
	result := Result{Objects: int(stats.MapGet("num_objects").Int()), Collections: int(stats.MapGet("num_collections").Int()), Problems: last.problems}
	if !last.quiet {
		result.Problems = append(result.Problems, "the latest writes: Tile38's writers were not paused")
	}
	if last.plan.unnamed {
		result.Problems = append(result.Problems, `the collection "": one without a name cannot be listed, so its copy is unchecked and has no expiries`)
	}
	if last.plan.sampled > 0 {
		f.observer.Note(fmt.Sprintf("collections of plain points, compared by count and sample: %d", last.plan.sampled))
	}
	if last.unsent > 0 {
		f.observer.Note(fmt.Sprintf("webhooks that Tile38 has yet to send: %d. Leave it running until its SERVER shows pending_events 0", last.unsent))
	}
	err = defineFences(f.replay.latlng, last.fences, f.replay.areas, f.observer, &result)
	return result, err
}

// A round is one attempt to make latlng's objects the same as Tile38's.
type round struct {
	plan     plan
	problems []string
	fences   []fence
	unsent   int64 // webhooks in Tile38's queue
	quiet    bool  // nothing was written to Tile38 meanwhile
}

func runRound(f *follower, destination Server, expiries *expiryCopier, compareAll bool) (r round, err error) {
	ctx, tile38 := context.Background(), f.link.control
	if err := f.confirmDrained(ctx); err != nil {
		return r, err
	}
	f.observer.Note("drained Tile38's log, and comparing the two servers")
	before := f.replay.changes
	if r.plan, err = makePlan(tile38, f.replay, compareAll); err != nil {
		return r, err
	}
	objects := reconciliation{tile38: tile38, latlng: f.replay.latlng, expiring: f.replay.expiring, expiries: expiries, observer: f.observer}
	if err := objects.run(f.source, destination, r.plan); err != nil {
		return r, err
	}
	if r.fences, err = readFences(tile38); err != nil {
		return r, err
	}
	if err := f.confirmDrained(ctx); err != nil {
		return r, err
	}
	stats, err := tile38.do("SERVER")
	r.problems, r.unsent, r.quiet = objects.problems, stats.MapGet("pending_events").Int(), f.replay.changes == before
	return r, err
}

// confirmDrained drains the log, and checks that the size which it reached was of the log that it read.
func (f *follower) confirmDrained(ctx context.Context) error {
	if err := f.drain(ctx); err != nil {
		return err
	}
	same, err := f.read.match(f.link.control, max(0, f.read.size-1))
	if err == nil && !same {
		return errRewritten
	}
	return err
}

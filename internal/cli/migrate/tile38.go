package migrate

import (
	"context"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"
)

// maxComparisons allows for a few writes that were on their way when the writers were paused.
const maxComparisons = 3

// Tile38 copies a running Tile38 into an empty latlng, and follows it until cutOver ends. It then
// finishes the copy and defines the fences. With once, it does so as soon as it has caught up.
func Tile38(cutOver context.Context, source, destination Server, once bool, observer Observer) (Result, error) {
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
	if !once {
		err = f.follow(cutOver)
	}
	if err == nil {
		result, err = finish(f, destination)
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
func finish(f *follower, destination Server) (result Result, err error) {
	ctx, latlng := context.Background(), f.replay.latlng
	var fences []fence
	var unsent int64
	var quiet bool
	for round := 0; !quiet && round < maxComparisons; round++ {
		err := f.persist(ctx, cutOverPatience, func() error {
			if err := f.drain(ctx); err != nil {
				return err
			}
			f.observer.Note("drained Tile38's log, and comparing the two servers")
			before, tile38 := f.replay.changes, f.link.control
			r := reconciliation{tile38: tile38, latlng: latlng, expiring: f.replay.expiring, observer: f.observer}
			if err := r.run(f.source, destination); err != nil {
				return err
			}
			if err := f.confirmDrained(ctx); err != nil {
				return err
			}
			result.Problems, quiet = r.problems, f.replay.changes == before
			stats, err := tile38.do("SERVER")
			if err != nil {
				return err
			}
			unsent = stats.MapGet("pending_events").Int()
			fences, err = readFences(tile38)
			return err
		})
		if err != nil {
			return result, err
		}
	}
	if !quiet {
		result.Problems = append(result.Problems, "the latest writes: Tile38's writers were not paused")
	}
	stats, err := latlng.do("SERVER")
	if err != nil {
		return result, err
	}
	result.Objects, result.Collections = int(stats.MapGet("num_objects").Int()), int(stats.MapGet("num_collections").Int())
	if unsent > 0 {
		f.observer.Note(fmt.Sprintf("webhooks that Tile38 has yet to send: %d. Leave it running until its SERVER shows pending_events 0", unsent))
	}
	return result, defineFences(latlng, fences, f.replay.areas, f.observer, &result)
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

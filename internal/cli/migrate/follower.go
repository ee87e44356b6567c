package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

const (
	pollInterval  = 250 * time.Millisecond
	retryInterval = 250 * time.Millisecond
	// cutOverPatience bounds the wait for a lost Tile38 once writers are paused, or with --once.
	cutOverPatience = time.Minute
	// batchBytes of writes share one wait for latlng.
	batchBytes = 1 << 20
	// maxGarbled readings that fail at one offset mean that the fault is in the log, not in the stream.
	maxGarbled = 3
)

// A follower keeps latlng up with Tile38's log, through lost connections and rewrites.
type follower struct {
	source   Server
	replay   *replayer
	observer Observer

	id       string
	read     *checksums
	link     *link // nil while Tile38 is lost
	splitter *splitter
	lag      lag
	caughtUp bool // at some time since the copy began

	lostAt  time.Time     // zero while connected
	garbled map[int64]int // by offset
}

func (f *follower) connect() (err error) {
	f.link, err = openLink(f.source, &f.id, f.read)
	if err != nil {
		return err
	}
	inLog := func(offset int64, text []byte) (bool, error) { return logHas(f.link.control, offset, text) }
	f.splitter = newSplitter(f.read.size, inLog, func(raw []byte, words [][]byte) {
		f.read.add(raw)
		f.replay.add(words)
	})
	if !f.lostAt.IsZero() {
		f.observer.Note("Tile38 is back")
	}
	f.lostAt = time.Time{}
	return nil
}

func (f *follower) disconnect() {
	if f.link != nil {
		f.link.close()
		f.link = nil
	}
}

// follow applies the log as it grows, until ctx ends.
func (f *follower) follow(ctx context.Context) error {
	return f.persist(ctx, 0, func() error {
		for ctx.Err() == nil {
			if err := f.drain(ctx); err != nil {
				return err
			}
			if !f.caughtUp && ctx.Err() == nil {
				f.caughtUp = true
				f.observer.Note("caught up, and following. To cut over, pause Tile38's writers and press Ctrl-C")
			}
			if err := f.apply(ctx, func() bool { return false }); err != nil {
				return err
			}
		}
		return nil
	})
}

// drain applies all that the log has now, unless ctx ends first.
func (f *follower) drain(ctx context.Context) error {
	target, err := f.poll()
	reached := func() bool { return f.read.size >= target }
	for err == nil && !reached() && ctx.Err() == nil {
		if err = f.apply(ctx, reached); err == nil {
			_, err = f.poll()
		}
	}
	return err
}

// poll reports the lag, and returns the size of the log.
func (f *follower) poll() (int64, error) {
	size, err := f.link.logSize()
	if err != nil {
		return 0, err
	}
	if size < f.read.size {
		return 0, errRewritten
	}
	behind := f.lag.update(time.Now(), size, f.read.size)
	text := fmt.Sprintf("%s writes copied; ", humanize.Comma(f.replay.writes))
	if size == f.read.size {
		text += "no lag"
	} else {
		text += fmt.Sprintf("%d%% of the log; lag %s, %.1f s", 100*f.read.size/size, humanize.Bytes(uint64(size-f.read.size)), behind.Seconds())
	}
	f.observer.Progress(text)
	return size, nil
}

// apply passes the stream on to latlng for one pollInterval, or until done.
func (f *follower) apply(ctx context.Context, done func() bool) (err error) {
	defer func() { err = cmp.Or(f.replay.flush(), err) }()
	for timeout := time.After(pollInterval); !done(); {
		select {
		case <-ctx.Done():
			return nil
		case <-timeout:
			return nil
		case chunk, open := <-f.link.chunks:
			if !open {
				return f.link.err
			}
			err := f.splitter.feed(chunk)
			for err == nil && len(f.link.chunks) > 0 && len(f.replay.filling.data) < batchBytes && !done() {
				err = f.splitter.feed(<-f.link.chunks)
			}
			if err = cmp.Or(f.replay.send(), err); err != nil {
				return err
			}
		}
	}
	return nil
}

// persist runs a step, and after each failure that a new session may cure, runs it again in one. It
// gives up when Tile38 has been lost for longer than patience, if that is not 0.
func (f *follower) persist(ctx context.Context, patience time.Duration, step func() error) error {
	for began := time.Now(); ctx.Err() == nil; {
		var err error
		if f.link == nil {
			err = f.connect()
		}
		if err == nil {
			if err = step(); err == nil {
				return nil
			}
		}
		f.disconnect()
		switch {
		case errors.Is(err, errRewritten):
			f.observer.Note("Tile38 has rewritten its log, so the copy starts again")
			f.read, f.lag, f.caughtUp, f.lostAt, f.garbled = newChecksums(), nil, false, time.Time{}, map[int64]int{}
			if err := f.replay.restart(); err != nil {
				return err
			}
		case f.isLoss(err):
			if f.lostAt.IsZero() {
				f.lostAt = time.Now()
				f.observer.Note(fmt.Sprintf("lost Tile38, and reconnecting: %v", err))
			} else if patience > 0 && min(time.Since(f.lostAt), time.Since(began)) > patience {
				return err
			}
			f.observer.Progress(fmt.Sprintf("waiting for Tile38: %v", err))
			time.Sleep(retryInterval)
		case err == errMalformed: //nolint:errorlint // a wrapped one is about a reply
			if f.garbled[f.read.size]++; f.garbled[f.read.size] == maxGarbled {
				return fmt.Errorf("byte %d of Tile38's log does not begin a command: send it AOFSHRINK", f.read.size)
			}
		default:
			return err
		}
	}
	return nil
}

// isLoss reports whether an error is of Tile38 being away or still loading.
func (f *follower) isLoss(err error) bool {
	if refusal, ok := errors.AsType[Refusal](err); ok {
		return strings.Contains(string(refusal), "LOADING Tile38")
	}
	lost, ok := errors.AsType[*ConnectionError](err)
	return ok && lost.Addr == f.source.Addr
}

// lag holds the sizes that the log was seen to have and that the copy has yet to reach, oldest first.
type lag []sighting

type sighting struct {
	at   time.Time
	size int64
}

// update returns for how long the oldest write that is not copied has been known of.
func (l *lag) update(now time.Time, size, copied int64) time.Duration {
	*l = append(*l, sighting{now, size})
	for len(*l) > 0 && (*l)[0].size <= copied {
		*l = (*l)[1:]
	}
	if len(*l) == 0 {
		return 0
	}
	return now.Sub((*l)[0].at)
}

// Package logtest is the suite that every implementation of [aof.Log] passes.
package logtest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"latlng/aof"
)

// A Store opens one log, again and again. The first time, the log is empty.
type Store func() aof.Log

// Run checks what every log promises. Each test gets a new store.
func Run(t *testing.T, newStore func(*testing.T) Store) {
	run(t, newStore, map[string]func(*testing.T, Store){
		"sequences rise":         sequencesRise,
		"close ends the service": closeEndsService,
	})
}

// RunDurable checks what a log with a history promises besides.
func RunDurable(t *testing.T, newStore func(*testing.T) Store) {
	run(t, newStore, map[string]func(*testing.T, Store){
		"batches outlive a restart":         batchesOutliveRestart,
		"a history is fixed":                historyIsFixed,
		"a history outlives a compaction":   historyOutlivesCompaction,
		"a snapshot replaces the history":   snapshotReplacesHistory,
		"an aborted compaction loses none":  abortLosesNothing,
		"compactions run beside the writes": compactionsBesideWrites,
	})
}

func run(t *testing.T, newStore func(*testing.T) Store, tests map[string]func(*testing.T, Store)) {
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			open := newStore(t)
			test(t, func() aof.Log {
				l := open()
				t.Cleanup(func() { Must(t, l.Close()) })
				return l
			})
		})
	}
}

// Must ends the test on an error.
func Must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// Append reserves and appends an ordinary batch, without waiting.
func Append(l aof.Log, batch string) (uint64, error) {
	if err := l.Reserve(len(batch), false); err != nil {
		return 0, err
	}
	return l.Append([]byte(batch)), nil
}

// Write appends batches, and waits for each in turn.
func Write(l aof.Log, batches ...string) error {
	for _, batch := range batches {
		seq, err := Append(l, batch)
		if err != nil {
			return err
		}
		if err := l.Wait(seq); err != nil {
			return err
		}
	}
	return nil
}

// Batches returns all that a log holds.
func Batches(tb testing.TB, l aof.Log) []string {
	tb.Helper()
	h, err := l.History()
	Must(tb, err)
	defer h.Close()
	return batchesOf(tb, h)
}

func batchesOf(tb testing.TB, h aof.History) (batches []string) {
	tb.Helper()
	Must(tb, h.Each(func(b []byte) error {
		batches = append(batches, string(b))
		return nil
	}))
	return batches
}

// Rewrite compacts a log into a snapshot of the very same batches. It calls
// sealed, if set, once the log is cut.
func Rewrite(l aof.Log, sealed func() error) error {
	c, err := l.Compact()
	if err != nil {
		return err
	}
	defer c.Abort()
	h := c.Seal()
	if sealed != nil {
		if err := sealed(); err != nil {
			return err
		}
	}
	if err := h.Each(c.Write); err != nil {
		return err
	}
	return c.Commit()
}

// Expect compares batches.
func Expect(tb testing.TB, got []string, want ...string) {
	tb.Helper()
	if !slices.Equal(got, want) {
		tb.Fatalf("got %d batches %.40q, want %d: %.40q", len(got), got, len(want), want)
	}
}

func sequencesRise(t *testing.T, open Store) {
	l := open()
	Must(t, l.Wait(l.Last()))
	seqs := make([][]uint64, 8)
	var wg sync.WaitGroup
	for i := range seqs {
		wg.Go(func() {
			for n := range 30 {
				wait := []func(uint64) error{l.Wait, l.WaitSynced}[n%2]
				seq, err := Append(l, "batch")
				if err = errors.Join(err, wait(seq)); err != nil {
					t.Error(err)
				}
				seqs[i] = append(seqs[i], seq)
			}
		})
	}
	wg.Wait()
	for _, own := range seqs {
		if !slices.IsSorted(own) {
			t.Errorf("one writer got %v", own)
		}
	}
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(seqs...))))
	if len(all) != 8*30 || all[0] == 0 || l.Last() != all[len(all)-1] {
		t.Errorf("Last is %d, after %v", l.Last(), all)
	}
}

func closeEndsService(t *testing.T, open Store) {
	l := open()
	before, err := Append(l, "before")
	Must(t, err)
	Must(t, l.Reserve(len("after"), false))
	Must(t, l.Close())
	Must(t, l.WaitSynced(before))
	if err := l.Wait(l.Append([]byte("after"))); !errors.Is(err, aof.ErrClosed) {
		t.Errorf("Wait for a batch after Close: %v", err)
	}
	if err := l.Reserve(1, true); !errors.Is(err, aof.ErrClosed) {
		t.Errorf("Reserve after Close: %v", err)
	}
	select {
	case <-l.Failed():
		t.Errorf("Close failed the log: %v", l.Err())
	default:
	}
}

func batchesOutliveRestart(t *testing.T, open Store) {
	want := []string{"a", "", strings.Repeat("\x00", 100), strings.Repeat("large", 700_000), "unawaited"}
	l := open()
	Expect(t, Batches(t, l))
	Must(t, Write(l, want[:4]...))
	last, err := Append(l, want[4])
	Must(t, err)
	Must(t, l.Close())

	l = open()
	Expect(t, Batches(t, l), want...)
	if next, err := Append(l, "next"); err != nil || next <= last {
		t.Errorf("sequence %d follows %d: %v", next, last, err)
	}
}

func historyIsFixed(t *testing.T, open Store) {
	l := open()
	seq, err := Append(l, "in")
	Must(t, err)
	h, err := l.History()
	Must(t, err)
	defer h.Close()
	Must(t, Write(l, "out"))
	if h.Seq() != seq {
		t.Errorf("Seq is %d, want %d", h.Seq(), seq)
	}
	Expect(t, batchesOf(t, h), "in")
	stop := errors.New("stop")
	if err := h.Each(func([]byte) error { return stop }); !errors.Is(err, stop) {
		t.Errorf("Each returned %v", err)
	}
	Expect(t, batchesOf(t, h), "in")
}

func historyOutlivesCompaction(t *testing.T, open Store) {
	l := open()
	Must(t, Write(l, "a"))
	Must(t, Rewrite(l, nil))
	Must(t, Write(l, "b"))
	h, err := l.History()
	Must(t, err)
	defer h.Close()
	for range 2 {
		Must(t, Write(l, "later"))
		Must(t, Rewrite(l, nil))
	}
	Expect(t, batchesOf(t, h), "a", "b")
}

func snapshotReplacesHistory(t *testing.T, open Store) {
	l := open()
	old := strings.Repeat("old", 1000)
	Must(t, Write(l, old))
	c, err := l.Compact()
	Must(t, err)
	if _, err := l.Compact(); err == nil {
		t.Fatal("two compactions ran at once")
	}
	_, err = Append(l, "before the cut")
	Must(t, err)
	h := c.Seal()
	Must(t, Write(l, "after the cut"))
	Expect(t, batchesOf(t, h), old, "before the cut")
	Must(t, c.Write([]byte("state")))
	Expect(t, Batches(t, l), old, "before the cut", "after the cut")
	Must(t, c.Commit())
	c.Abort()
	if snapshot, log := l.Size(); snapshot == 0 || log == 0 || snapshot+log > int64(len(old)) {
		t.Errorf("Size is %d and %d", snapshot, log)
	}
	Expect(t, Batches(t, l), "state", "after the cut")

	last := l.Last()
	Must(t, l.Close())
	l = open()
	Expect(t, Batches(t, l), "state", "after the cut")
	if l.Last() < last {
		t.Errorf("Last fell from %d to %d", last, l.Last())
	}
}

func abortLosesNothing(t *testing.T, open Store) {
	l := open()
	for _, seal := range []bool{false, true, true} {
		Must(t, Write(l, "kept"))
		c, err := l.Compact()
		Must(t, err)
		if seal {
			c.Seal()
			Must(t, c.Write([]byte("discarded")))
		}
		c.Abort()
		if c.Commit() == nil {
			t.Fatal("Commit succeeded after Abort")
		}
	}
	Must(t, l.Close())
	l = open()
	Expect(t, Batches(t, l), "kept", "kept", "kept")
	Must(t, Rewrite(l, nil))
	Expect(t, Batches(t, l), "kept", "kept", "kept")
}

func compactionsBesideWrites(t *testing.T, open Store) {
	l := open()
	stop := make(chan struct{})
	written := make([][]string, 4)
	var wg sync.WaitGroup
	for i := range written {
		wg.Go(func() {
			for n := range 2000 {
				batch := fmt.Sprint(i, " ", n)
				if err := Write(l, batch); err != nil {
					t.Error(err)
				}
				written[i] = append(written[i], batch)
				select {
				case <-stop:
					return
				default:
				}
			}
		})
	}
	var err error
	for range 8 {
		err = errors.Join(err, Rewrite(l, nil))
	}
	close(stop)
	wg.Wait()
	Must(t, errors.Join(err, l.Close()))

	got := Batches(t, open())
	slices.SortStableFunc(got, func(a, b string) int { return strings.Compare(a[:1], b[:1]) })
	Expect(t, got, slices.Concat(written...)...)
}

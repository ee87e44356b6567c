package engine

import (
	"errors"
	"flag"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"latlng/aof"
	"latlng/internal/storage/vfs/crashfs"
)

var (
	crashes   = flag.Int("crashes", 1500, "how many power cuts TestPowerLoss checks, at least")
	firstSeed = flag.Uint64("first-seed", 0, "the seed of TestPowerLoss's first workload, to repeat a failure or to run in parts")
)

// stride is 1, to strike every I/O operation. With -short, as under the race detector, it is every tenth.
func stride() int {
	if testing.Short() {
		return 10
	}
	return 1
}

// sweep runs one seeded workload once for each step of its I/O operations and each kind of fault there.
// It returns what they went through, and the first broken promise.
func sweep(t *testing.T, seed uint64, s sabotage, step int) (total tally, err error) {
	total = tally{}
	for at, struck := 1, true; struck && err == nil; at += step {
		struck = false
		for _, fail := range []bool{false, true} {
			synctest.Test(t, func(*testing.T) {
				life := newLifetime(seed, fault{at, fail}, s)
				if broken := life.run(); broken != nil && err == nil {
					err = fmt.Errorf("seed %d, %+v: %w", seed, fault{at, fail}, broken)
				}
				life.mu.Lock() // a receiver may still be counting its last request
				total.add(life.tally)
				life.mu.Unlock()
				struck = struck || life.ops >= at
				time.Sleep(2 * time.Second) // for BuntDB's housekeeper to see that it was closed
			})
		}
	}
	return total, err
}

func TestPowerLoss(t *testing.T) {
	// The live heap is tiny, so by default the collector would run at nearly every start.
	defer debug.SetGCPercent(debug.SetGCPercent(800))
	var mu sync.Mutex
	total, workloads := tally{}, uint64(0)
	wanted := *crashes / stride()
	lacks := func(o occasion) bool { return total[o] < wanted/100 }
	next := func(done tally) (seed uint64, more bool) {
		mu.Lock()
		defer mu.Unlock()
		total.add(done)
		if t.Failed() || total[powerCut] >= wanted && (workloads >= 20 || !slices.ContainsFunc(occasions, lacks)) {
			return 0, false
		}
		workloads++
		return *firstSeed + workloads - 1, true
	}
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), 1+*crashes/10_000) {
		workers.Go(func() {
			t.Run("worker", func(t *testing.T) {
				for seed, more := next(nil); more; {
					done, err := sweep(t, seed, sabotage{}, stride())
					if err != nil {
						t.Fatal(err)
					}
					seed, more = next(done)
				}
			})
		})
	}
	workers.Wait()
	t.Logf("%d workloads from seed %d went through:", workloads, *firstSeed)
	for _, o := range occasions {
		if t.Logf("%8d %s", total[o], o); lacks(o) {
			t.Errorf("there were too few %s", o)
		}
	}
}

// ungated answers at once, as if one of the waits had been left out.
type ungated struct {
	aof.Log
	replies, webhooks bool
}

func (l ungated) Wait(seq uint64) error {
	if l.replies {
		return nil
	}
	return l.Log.Wait(seq)
}

func (l ungated) WaitSynced(seq uint64) error {
	if l.webhooks {
		return nil
	}
	return l.Log.WaitSynced(seq)
}

// TestPowerLossSuiteNotices shows that the suite can fail: it takes out each sync and each gate in turn.
func TestPowerLossSuiteNotices(t *testing.T) {
	without := func(match func(path string) bool) sabotage {
		return sabotage{disk: func(disk *crashfs.FS) { disk.IgnoreSyncs(match) }}
	}
	for name, c := range map[string]struct {
		sabotage
		want []error
	}{
		"the log's sync":       {without(func(p string) bool { return strings.Contains(p, ".aof") }), []error{errLostWrite, errNoStart, errPhantom}},
		"the snapshot's sync":  {without(func(p string) bool { return strings.Contains(p, ".snapshot") }), []error{errNoStart}},
		"the directory's sync": {without(func(p string) bool { return p == "data" }), []error{errLostWrite, errNoStart, errPhantom}},
		"the gate on replies":  {sabotage{log: func(l aof.Log) aof.Log { return ungated{Log: l, replies: true} }}, []error{errLostWrite}},
		"the gate on webhooks": {sabotage{log: func(l aof.Log) aof.Log { return ungated{Log: l, webhooks: true} }}, []error{errPhantom}},
	} {
		t.Run("without "+name, func(t *testing.T) {
			var err error
			for seed := uint64(0); seed < 10 && err == nil; seed++ {
				_, err = sweep(t, seed, c.sabotage, 1)
			}
			for _, want := range c.want {
				if errors.Is(err, want) {
					return
				}
			}
			t.Errorf("the suite reported %v, want one of %v", err, c.want)
		})
	}
}

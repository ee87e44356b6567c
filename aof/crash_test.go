package aof_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"latlng/aof"
	"latlng/internal/storage/logtest"
	"latlng/internal/storage/vfs/crashfs"
)

// A ledger is what a client knows. Its snapshots keep every batch, so the log must
// always hold a prefix of appended that is at least as long as what was promised.
type ledger struct {
	appended []string
	synced   int // promised against a power cut
	acked    int // promised against the death of the process
}

// work runs a seeded mix of groups, syncs and compactions until something fails.
func (d *ledger) work(l aof.Log, rng *rand.Rand) error {
	add := func() error {
		for range 1 + rng.IntN(3) {
			batch := fmt.Sprint(rng.Uint32(), strings.Repeat("x", rng.IntN(90)))
			if _, err := logtest.Append(l, batch); err != nil {
				return err
			}
			d.appended = append(d.appended, batch)
		}
		return nil
	}
	for range 10 {
		err := add()
		if err != nil {
			return err
		}
		switch rng.IntN(6) {
		case 0:
			err = logtest.Rewrite(l, add)
		case 1, 2:
			if err = l.WaitSynced(l.Last()); err == nil {
				d.synced, d.acked = len(d.appended), len(d.appended)
			}
		default:
			if err = l.Wait(l.Last()); err == nil {
				d.acked = len(d.appended)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// check compares a recovered log with the promises. All that it holds is durable
// from then on, since it may have been served.
func (d *ledger) check(l aof.Log) (violation, err error) {
	h, err := l.History()
	if err != nil {
		return nil, err
	}
	defer h.Close()
	var got []string
	if err := h.Each(func(b []byte) error { got = append(got, string(b)); return nil }); err != nil {
		return nil, err
	}
	if len(got) < d.acked || len(got) > len(d.appended) || !slices.Equal(got, d.appended[:len(got)]) || l.Last() != uint64(len(got)) {
		return fmt.Errorf("recovered %.12q up to %d; promised %d of %.12q", got, l.Last(), d.acked, d.appended), nil
	}
	d.appended, d.synced, d.acked = got, len(got), len(got)
	return nil, nil
}

// A trial is three lives of a process on one disk. The first meets a fault at a
// given operation, the second at a random early one, often in its recovery.
type trial struct {
	seed   uint64
	policy aof.SyncPolicy
	fault  func(*crashfs.FS, int)
	at     int
	ignore func(path string) bool
}

// run reports whether the first fault was reached, and any broken promise.
func (tr trial) run() (reached bool, violation error) {
	var d ledger
	fs, rng := crashfs.New(tr.seed<<16+uint64(tr.at)), rand.New(rand.NewPCG(tr.seed, uint64(tr.at)))
	for life, at := range []int{tr.at, 1 + rng.IntN(40), 0} {
		fs.IgnoreSyncs(tr.ignore)
		tr.fault(fs, at)
		l, err := aof.Open(small(fs, tr.policy))
		if err == nil {
			if violation, err = d.check(l); err == nil && violation == nil {
				err = d.work(l, rand.New(rand.NewPCG(tr.seed, uint64(life))))
			}
			if err == nil && tr.seed%2 == 0 && l.Close() == nil {
				d.synced, d.acked = len(d.appended), len(d.appended)
			}
			defer l.Close()
		}
		hit := at > 0 && fs.Ops() >= at
		reached = reached || life == 0 && hit
		if err != nil && (!hit || strings.Contains(err.Error(), "corrupt")) {
			violation = err
		}
		if violation != nil {
			return reached, fmt.Errorf("life %d: %w", life, violation)
		}
		if tr.policy == aof.SyncAlways {
			d.synced = d.acked
		}
		if rng.IntN(3) == 0 {
			fs = fs.Kill()
		} else {
			fs, d.acked = fs.Crash(), d.synced
		}
	}
	return reached, nil
}

// sweep moves the fault through every operation.
func (tr trial) sweep() error {
	for tr.at = 1; ; tr.at++ {
		reached, violation := tr.run()
		if violation != nil {
			return fmt.Errorf("seed %d, operation %d: %w", tr.seed, tr.at, violation)
		}
		if !reached {
			return nil
		}
	}
}

func TestFaultAtEveryOperation(t *testing.T) {
	for policyName, policy := range policies {
		for faultName, fault := range map[string]func(*crashfs.FS, int){"stop": (*crashfs.FS).StopAt, "fail": (*crashfs.FS).FailAt} {
			t.Run(policyName+"/"+faultName, func(t *testing.T) {
				for seed := range uint64(6) {
					must(t, trial{seed: seed, policy: policy, fault: fault}.sweep())
				}
			})
		}
	}
}

func TestMissingSyncIsCaught(t *testing.T) {
	for _, suffix := range []string{".aof", ".aof.tmp", ".snapshot.tmp", dir} {
		t.Run(suffix, func(t *testing.T) {
			ignore := func(path string) bool { return strings.HasSuffix(path, suffix) }
			for seed := range uint64(6) {
				if (trial{seed: seed, fault: (*crashfs.FS).StopAt, ignore: ignore}).sweep() != nil {
					return
				}
			}
			t.Error("no promise was broken without these syncs")
		})
	}
}

// What a recovery serves may have been in the cache alone: never synced, or
// dropped by a sync that failed.
func TestRecoveryMakesWhatItFindsDurable(t *testing.T) {
	batch := strings.Repeat("x", 100)
	for seed := range uint64(40) {
		fs := crashfs.New(seed)
		opts := small(fs, aof.SyncEverySecond)
		opts.ReserveStep = 1024 // so that the filler stays out of the count
		l := open(t, opts)
		must(t, logtest.Write(l, batch))
		if seed%2 == 0 {
			fs.FailAt(fs.Ops() + 1)
			if l.WaitSynced(1) == nil {
				t.Fatal("the sync did not fail")
			}
		}
		fs = fs.Kill()
		logtest.Expect(t, logtest.Batches(t, open(t, small(fs, aof.SyncAlways))), batch)
		logtest.Expect(t, logtest.Batches(t, open(t, small(fs.Crash(), aof.SyncAlways))), batch)
	}
}

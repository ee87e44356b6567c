package engine

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"latlng/internal/storage/record"
	"latlng/internal/storage/vfs/crashfs"
)

// frozenObjects lists the objects of a snapshot, and calls between after each of its batches.
func (f *fixture) frozenObjects(between func()) (objects []string) {
	f.t.Helper()
	f.mu.Lock()
	history, err := f.log.History()
	snap := f.freeze(history)
	f.mu.Unlock()
	f.check(err)
	defer history.Close()
	defer snap.release()
	f.check(snap.write(f.t.Context(), func(batch []byte) error {
		defer between()
		return new(record.Decoder).Each(batch, func(r record.Record) error {
			if o, ok := r.(*record.SetObject); ok {
				objects = append(objects, fmt.Sprint(*o))
			}
			return nil
		})
	}))
	slices.Sort(objects)
	return objects
}

func TestASnapshotShowsItsOwnMoment(t *testing.T) {
	f, random := newFixture(t, crashfs.New(1)), rand.New(rand.NewPCG(1, 1))
	churn := func(n int) func(*Tx) error {
		return func(tx *Tx) (err error) {
			for ; n > 0 && err == nil; n-- {
				key, id := fmt.Sprint("fleet", random.IntN(3)), fmt.Sprint("van", random.IntN(4000))
				switch s := point(key, id, random.Float64(), random.Float64(), "speed", fmt.Sprint(n)); random.IntN(4) {
				case 0:
					_ = tx.Delete(s.Key, s.ID) // it may be absent
				case 1:
					err = tx.Set(s.within(time.Hour))
				default:
					err = tx.Set(s)
				}
			}
			return err
		}
	}
	var writers sync.WaitGroup
	for name, write := range map[string]func(*Tx) error{
		"moves and deletes": nil,
		"a flush":           func(tx *Tx) error { return tx.Flush() },
		"a rename":          func(tx *Tx) error { _, err := tx.Rename([]byte("fleet1"), []byte("fleet2"), 0); return err },
	} {
		f.write(churn(20_000))
		want, batches := f.frozenObjects(func() {}), 0
		got := f.frozenObjects(func() {
			writers.Wait()
			if f.write(churn(1000)); batches == 0 && write != nil {
				f.write(write)
			}
			batches++
			// This one overlaps the dump's next steps, for the race detector.
			writers.Go(func() {
				if err := f.try(churn(1000)); err != nil {
					t.Error(err)
				}
			})
		})
		if writers.Wait(); batches < 3 || !slices.Equal(got, want) {
			t.Errorf("beside %s, %d batches had %d objects, which are not the %d of their moment", name, batches, len(got), len(want))
		}
	}
}

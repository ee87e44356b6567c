package webhook

import (
	"path/filepath"
	"strconv"
	"testing"

	"latlng/aof"
	"latlng/internal/record"
)

// fixedLog has a history, so that the queue runs as it does with a real log, but adds nothing to it.
type fixedLog struct {
	aof.Log
	history fakeHistory
}

func (l fixedLog) History() (aof.History, error) { return l.history, nil }

// BenchmarkQueue is the worker's cost for a job, from Submit to its ack, in bursts of 40,000.
func BenchmarkQueue(b *testing.B) {
	for name, kept := range map[string]int{"successes kept": DefaultConfig().KeepSuccesses, "none kept": 0} {
		b.Run(name, func(b *testing.B) {
			r := newRig(b, func(c *Config) {
				c.Log, c.Path, c.KeepSuccesses = fixedLog{Log: aof.NewMemory()}, filepath.Join(b.TempDir(), "queue"), kept
			})
			h := r.hook("a", testURL)
			b.ReportAllocs()
			b.ResetTimer()
			for left := b.N; left > 0; left -= 40_000 {
				r.flood(h, min(left, 40_000))
				for r.finishAll(h, accepted) > 0 {
					r.now += 1e6
				}
			}
		})
	}
}

func BenchmarkFold(b *testing.B) {
	w := writer{clock: func() int64 { return 1 }}
	h := record.Hook{ID: 1}
	history := fakeHistory{batches: [][]byte{encode(&record.SetHook{Hook: h})}}
	for i := range 100_000 {
		job := w.newJob(&h, "truck")
		history.batches = append(history.batches, encode(job))
		if i%2 == 0 {
			history.batches = append(history.batches, encode(&record.WebhookAck{Job: job.Job}))
		}
	}
	b.ReportAllocs()
	for b.Loop() {
		if err := Fold(history, func(record.Record) error { return nil }); err != nil {
			b.Fatal(err)
		}
	}
}

// BenchmarkRebuild is the cost of a start for each job in the log.
func BenchmarkRebuild(b *testing.B) {
	w := writer{clock: func() int64 { return 1 }}
	h := record.Hook{ID: 1, Delivery: record.Delivery{URLs: []string{testURL}}}
	history := fakeHistory{batches: [][]byte{encode(&record.SetHook{Hook: h})}}
	for i := range b.N {
		job := w.newJob(&h, strconv.Itoa(i%100_000))
		job.Body = make([]byte, 250)
		history.batches = append(history.batches, encode(job))
	}
	c := DefaultConfig()
	c.Log, c.Path = fixedLog{aof.NewMemory(), history}, filepath.Join(b.TempDir(), "queue")
	b.ResetTimer()
	_, worker, err := prepare(c)
	if err != nil {
		b.Fatal(err)
	}
	worker.load()
	if err := worker.store.close(); err != nil {
		b.Fatal(err)
	}
}

package webhook

import (
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"latlng/aof"
	"latlng/internal/storage/record"
)

// fixedLog has a history, so that the queue runs as it does with a real log, but adds nothing to it.
type fixedLog struct {
	aof.Log
	history fakeHistory
}

func (l fixedLog) History() (aof.History, error) { return l.history, nil }

// deliverer returns a function that takes n jobs from Submit to their acks, with no network.
func deliverer(b *testing.B, keepSuccesses int) func(n int) {
	r := newRig(b, func(c *Config) {
		c.Log, c.Path, c.KeepSuccesses = fixedLog{Log: aof.NewMemory()}, filepath.Join(b.TempDir(), "queue"), keepSuccesses
	})
	h := r.hook("a", testURL)
	return func(n int) {
		r.flood(h, n)
		for r.finishAll(h, accepted) > 0 {
			r.now += 1e6
		}
	}
}

// BenchmarkQueue is the worker's cost for a job, in bursts of 40,000.
func BenchmarkQueue(b *testing.B) {
	deliver := deliverer(b, DefaultConfig().KeepSuccesses)
	b.ReportAllocs()
	b.ResetTimer()
	for left := b.N; left > 0; left -= 40_000 {
		deliver(min(left, 40_000))
	}
}

// BenchmarkKeepingSuccesses reports the worker's throughput with the ledger of successes, as a part
// of that without. The two take turns, so that a busy machine slows both alike. Real deliveries also
// pay for HTTP, and so lose less.
func BenchmarkKeepingSuccesses(b *testing.B) {
	keep := DefaultConfig().KeepSuccesses
	with, without := deliverer(b, keep), deliverer(b, 0)
	with(keep)
	without(keep)
	timed := func(deliver func(int)) float64 {
		began := time.Now()
		deliver(100)
		return time.Since(began).Seconds()
	}
	var withTime, withoutTime float64
	for b.Loop() {
		withTime += timed(with)
		withoutTime += timed(without)
	}
	b.ReportMetric(withoutTime/withTime, "throughput-ratio")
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
	history := fakeHistory{batches: [][]byte{encode(&record.SetHook{Hook: h}, &record.WebhookPause{Hook: h.ID, Paused: true})}}
	for i := range b.N {
		job := w.newJob(&h, strconv.Itoa(i%100_000))
		job.Body = make([]byte, 250)
		history.batches = append(history.batches, encode(job))
	}
	c := DefaultConfig()
	c.Log, c.Path = fixedLog{aof.NewMemory(), history}, filepath.Join(b.TempDir(), "queue")
	b.ResetTimer()
	o, err := Open(c)
	if err != nil {
		b.Fatal(err)
	}
	defer o.Close(b.Context())
	if counts, err := o.Counts(b.Context(), Selector{}); err != nil || counts.Pending != b.N {
		b.Fatal(counts, err)
	}
}

package command

import (
	"fmt"
	"testing"
	"time"

	"latlng/resp"
	"latlng/webhook"
)

func BenchmarkPageOfDeadLetters(b *testing.B) {
	now := time.Now()
	jobs := make([]webhook.Job, MaxPage)
	for i := range jobs {
		jobs[i] = webhook.Job{
			ID: fmt.Sprint("job_0123456789abcdef", i), EventID: fmt.Sprint("evt_0123456789abcdef", i), Hook: "yard",
			Endpoint: "https://example.com/geo", Key: "fleet", ObjectID: fmt.Sprint("truck", i), Status: webhook.StatusExhausted,
			Enqueued: now, Failures: 1, Attempts: []webhook.Attempt{{Time: now, StatusCode: 503, Error: "HTTP 503", Reply: "try later"}},
		}
	}
	describe := func() (page []Job) {
		for _, job := range jobs {
			page = append(page, describeJob(job))
		}
		return page
	}
	run := func(name string, render func() error) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if err := render(); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(jobs)), "ns/job")
		})
	}
	for name, format := range map[string]resp.Format{"RESP": {}, "JSON": {JSON: true}} {
		w := resp.NewWriter(format, 1<<30)
		run(name, func() error {
			w.Reset()
			w.Begin()
			defer w.End()
			return (&call{session: &Session{}, reply: w}).writeDocument("jobs", describe())
		})
	}
	run("HTTP", func() error {
		_, err := MarshalDocument(describe())
		return err
	})
}

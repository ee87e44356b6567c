package demo

import (
	"cmp"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/tidwall/gjson"

	"latlng/internal/cli/inspector"
	"latlng/internal/cli/terminal"
)

// The receiver's paths, and the names of the hooks that post to them.
const (
	dispatchHook = "dispatch"
	billingHook  = "billing"
)

const (
	billingOutage = 20 * time.Second // of every minute
	// Dispatch refuses one event in refuseEvery until it is out of retries, so that there are dead letters to look at.
	refuseEvery     = 25
	dispatchRetries = 2
)

// A receiver plays two unreliable services, and prints what reaches them.
type receiver struct {
	out   io.Writer
	stop  func() // ends the demo, once nobody reads out
	began time.Time

	jobs       map[string]*job // by id, from the first attempt until the one that succeeds
	dispatched int             // events that dispatch has seen
}

type job struct {
	failures int
	refused  bool // it is to become a dead letter, and be accepted when it is redriven
}

func (r *receiver) job(event gjson.Result) *job {
	id := event.Get("job_id").Str
	if r.jobs[id] == nil {
		r.jobs[id] = &job{}
	}
	return r.jobs[id]
}

func (r *receiver) answer(d inspector.Delivery) int {
	if d.Path == "/"+billingHook && d.Time.Sub(r.began)%time.Minute < billingOutage {
		return http.StatusServiceUnavailable
	}
	event := gjson.Parse(d.Body)
	if d.Path != "/"+dispatchHook || d.Batched() || event.Get("test").Bool() {
		return http.StatusOK
	}
	j := r.job(event)
	if j.failures == 0 {
		j.refused = r.dispatched%refuseEvery == 0
		r.dispatched++
	}
	switch {
	case j.refused && j.failures <= dispatchRetries:
		return http.StatusUnprocessableEntity
	case j.failures == 0 && rand.IntN(6) == 0:
		return http.StatusInternalServerError
	}
	return http.StatusOK
}

func (r *receiver) report(d inspector.Delivery) {
	events := d.Events()
	for i, text := range events {
		event := gjson.Parse(text)
		line := fmt.Sprintf("%s  %-8s  %-8s  %-5s  %-10s  %d  %s", d.Time.Format(time.TimeOnly), event.Get("hook").Str, event.Get("id").Str,
			event.Get("detect").Str, cmp.Or(event.Get("zone.id").Str, event.Get("meta.zone").Str), d.Status, r.settle(d.Status, event))
		if len(events) > 1 {
			line += fmt.Sprintf(" (%d of a batch of %d)", i+1, len(events))
		}
		if _, err := fmt.Fprintln(r.out, terminal.Text(line)); err != nil {
			r.stop()
		}
	}
}

// settle says what the answer means for the job.
func (r *receiver) settle(status int, event gjson.Result) string {
	if event.Get("test").Bool() {
		return "a test event"
	}
	j := r.job(event)
	if status == http.StatusOK {
		delete(r.jobs, event.Get("job_id").Str)
	} else {
		j.failures++
	}
	switch {
	case status == http.StatusOK && j.failures == 0:
		return "delivered"
	case status == http.StatusOK:
		return fmt.Sprintf("delivered at attempt %d", j.failures+1)
	case status == http.StatusServiceUnavailable:
		return "down; latlng holds its events"
	case j.refused && j.failures > dispatchRetries:
		return "failed; now a dead letter, until it is redriven"
	}
	return "failed; latlng will retry"
}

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

// billingRetries are too few to outlast an outage, so that there are dead letters to look at.
const (
	billingRetries = 2
	billingOutage  = 20 * time.Second // of every minute
)

// A receiver plays two unreliable services, and prints what reaches them.
type receiver struct {
	out      io.Writer
	stop     func() // ends the demo, once nobody reads out
	began    time.Time
	failures map[string]int // by job, until it is delivered or dead
}

func (r *receiver) answer(d inspector.Delivery) int {
	switch {
	case d.Path == "/"+billingHook && d.Time.Sub(r.began)%time.Minute < billingOutage:
		return http.StatusServiceUnavailable
	case d.Path == "/"+dispatchHook && rand.IntN(6) == 0:
		return http.StatusInternalServerError
	}
	return http.StatusOK
}

func (r *receiver) report(d inspector.Delivery) {
	event := gjson.Parse(d.Body)
	line := fmt.Sprintf("%s  %-8s  %-8s  %-5s  %-10s  %d  %s", d.Time.Format(time.TimeOnly), event.Get("hook").Str, event.Get("id").Str,
		event.Get("detect").Str, cmp.Or(event.Get("zone.id").Str, event.Get("meta.zone").Str), d.Status, r.settle(d, event))
	if _, err := fmt.Fprintln(r.out, terminal.Text(line)); err != nil {
		r.stop()
	}
}

// settle says what the answer means for the job.
func (r *receiver) settle(d inspector.Delivery, event gjson.Result) string {
	job := event.Get("job_id").Str
	failed := r.failures[job]
	delete(r.failures, job)
	switch {
	case event.Get("test").Bool():
		return "a test event"
	case d.Status == http.StatusOK && failed == 0:
		return "delivered"
	case d.Status == http.StatusOK:
		return fmt.Sprintf("delivered at attempt %d", failed+1)
	case event.Get("hook").Str == billingHook && failed == billingRetries:
		return "failed; now a dead letter, until it is redriven"
	}
	r.failures[job] = failed + 1
	return "failed; latlng will retry"
}

package tests

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"latlng/tests/harness"
)

// quickRetries turns a job that has no hold into a dead letter within milliseconds.
var quickRetries = []string{"--webhook-retry-count", "2", "--webhook-retry-initial-backoff-ms", "2", "--webhook-retry-max-backoff-ms", "10"}

// A service is a receiver that can be taken down, and that keeps the events which it accepted.
type service struct {
	*harness.Receiver
	t      *testing.T
	status atomic.Int64 // its answer to everything, or 0 while it works

	mu       sync.Mutex
	accepted []gjson.Result
}

// newService refuses with poisonStatus any request that holds an event with the field poison.
func newService(t *testing.T, status, poisonStatus int) *service {
	s := &service{Receiver: harness.NewReceiver(t), t: t}
	s.status.Store(int64(status))
	s.Answer(func(w http.ResponseWriter, r harness.Request) {
		poisoned := slices.ContainsFunc(r.Events(), func(e gjson.Result) bool { return e.Get("fields.poison").Exists() })
		if status := s.status.Load(); status != 0 {
			w.WriteHeader(int(status))
		} else if poisoned {
			w.WriteHeader(poisonStatus)
		} else {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.accepted = append(s.accepted, r.Events()...)
		}
	})
	return s
}

// wantInOrder waits until n different events are accepted, and requires that each object's first
// came in the order of the log.
func (s *service) wantInOrder(n int) {
	s.t.Helper()
	var events []gjson.Result
	harness.Eventually(s.t, fmt.Sprint(n, " events"), func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		seen := map[string]bool{}
		events = slices.DeleteFunc(slices.Clone(s.accepted), func(e gjson.Result) bool {
			id := e.Get("event_id").Str
			defer func() { seen[id] = true }()
			return seen[id]
		})
		return len(events) >= n
	})
	latest := map[string]int64{}
	for _, e := range events {
		id, seq := e.Get("id").Str, e.Get("seq").Int()
		if seq < latest[id] {
			s.t.Fatalf("event %d of %s came after %d", seq, id, latest[id])
		}
		latest[id] = seq
	}
	expect(s.t, fmt.Sprint(n))(len(events), nil)
}

// drive reports each of some vans several times, to the collection yard.
func (o *operator) drive(vans, reports int) {
	sendMany(o.data, vans*reports, func(i int) []any { return []any{"SET", "yard", fmt.Sprint("van", i%vans), "POINT", 1, 2} })
}

// awaitMore waits until a receiver has had n more requests.
func awaitMore(r *harness.Receiver, n int) {
	n += len(r.Requests())
	r.Until(func(all []harness.Request) bool { return len(all) >= n })
}

func TestAHoldRidesOutAnOutageAndRestarts(t *testing.T) {
	t.Parallel()
	for name, status := range map[string]int{"unavailable": 503, "broken": 500, "late": 408, "throttling": 429} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o, s := newOperator(t, status == 500, quickRetries...), newService(t, status, 0)
			o.do(setHookTwin("yard", s.URL, holdADay))
			reports := 0
			o.throughRestarts(func() {
				o.drive(5, 4)
				reports += 20
				awaitMore(s.Receiver, 40) // many times the retries of the five jobs that are first in line
				o.want(o.do(countsTwin("yard")), "dead_letter", "0")
			})
			s.status.Store(0)
			s.wantInOrder(reports)
			awaitQueue(t, o.server, "[0,0,0]")
		})
	}
}

func TestAnEndpointThatIsDownGetsProbesAndTheLogStaysSmall(t *testing.T) {
	t.Parallel()
	o, s := newOperator(t, false, "--webhook-retry-initial-backoff-ms", "10", "--webhook-retry-max-backoff-ms", "10"), newService(t, 503, 0)
	o.do(setHookTwin("yard", s.URL, holdADay))
	o.drive(40, 10)
	o.server.WaitMetric("latlng_webhook_endpoints_down", 1)
	harness.Eventually(t, "each object to have had a turn", func() bool { return o.do(countsTwin("yard")).Get("retrying").Int() >= 39 })
	awaitMore(s.Receiver, 40) // a job's first failure is logged, and its probes are not
	size, from := o.server.Metric("latlng_aof_size_bytes"), len(s.Requests())
	awaitMore(s.Receiver, 30)

	probes, objects := s.Requests()[from:from+30], map[string]bool{}
	for _, probe := range probes {
		objects[probe.Get("id").Str] = true
	}
	// A busy machine can only lengthen the waits.
	if took := probes[29].At.Sub(probes[0].At); took < 200*time.Millisecond || len(objects) < 15 {
		t.Errorf("30 probes took %v, and were of %d objects", took, len(objects))
	}
	if grown := o.server.Metric("latlng_aof_size_bytes") - size; grown > 300 { // a logged failure takes about 90 bytes
		t.Errorf("30 probes added %v bytes to the log", grown)
	}
	s.status.Store(0)
	s.wantInOrder(400)
}

func TestProbesObeyRetryAfter(t *testing.T) {
	t.Parallel()
	o, receiver := newOperator(t, false, quickRetries...), harness.NewReceiver(t)
	receiver.Answer(harness.Status(http.StatusServiceUnavailable))
	o.do(setHookTwin("yard", receiver.URL, holdADay))
	o.drive(3, 1)
	o.server.WaitMetric("latlng_webhook_endpoints_down", 1)
	awaitMore(receiver, 10)
	asked := make(chan time.Time, 1)
	receiver.Answer(func(w http.ResponseWriter, r harness.Request) {
		asked <- r.At
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusServiceUnavailable)
	}, harness.Status(http.StatusOK))
	awaitQueue(t, o.server, "[0,0,0]")
	at := <-asked
	for _, r := range receiver.Requests() {
		if wait := r.At.Sub(at); wait > 0 && wait < time.Second {
			t.Errorf("a request came after %v", wait)
		}
	}
}

func TestAJobThatTheReceiverCannotTakeDiesDespiteAHold(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusInternalServerError, http.StatusBadRequest} {
		o, s := newOperator(t, false, quickRetries...), newService(t, 0, status)
		o.do(setHookTwin("yard", s.URL, holdADay))
		o.data.Do("SET", "yard", "bad", "FIELD", "poison", 1, "POINT", 1, 2)
		others := 0
		harness.Eventually(t, "the job to die among others that are accepted", func() bool {
			o.report("yard", "good")
			others++
			return o.do(countsTwin("yard")).Get("dead_letter").Int() > 0
		})
		s.wantInOrder(others)
		o.want(o.jobs("yard", "status exhausted"), "#.id", `["bad"]`)
	}
}

func TestAJobIsHeldOnlyForItsHold(t *testing.T) {
	t.Parallel()
	o, s := newOperator(t, false, quickRetries...), newService(t, 503, 0)
	o.do(setHookTwin("yard", s.URL, textOption("hold", "300ms")))
	o.report("yard", "van")
	job := o.awaitJobs("yard", "#.status", `["exhausted"]`).Get("0")
	if lived := job.Get("attempts|@reverse|0.time").Time().Sub(job.Get("enqueued_at").Time()); lived < 290*time.Millisecond {
		t.Errorf("it died after %v", lived)
	}
}

func TestTheDefaultHoldIsLiveAndAHookCanRefuseIt(t *testing.T) {
	t.Parallel()
	o, s := newOperator(t, false, quickRetries...), newService(t, 503, 0)
	o.do(setHookTwin("yard", s.URL))
	o.do(setHookTwin("dock", s.URL+"/dock", textOption("hold", "0")))
	o.report("yard", "early")
	o.awaitJobs("yard", "#.status", `["exhausted"]`)
	o.server.WaitLog("webhook_hold_ms") // the first dead letter of an outage says how to avoid the next

	o.data.Want("OK", "CONFIG", "SET", "webhook_hold_ms", 86_400_000)
	o.report("yard", "held")
	o.report("dock", "unheld")
	o.awaitJobs("dock", "#.status", `["exhausted"]`)
	awaitMore(s.Receiver, 20)
	o.want(o.jobs("yard", "status exhausted"), "#.id", `["early"]`)

	o.data.Want("OK", "CONFIG", "SET", "webhook_hold_ms", 0)
	o.awaitJobs("yard", "#.status", `["exhausted","exhausted"]`)
}

func TestAnOutageIsReportedEverywhere(t *testing.T) {
	t.Parallel()
	onEachPort(t, func(o *operator, _ *harness.Receiver) {
		s := newService(o.t, http.StatusBadGateway, 0)
		o.do(setHookTwin("yard", s.URL, holdADay))
		o.do(setHookTwin("idle", s.URL))
		outages := func() []gjson.Result {
			endpoints := o.server.HTTP("GET", queueRoot+"/endpoints", "").Want(200)
			return []gjson.Result{o.do(countsTwin("")).Get("outage"), o.do(countsTwin("yard")).Get("outage"), endpoints.Get("endpoints.0.outage")}
		}
		expect(o.t, "[  ]")(outages(), nil)

		began := time.Now()
		o.drive(3, 1)
		o.server.WaitMetric(`latlng_lane_endpoints_down{lane="geofence"}`, 1)
		o.want(o.do(countsTwin("")), "endpoints_down", "1")
		for _, outage := range outages() {
			o.want(outage, "[endpoint,down,reason,recovered_at]", `["`+s.URL+`/",true,"HTTP 502 Bad Gateway"]`)
			if since := outage.Get("since").Time(); since.Before(began) || since.After(time.Now()) {
				o.t.Errorf("it is down since %v, and went down at %v", since, began)
			}
		}
		o.server.Tool("queue", "status").Succeeds("idle  failing", s.URL+"/ is down since 20", ": HTTP 502")
		o.server.Tool("queue", "status", "yard").Succeeds("is down since")
		o.server.WaitLog("endpoint down")

		s.status.Store(0)
		awaitQueue(o.t, o.server, "[0,0,0]")
		o.want(o.do(countsTwin("")), "endpoints_down", "")
		for _, outage := range outages() {
			if outage.Get("down").Bool() || !outage.Get("recovered_at").Time().After(outage.Get("since").Time()) {
				o.t.Errorf("after the recovery it is %s", outage)
			}
		}
		o.server.Tool("queue", "status").Succeeds("yard  ok", s.URL+"/ recovered at 20")
		o.server.WaitLog("endpoint recovered")
		o.server.WaitMetric("latlng_webhook_endpoints_down", 0)
		o.server.WaitMetric("latlng_webhook_outages_total", 1)
	}, quickRetries...)
}

func TestRedrivenJobsKeepEachObjectsOrder(t *testing.T) {
	t.Parallel()
	for _, compacted := range []bool{false, true} {
		o, s := newOperator(t, false, "--webhook-retry-count", "0"), newService(t, 503, 0)
		for _, name := range []string{"a", "b"} {
			o.data.Do(words("SETHOOK " + name + " " + s.URL + " WITHIN yard DETECT inside BOUNDS 0 0 9 9")...)
		}
		o.drive(20, 10)
		awaitQueue(t, o.server, "[0,0,400]")
		if compacted {
			o.data.Do("AOFSHRINK")
			o.server.WaitMetric("latlng_compactions_total", 1)
			o.crash()
		}
		s.status.Store(0)
		o.data.Want(400, "REDRIVE", "STATUS", "exhausted")
		s.wantInOrder(400)
	}
}

func TestARedrivenJobHoldsUpNoLiveOne(t *testing.T) {
	t.Parallel()
	o, receiver := newOperator(t, false, patientAttempts...), harness.NewReceiver(t)
	receiver.Answer(harness.Status(500), harness.Status(500), harness.Hang, harness.Status(200))
	o.do(setHookTwin("yard", receiver.URL, noRetries))
	o.report("yard", "van", "van")
	awaitQueue(t, o.server, "[0,0,2]")
	o.data.Want(2, "REDRIVE", "yard")
	requests := receiver.Take(3)
	expect(t, requests[0].Body)(requests[2].Body, nil)
	o.report("yard", "van")
	o.awaitJobs("yard", "#.[status,leased]", `[["pending",true],["pending",false],["success",false]]`)
}

func TestABacklogKeepsItsOrderAcrossAChangeOfURL(t *testing.T) {
	t.Parallel()
	onEachPort(t, func(o *operator, _ *harness.Receiver) {
		gone, moved := newService(o.t, 503, 0), newService(o.t, 0, 0)
		o.do(setHookTwin("yard", gone.URL, holdADay))
		o.drive(10, 50)
		o.server.WaitMetric("latlng_webhook_endpoints_down", 1)
		o.do(alterTwin("yard", urlOption(moved.URL)))
		o.drive(10, 5)
		moved.wantInOrder(550)
		o.server.WaitMetric("latlng_webhook_endpoints_down", 0)
	}, "--webhook-retry-initial-backoff-ms", "300", "--webhook-retry-max-backoff-ms", "300")
}

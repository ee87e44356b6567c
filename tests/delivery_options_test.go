package tests

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"latlng/tests/harness"
)

// plannedWait is how long after its last attempt a job is due, to the second, by the server's own record.
func plannedWait(job gjson.Result) time.Duration {
	last := job.Get("attempts.@reverse.0")
	ended := last.Get("time").Time().Add(time.Duration(last.Get("duration_ms").Int()) * time.Millisecond)
	return job.Get("next_retry_at").Time().Sub(ended).Truncate(time.Second)
}

func (o *operator) wantWait(job gjson.Result, want time.Duration) {
	o.t.Helper()
	if got := plannedWait(job); got != want {
		o.t.Fatalf("the retry is planned after %v, want %v: %s", got, want, job.Raw)
	}
}

func TestHeaderBodyAndAccountOptions(t *testing.T) {
	t.Parallel()
	onEachPort(t, func(o *operator, receiver *harness.Receiver) {
		headers := deliveryOption{"HEADER X-Team ops HEADER Authorization key", `"headers":{"X-Team":"ops","Authorization":"key"}`}
		o.do(setHookTwin("thin", receiver.URL, headers, textOption("body", "thin"), textOption("account", "acme")))
		o.do(setHookTwin("full", receiver.URL))
		o.throughRestarts(func() {
			o.report("thin", "t1")
			got := receiver.Next()
			if got.Header.Get("X-Team") != "ops" || got.Header.Get("Authorization") != "key" {
				o.t.Fatalf("headers: %v", got.Header)
			}
			o.want(gjson.Parse(got.Body), "[id,object]", `["t1"]`)
			o.want(o.awaitJobs("thin", "#.status", `["success"]`), "0.account", `"acme"`)

			o.report("full", "t1")
			o.want(gjson.Parse(receiver.Next().Body), "object.coordinates", "[2,1]")
			o.awaitJobs("full", "#.status", `["success"]`)
		})
	})
}

func TestTimeoutRetriesAndScheduleOptions(t *testing.T) {
	t.Parallel()
	onEachPort(t, func(o *operator, receiver *harness.Receiver) {
		receiver.Answer(harness.Status(http.StatusBadGateway))
		hanging := harness.NewReceiver(o.t)
		hanging.Answer(harness.Hang)
		o.do(setHookTwin("hasty", hanging.URL, noRetries, deliveryOption{"TIMEOUT 20", `"timeout_ms":20`}))
		o.do(setHookTwin("twice", receiver.URL, deliveryOption{"RETRIES 2", `"retries":2`}))
		o.do(setHookTwin("brief", receiver.URL, deliveryOption{"SCHEDULE 1ms,2ms,3ms", `"schedule":["1ms","2ms","3ms"]`}))
		o.do(setHookTwin("patient", receiver.URL, deliveryOption{"SCHEDULE 1ms,90m", `"schedule":["1ms","90m"]`}))
		o.do(setHookTwin("endless", receiver.URL, textOption("retries", "forever")))
		o.throughRestarts(func() {
			for _, hook := range []string{"hasty", "twice", "brief", "patient", "endless"} {
				o.do(actionTwin("purge", hook, ""))
				o.report(hook, "t1")
			}
			o.want(o.awaitJobs("hasty", "#.status", `["exhausted"]`), "0.attempts.#.error", `["timeout"]`)
			o.want(o.awaitJobs("twice", "#.status", `["exhausted"]`), "0.attempts.#", "3")
			o.want(o.awaitJobs("brief", "#.status", `["exhausted"]`), "0.attempts.#", "4")
			o.wantWait(o.awaitJobs("patient", "#.failures", "[2]").Get("0"), 90*time.Minute)
			o.awaitJobs("endless", "#(failures>21)#.[status,attempts.#]", `[["error",20]]`)
		})
	}, "--webhook-timeout-ms", "3600000", "--webhook-lease-ms", "3600000", "--webhook-retry-max-backoff-ms", "1", "--webhook-retry-initial-backoff-ms", "1")
}

func TestRateOption(t *testing.T) {
	t.Parallel()
	onEachPort(t, func(o *operator, receiver *harness.Receiver) {
		o.do(setHookTwin("yard", receiver.URL, deliveryOption{"RATE 0.001", `"rate":0.001`}))
		o.throughRestarts(func() {
			o.do(actionTwin("purge", "yard", ""))
			o.report("yard", "t1", "t2", "t3")
			o.want(o.awaitJobs("yard", "#.status", `["success","pending","pending"]`), "#.leased", "[false,false,false]")
			o.do(actionTwin("purge", "yard", ""))
		})
		o.report("yard", "t4", "t5")
		o.do(setHookTwin("yard", receiver.URL, deliveryOption{"RATE 1000", `"rate":1000`}))
		o.awaitJobs("yard", "#.status", `["success","success","success"]`)
	})
}

func TestOrderOption(t *testing.T) {
	t.Parallel()
	onEachPort(t, func(o *operator, receiver *harness.Receiver) {
		receiver.Answer(harness.Status(http.StatusBadGateway))
		o.do(setHookTwin("ordered", receiver.URL, retryInAWeek))
		o.do(setHookTwin("loose", receiver.URL, retryInAWeek, inAnyOrder))
		o.do(setSubTwin("sub", receiver.URL, "object.set", retryInAWeek, deliveryOption{"KEY loose", `"collection":"loose"`}))
		o.do(setSubTwin("strict", receiver.URL, "object.set", retryInAWeek, textOption("order", "object"), deliveryOption{"KEY ordered", `"collection":"ordered"`}))
		o.report("ordered", "t1", "t1", "t2")
		o.report("loose", "t1", "t1", "t2")
		o.throughRestarts(func() {
			for _, hook := range []string{"loose", "sub"} {
				o.awaitJobs(hook, "#.status", `["error","error","error"]`)
			}
			for _, hook := range []string{"ordered", "strict"} {
				o.want(o.awaitJobs(hook, "#.status", `["error","pending","error"]`), "1.leased", "false")
			}
		})
	}, publishingOn)
}

func TestRetryAfterIsHonouredUpToAnHour(t *testing.T) {
	t.Parallel()
	o, receiver := newOperator(t, false), harness.NewReceiver(t)
	waits := map[string]time.Duration{"1800": 30 * time.Minute, "86400": time.Hour, "date": time.Hour, "1": 10 * time.Minute, "soon": 10 * time.Minute}
	receiver.Answer(func(w http.ResponseWriter, r harness.Request) {
		w.Header().Set("Retry-After", strings.Replace(r.Get("id").Str, "date", time.Now().Add(48*time.Hour).UTC().Format(http.TimeFormat), 1))
		w.WriteHeader(http.StatusTooManyRequests)
	})
	o.do(setHookTwin("yard", receiver.URL, deliveryOption{words: "SCHEDULE 10m"}))
	for id := range waits {
		o.report("yard", id)
	}
	o.awaitJobs("yard", "#.failures", "[1,1,1,1,1]")
	o.throughRestarts(func() {
		for id, want := range waits {
			o.wantWait(o.jobs("yard", "id "+id).Get("0"), want)
		}
	})
}

func TestGonePausesTheHookAndKeepsItsJobs(t *testing.T) {
	t.Parallel()
	onEachPort(t, func(o *operator, receiver *harness.Receiver) {
		receiver.Answer(harness.Status(http.StatusGone), harness.Status(http.StatusOK))
		o.do(setHookTwin("yard", receiver.URL, noRetries))
		o.report("yard", "t1")
		o.awaitJobs("yard", "#.paused", "[true]")
		o.report("yard", "t1", "t1")
		o.throughRestarts(func() {
			o.want(o.do(countsTwin("yard")), "[paused,pause_reason,pending,dead_letter,last_error.status_code]", `[true,"the endpoint answered 410 Gone",3,0,410]`)
		})
		o.do(actionTwin("resume", "yard", ""))
		jobs := o.awaitJobs("yard", "#.status", `["success","success","success"]`)
		for i, job := range []int{0, 0, 1, 2} {
			o.want(jobs, fmt.Sprint(job, ".job_id"), receiver.Requests()[i].Get("job_id").Raw)
		}
	})
}

func TestBadDeliveryOptionsAreRefusedByName(t *testing.T) {
	t.Parallel()
	header := func(name string) deliveryOption {
		return deliveryOption{"HEADER " + name + " v", fmt.Sprintf(`"headers":{%q:"v"}`, name)}
	}
	bad := map[string][]deliveryOption{
		"secret":   {textOption("secret", "hunter2"), textOption("secret", "whsec_c2hvcnQ="), textOption("secret", "whsec_"+strings.Repeat("!", 32))},
		"schedule": {{"SCHEDULE 5", `"schedule":["5"]`}, {"SCHEDULE 1s,,2s", `"schedule":["1s","","2s"]`}, {"SCHEDULE -1s", `"schedule":["-1s"]`}, {"SCHEDULE 9999h", `"schedule":["9999h"]`}},
		"header": {
			header("a:b"), header("webhook-signature"), header("Webhook-Id"), header("webhook-timestamp"), header("Content-Type"),
			header("content-length"), header("Host"), header("X-LatLng-Job-Id"), header("X-LatLng-Event-Id"),
			{"HEADER X-A a\x00b", `"headers":{"X-A":"a\r\nX-B: b"}`},
		},
		"timeout": {{"TIMEOUT 0", `"timeout_ms":0`}, {"TIMEOUT 1s", `"timeout_ms":"1s"`}, {"TIMEOUT 3600001", `"timeout_ms":3600001`}},
		"retries": {{"RETRIES -1", `"retries":-1`}, textOption("retries", "always")},
		"rate":    {{"RATE 0", `"rate":0`}, {"RATE nan", `"rate":"nan"`}},
		"order":   {textOption("order", "fifo")},
		"body":    {textOption("body", "fat")},
	}
	onEachPort(t, func(o *operator, receiver *harness.Receiver) {
		for name, options := range bad {
			for _, option := range options {
				o.refused(setHookTwin("yard", receiver.URL, option), http.StatusBadRequest, name)
				o.refused(setSubTwin("audit", receiver.URL, "*", option), http.StatusBadRequest, name)
			}
		}
		for _, endpoint := range []string{"ftp://127.0.0.1/a", "http://", "http://127.0.0.1:0", "http://127.0.0.1:port", "127.0.0.1:80"} {
			o.refused(setHookTwin("yard", endpoint), http.StatusBadRequest, "endpoint")
			o.refused(setSubTwin("audit", endpoint, "*"), http.StatusBadRequest, "endpoint")
		}
		o.refused(setSubTwin("audit", receiver.URL, "object.set,objects.*"), http.StatusBadRequest, "objects.*")
		o.data.Want([]string{}, "HOOKS", "*")
		o.want(o.subs(), "#", "0")
	})
}

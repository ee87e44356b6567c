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

func outOfOrder(w http.ResponseWriter, _ harness.Request) {
	http.Error(w, "the database is down"+strings.Repeat(".", 5000), http.StatusServiceUnavailable)
}

// fillLedger leaves hooks named for the statuses, each with a job of that status for t1 and one for t2.
func fillLedger(o *operator, failing *harness.Receiver) (jobs gjson.Result) {
	o.t.Helper()
	failing.Answer(outOfOrder)
	o.do(setHookTwin("pending", failing.URL))
	o.do(twin{command: "PAUSEHOOK pending moving", route: actionTwin("pause", "pending", "reason moving").route})
	o.do(setHookTwin("error", failing.URL, retryInAWeek))
	o.do(setHookTwin("exhausted", failing.URL, deliveryOption{"SCHEDULE 1ms", `"schedule":["1ms"]`}))
	o.do(setHookTwin("success", harness.NewReceiver(o.t).URL))
	for _, hook := range []string{"pending", "error", "exhausted", "success"} {
		o.report(hook, "t1", "t2")
	}
	return o.awaitJobs("", "#.status", `["pending","pending","error","error","exhausted","exhausted","success","success"]`)
}

func TestTheLedgerKeepsStatusesAndAttempts(t *testing.T) {
	t.Parallel()
	onEachPort(t, func(o *operator, receiver *harness.Receiver) {
		began := time.Now()
		jobs := fillLedger(o, receiver)
		o.want(jobs, "#.attempts.#.status_code", "[[],[],[503],[503],[503,503],[503,503],[200],[200]]")
		o.want(jobs, "#(next_retry_at)#.status", `["error","error"]`)
		attempt := jobs.Get("2.attempts.0")
		o.want(attempt, "error", `"HTTP 503 Service Unavailable"`)
		o.want(attempt, "reply", `"the database is down`+strings.Repeat(".", 236)+`"`)
		if at := attempt.Get("time").Time(); at.Before(began) || at.After(time.Now()) || !attempt.Get("duration_ms").Exists() {
			o.t.Fatalf("the attempt is %s", attempt.Raw)
		}

		const unresolved = `#(status!="success")#`
		sent := receiver.Next()
		o.throughRestarts(func() {
			o.want(o.jobs("", ""), unresolved, jobs.Get(unresolved).Raw)
			if job := o.do(jobTwin(sent.Get("job_id").Str)); job.Get("payload").Str != sent.Body {
				o.t.Fatalf("%s was sent, and the job is %s", sent.Body, job.Raw)
			}
			all := o.do(countsTwin(""))
			o.want(all, "[pending,retrying,leased,dead_letter,paused_hooks,last_error.status_code]", "[4,2,0,2,1,503]")
			o.want(o.do(countsTwin("exhausted")), "[pending,dead_letter,oldest_pending_age_ms,last_error.status_code]", "[0,2,0,503]")
			o.want(o.do(countsTwin("pending")), "[pending,paused,pause_reason]", `[2,true,"moving"]`)

			least := time.Since(jobs.Get("0.enqueued_at").Time()).Milliseconds()
			if age := o.do(countsTwin("")).Get("oldest_pending_age_ms").Int(); age < least {
				o.t.Fatalf("the oldest job's age is %d ms, want at least %d", age, least)
			}
		})
	})
}

func TestJobsAreFilteredAndPaged(t *testing.T) {
	t.Parallel()
	onEachPort(t, func(o *operator, receiver *harness.Receiver) {
		jobs := fillLedger(o, receiver)
		for _, name := range []string{"pending", "error", "exhausted", "success"} {
			want := jobs.Get(fmt.Sprintf("#(hook==%q)#", name))
			o.want(o.jobs(name, ""), "#.job_id", want.Get("#.job_id").Raw)
			o.want(o.jobs("", "status "+name), "#.job_id", want.Get("#.job_id").Raw)
			o.want(o.jobs("", "key "+name+" id t2"), "#.job_id", want.Get("[1.job_id]").Raw)
		}
		o.want(o.jobs("", "id t1"), "#.status", `["pending","error","exhausted","success"]`)
		o.want(o.jobs("error", "status exhausted"), "#", "0")

		var pages, ids []string
		for cursor := "0"; cursor != "0" || pages == nil; {
			page := o.do(jobsTwin("", "limit 3 cursor "+cursor))
			pages, ids = append(pages, page.Get("jobs.#").Raw), append(ids, strings.Trim(page.Get("jobs.#.job_id").Raw, "[]"))
			cursor = page.Get("cursor").Raw
		}
		o.want(jobs, "#.job_id", "["+strings.Join(ids, ",")+"]")
		wantText(o.t, fmt.Sprint(pages), "[3 3 2]")

		o.refused(jobsTwin("", "status dead"), http.StatusBadRequest, "exhausted")
		o.refused(jobsTwin("nobody", ""), http.StatusNotFound, "hook not found")
		o.refused(countsTwin("nobody"), http.StatusNotFound, "hook not found")
		o.refused(jobTwin("job_0"), http.StatusNotFound, "job not found")
		for _, action := range []string{"redrive", "purge", "pause", "resume", "test"} {
			o.refused(actionTwin(action, "nobody", ""), http.StatusNotFound, "hook not found")
		}
	})
}

func TestARedrivenJobKeepsItsIDsAndGetsANewBudget(t *testing.T) {
	t.Parallel()
	onEachPort(t, func(o *operator, receiver *harness.Receiver) {
		jobs := fillLedger(o, receiver)
		o.refused(redriveJobTwin(jobs.Get("0.job_id").Str), http.StatusConflict, "failed")
		o.want(o.do(redriveJobTwin(jobs.Get("4.job_id").Str)), "count", "1")
		o.awaitJobs("exhausted", "#.[status,attempts.#]", `[["exhausted",4],["exhausted",2]]`)

		o.do(actionTwin("pause", "exhausted", ""))
		o.want(o.do(actionTwin("redrive", "exhausted", "")), "count", "2")
		o.throughRestarts(func() {
			o.want(o.jobs("exhausted", ""), "#.[status,failures,attempts.#]", `[["pending",0,4],["pending",0,2]]`)
		})
		mended := harness.NewReceiver(o.t)
		o.do(setHookTwin("exhausted", mended.URL))
		o.do(actionTwin("resume", "exhausted", ""))
		for _, again := range mended.Take(2) {
			o.want(jobs, fmt.Sprintf(`#(job_id==%q).[hook,event_id]`, again.Header.Get("X-LatLng-Job-Id")), `["exhausted",`+again.Get("event_id").Raw+`]`)
		}
		o.awaitJobs("exhausted", "#.attempts.#.status_code", "[[503,503,503,503,200],[503,503,200]]")

		receiver.Answer(harness.Status(http.StatusOK))
		o.want(o.do(actionTwin("redrive", "", "status error id t2")), "count", "1")
		o.awaitJobs("error", "#.status", `["error","success"]`)
	})
}

func TestPurgedJobsStayGone(t *testing.T) {
	t.Parallel()
	onEachPort(t, func(o *operator, receiver *harness.Receiver) {
		jobs := fillLedger(o, receiver)
		o.want(o.do(purgeJobTwin(jobs.Get("0.job_id").Str)), "count", "1")
		o.want(o.do(actionTwin("purge", "error", "")), "count", "2")
		o.want(o.do(actionTwin("purge", "", "status exhausted id t2")), "count", "1")
		o.want(o.do(actionTwin("purge", "success", "status success")), "count", "2")
		o.throughRestarts(func() {
			o.want(o.jobs("", ""), "#.[hook,id]", `[["pending","t2"],["exhausted","t1"]]`)
			o.refused(jobTwin(jobs.Get("0.job_id").Str), http.StatusNotFound, "job not found")
		})
	})
}

func TestPauseResumeAndTest(t *testing.T) {
	t.Parallel()
	onEachPort(t, func(o *operator, receiver *harness.Receiver) {
		o.do(setHookTwin("yard", receiver.URL, textOption("secret", secretOf("a"))))
		o.want(o.do(actionTwin("pause", "yard", "")), "changed", "true")
		o.report("yard", "t1")
		o.throughRestarts(func() {
			o.want(o.do(actionTwin("pause", "yard", "")), "changed", "false")
			outcome, event := o.do(actionTwin("test", "yard", "")), receiver.Next()
			o.want(gjson.Parse(event.Body), "[test,hook]", `[true,"yard"]`)
			o.want(outcome, "[delivered,status_code,event_id]", "[true,200,"+event.Get("event_id").Raw+"]")
			o.wantSignedBy(event, secretOf("a"))
		})
		receiver.Answer(harness.Status(http.StatusGone), harness.Status(http.StatusOK))
		o.want(o.do(actionTwin("test", "yard", "")), "[delivered,error]", `[false,"HTTP 410 Gone"]`)
		o.want(o.jobs("", ""), "#.[id,status]", `[["t1","pending"]]`)

		o.want(o.do(actionTwin("resume", "yard", "")), "changed", "true")
		o.awaitJobs("yard", "#.status", `["success"]`)
		o.throughRestarts(func() { o.want(o.do(actionTwin("resume", "yard", "")), "changed", "false") })
	})
}

func TestSuccessesAreKeptForABoundedNumberAndTime(t *testing.T) {
	t.Parallel()
	for setting, want := range map[string]string{"--webhook-success-count=2": "2", "--webhook-success-age-ms=1": "0"} {
		o := newOperator(t, false, setting)
		o.do(setHookTwin("yard", harness.NewReceiver(t).URL))
		o.report("yard", "t1", "t2", "t3", "t4")
		o.server.WaitMetric("latlng_hook_success_total", 4)
		o.awaitJobs("yard", "#", want)
	}
}

package tests

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"latlng/tests/harness"
)

func TestABacklogGoesInSignedBatches(t *testing.T) {
	t.Parallel()
	onEachPort(t, func(o *operator, _ *harness.Receiver) {
		s := newService(o.t, 0, 0)
		o.do(setHookTwin("yard", s.URL, batchOption(10), textOption("secret", secretOf("a"))))
		o.report("yard", "alone")
		o.want(s.Next().Get("@this"), "#.id", `["alone"]`) // it does not wait for company
		awaitQueue(o.t, o.server, "[0,0,0]")

		o.data.Do("PAUSEHOOK", "yard")
		o.drive(4, 25)
		o.data.Do("RESUMEHOOK", "yard")
		s.wantInOrder(101)
		awaitQueue(o.t, o.server, "[0,0,0]")
		ids := map[string]bool{}
		for _, r := range s.Requests() {
			o.wantSignedBy(r, secretOf("a"))
			if ids[r.Header.Get("webhook-id")] = true; len(r.Events()) > 10 || r.Body[0] != '[' {
				o.t.Errorf("a body is %s", r.Body)
			}
		}
		if n := len(s.Requests()); n > 20 || len(ids) != n {
			o.t.Errorf("there were %d requests, with %d ids", n, len(ids))
		}
	})
}

func TestABatchHoldsOneHooksJobsAndAtMostAMebibyte(t *testing.T) {
	t.Parallel()
	o, s := newOperator(t, false), newService(t, 0, 0)
	for _, name := range []string{"yard", "dock"} {
		o.do(setHookTwin(name, s.URL, batchOption(1000)))
	}
	padding := strings.Repeat("x", 100<<10)
	o.data.Do("MULTI")
	for i := range 60 {
		o.data.Do("SET", []string{"yard", "dock"}[i%2], i, "FIELD", "padding", padding, "POINT", 1, 2)
	}
	o.data.Do("EXEC")
	s.wantInOrder(60)
	for _, r := range s.Requests() {
		if others := r.Get(fmt.Sprintf(`#(hook!=%s)#|#`, r.Get("0.hook").Raw)).Int(); others > 0 || len(r.Body) > 1<<20 {
			t.Errorf("a body has %d bytes, and the events of %s", len(r.Body), r.Get("#.hook"))
		}
	}
	if n := len(s.Requests()); n > 30 {
		t.Errorf("there were %d requests", n)
	}
}

func TestARefusedBatchIsSplitUntilTheBadEventDiesAlone(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity} {
		o, s := newOperator(t, false), newService(t, 0, status)
		o.do(setHookTwin("yard", s.URL, batchOption(100), noRetries))
		o.data.Do("PAUSEHOOK", "yard")
		o.drive(3, 10)
		o.data.Do("SET", "yard", "van1", "FIELD", "poison", 1, "POINT", 1, 2)
		o.data.Do("SET", "yard", "van1", "FIELD", "poison", 0, "POINT", 1, 2)
		o.drive(3, 10)
		o.data.Do("RESUMEHOOK", "yard")
		awaitQueue(t, o.server, "[0,0,1]")
		s.wantInOrder(61)
		wantText(t, o.do(jobTwin(o.jobs("yard", "status exhausted").Get("0.job_id").Str)).Get("payload").Str, "poison")
	}
}

func TestListenChecksABatchAndPrintsEachEvent(t *testing.T) {
	t.Parallel()
	o, listener := newOperator(t, false), harness.StartTool(t, nil, "listen", "--port", "0", "--secret", secretOf("a"))
	url := listener.Await(`Listening at (http\S+)\n`)
	for name, secret := range map[string]string{"yard": secretOf("a"), "wrong": secretOf("b")} {
		o.do(setHookTwin(name, url+name, batchOption(10), noRetries, textOption("secret", secret)))
		o.data.Do("PAUSEHOOK", name)
		o.report(name, "van", "van")
		o.data.Do("RESUMEHOOK", name)
	}
	listener.Await(`POST /yard  200  signature valid  batch of 2 events\n(\{.*"id":"van".*\}\n){2}`)
	listener.Await(`POST /wrong  401  signature invalid`)
}

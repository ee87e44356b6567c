package tests

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"latlng/tests/harness"
)

const publishingOn = "--enable-api-event-queue=yes"

// hold makes a paused subscription, whose jobs show exactly what was published and in what order.
func (o *operator) hold(name, events string, options ...deliveryOption) {
	o.t.Helper()
	o.do(setSubTwin(name, harness.NewReceiver(o.t).URL, events, options...))
	o.do(actionTwin("pause", name, ""))
}

// published returns the bodies of a held subscription's jobs, as an array.
func (o *operator) published(name string) gjson.Result {
	o.t.Helper()
	var bodies []string
	for _, id := range o.jobs(name, "").Get("#.job_id").Array() {
		bodies = append(bodies, o.do(jobTwin(id.Str)).Get("payload").Str)
	}
	return gjson.Parse("[" + strings.Join(bodies, ",") + "]")
}

func TestTheCatalogueListsEachTypeWithItsOwner(t *testing.T) {
	t.Parallel()
	onEachPort(t, func(o *operator, _ *harness.Receiver) {
		events := o.do(twin{command: "EVENTS", route: "GET /events"}).Get("events")
		o.want(events, "#.type", `["object.set","object.updated","object.deleted","object.expired",`+
			`"collection.dropped","collection.renamed","hook.set","hook.deleted","hook.expired"]`)
		o.want(events, "#.owner", `["field:tenant","collection","collection","collection","none","none","actor","actor","actor"]`)
		o.want(events, `#(description!="")#|#`, "9")
	}, "--event-owners", "object.set=field:tenant,collection.*=none,hook.*=actor")
}

func TestEverySuccessfulMutationPublishes(t *testing.T) {
	t.Parallel()
	o := newOperator(t, false, publishingOn)
	o.hold("audit", "*")
	o.hold("some", "object.deleted,collection.*", deliveryOption{words: "KEY f*"})
	want := []string{`["hook.set","f*","some"]`}
	expect := func(events ...string) {
		t.Helper()
		for _, event := range events {
			want = append(want, `["`+strings.ReplaceAll(event, " ", `","`)+`"]`)
		}
		harness.Eventually(t, fmt.Sprint(events), func() bool { return o.do(countsTwin("audit")).Get("pending").Int() >= int64(len(want)) })
	}
	for _, step := range [][]string{
		{"SET fleet a POINT 1 2", "object.set fleet a"},
		{"SET fleet a NX POINT 1 2"},
		{"SET fleet a POINT north 2"},
		{"FSET fleet a speed 9", "object.updated fleet a"},
		{"FSET fleet nobody speed 9"},
		{"EXPIRE fleet a 999", "object.updated fleet a"},
		{"PERSIST fleet a", "object.updated fleet a"},
		{"JSET fleet b colour red", "object.set fleet b"},
		{"JSET fleet b size 2", "object.updated fleet b"},
		{"JDEL fleet b size", "object.updated fleet b"},
		{"DEL fleet nobody"},
		{"SET fleet c EX 0.001 POINT 1 2", "object.set fleet c", "object.expired fleet c"},
		{"DEL fleet a", "object.deleted fleet a"},
		{"RENAME fleet old", "collection.renamed fleet"},
		{"RENAME fleet old"},
		{"PDEL old *", "object.deleted old b"},
		{"MULTI"}, {"SET fleet m POINT 1 2"}, {"DISCARD"},
		{"MULTI"}, {"SET fleet m POINT 1 2"}, {"FSET fleet nobody speed 9"}, {"DEL fleet m"},
		{"EXEC", "object.set fleet m", "object.deleted fleet m"},
		{"EVAL tile38.call('SET','fleet','s','POINT',1,2)error('late') 0", "object.set fleet s"},
		{"DROP fleet", "collection.dropped fleet"},
		{"DROP fleet"},
		{"SETCHAN c EX 0.001 WITHIN fleet BOUNDS 0 0 1 1", "hook.set fleet c", "hook.expired fleet c"},
	} {
		_, _ = o.data.Try(words(step[0])...) // some are meant to fail
		expect(step[1:]...)
	}
	for _, o.overHTTP = range []bool{true, false} {
		o.do(setHookTwin("yard", harness.NewReceiver(t).URL))
		o.refused(setHookTwin("yard", "ftp://127.0.0.1"), http.StatusBadRequest, "endpoint")
		o.do(twin{command: "DELHOOK yard", route: "DELETE /hooks/yard"})
		expect("hook.set yard yard", "hook.deleted yard yard")
	}
	o.throughRestarts(func() {
		o.want(o.published("audit"), "#.[type,data.key,data.id]", "["+strings.Join(want, ",")+"]")
		o.want(o.published("some"), "#.type", `["object.deleted","collection.renamed","object.deleted","collection.dropped"]`)
	})
}

func TestASubscriptionIsThinAndSignedWithASecretThatIsShownOnce(t *testing.T) {
	t.Parallel()
	thin := regexp.MustCompile(`^{"type":"object.set","timestamp":"[-\d]+T[:.\d]+Z","account":"acme",` +
		`"data":{"key":"acme:fleet","id":"t1"},"event_id":"[^".]+","job_id":"[^".]+"}$`)
	onEachPort(t, func(o *operator, receiver *harness.Receiver) {
		secret := o.do(setSubTwin("audit", receiver.URL, "object.set")).Get("secret").Str
		o.throughRestarts(func() {
			if shown := o.do(setSubTwin("audit", receiver.URL, "object.set")).Raw + o.subs().Raw; strings.Contains(shown, "whsec_") {
				o.t.Fatalf("a secret is shown again: %s", shown)
			}
			o.report("acme:fleet", "t1")
			event := receiver.Next()
			if o.wantSignedBy(event, secret); !thin.MatchString(event.Body) {
				o.t.Fatalf("the body is %s", event.Body)
			}
			o.awaitJobs("audit", "#.[status,lane]", `[["success","subscription"]]`)
		})
	}, publishingOn)
}

func TestAFullBodyIsTheObjectAsItWasWritten(t *testing.T) {
	t.Parallel()
	o, receiver := newOperator(t, true, publishingOn), harness.NewReceiver(t)
	o.do(setSubTwin("audit", receiver.URL, "object.set", textOption("body", "full")))
	o.do(actionTwin("pause", "audit", ""))
	o.data.Do(words("SET fleet t1 FIELD speed 9 POINT 1 2")...)
	o.data.Do("DROP", "fleet")
	o.crash()
	o.do(actionTwin("resume", "audit", ""))
	o.want(receiver.Next().Get("data"), "[object.coordinates,fields]", `[[2,1],{"speed":9}]`)
}

func TestASubscriptionsTimeoutAndScheduleAreItsOwn(t *testing.T) {
	t.Parallel()
	// A timeout any longer than this lease would be reported as the lease's end.
	o := newOperator(t, false, publishingOn, "--webhook-timeout-ms", "1", "--webhook-retry-count", "0", "--webhook-lease-ms", "10000")
	hanging, moved, elsewhere := harness.NewReceiver(t), harness.NewReceiver(t), harness.NewReceiver(t)
	hanging.Answer(harness.Hang)
	moved.Answer(func(w http.ResponseWriter, _ harness.Request) {
		w.Header().Set("Location", elsewhere.URL)
		w.WriteHeader(http.StatusTemporaryRedirect)
	})
	o.do(setSubTwin("hanging", hanging.URL, "object.set"))
	o.do(setSubTwin("moved", moved.URL, "object.set"))
	o.report("fleet", "t1")

	moved.Next()
	o.wantWait(o.awaitJobs("moved", "#.failures", "[1]").Get("0"), 5*time.Second)
	moved.Next()
	o.wantWait(o.awaitJobs("moved", "#.attempts.#.status_code", "[[307,307]]").Get("0"), 5*time.Minute)
	<-hanging.Next().Gone
	o.want(o.awaitJobs("hanging", "0.status", `"error"`), "0.attempts.#(duration_ms>=10000).error", `"timeout"`)
	if followed := elsewhere.Requests(); len(followed) > 0 {
		t.Fatalf("a redirect was followed: %v", followed)
	}
}

func TestSubscriptionsShareTheHooksNamespaceAndAreFlushed(t *testing.T) {
	t.Parallel()
	onEachPort(t, func(o *operator, receiver *harness.Receiver) {
		o.do(setHookTwin("yard", receiver.URL))
		o.hold("audit", "object.set")
		o.hold("brief", "object.set")
		o.refused(setSubTwin("yard", receiver.URL, "*"), http.StatusConflict, "cannot share")
		o.refused(setHookTwin("audit", receiver.URL), http.StatusConflict, "cannot share")
		o.report("fleet", "t1")
		o.do(twin{command: "DELSUB brief", route: "DELETE /subscriptions/brief"})
		o.report("fleet", "t2")
		o.throughRestarts(func() {
			o.want(o.subs(), "#.[name,events]", `[["audit",["object.set"]]]`)
			o.want(o.jobs("", ""), "#.[hook,id]", `[["audit","t1"],["brief","t1"],["audit","t2"]]`)
		})
		o.data.Do("FLUSHDB")
		o.report("fleet", "t3")
		o.throughRestarts(func() {
			o.want(o.subs(), "#", "0")
			o.want(o.jobs("", ""), "#", "0")
		})
	}, publishingOn)
}

func TestNothingIsPublishedWhileTheFlagIsOff(t *testing.T) {
	t.Parallel()
	onEachPort(t, func(o *operator, _ *harness.Receiver) {
		o.hold("audit", "*")
		o.want(o.do(actionTwin("test", "audit", "")), "delivered", "true")
		for i, state := range []string{"off", "on", "off"} {
			if i > 0 {
				o.data.Want("OK", "CONFIG", "SET", "enable_api_event_queue", state == "on")
			}
			o.want(o.subs(), "0.publishing", `"`+state+`"`)
			o.report("fleet", state)
		}
		o.server.Env = []string{"ENABLE_API_EVENT_QUEUE=true"}
		o.crash()
		o.report("fleet", "environment")
		o.want(o.published("audit"), "#.data.id", `["on","environment"]`)
	})
}

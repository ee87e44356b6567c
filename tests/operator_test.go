package tests

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"latlng/tests/harness"
)

const queueRoot = "/admin/webhook-queue"

// An operator manages hooks and their queue through one port, so that one test can hold a command
// and its HTTP twin to the same behaviour.
type operator struct {
	t        *testing.T
	server   *harness.Server
	overHTTP bool
	user     []string        // a name and a password, or nil
	data     *harness.Client // for what has no twin
	inJSON   *harness.Client
}

func newOperator(t *testing.T, overHTTP bool, args ...string) *operator {
	t.Helper()
	o := &operator{t: t, server: harness.Start(t, args...), overHTTP: overHTTP}
	o.connect()
	return o
}

// onEachPort runs a test once over RESP and once over HTTP, each on its own server.
func onEachPort(t *testing.T, test func(*operator, *harness.Receiver), args ...string) {
	t.Helper()
	for _, port := range []string{"RESP", "HTTP"} {
		t.Run(port, func(t *testing.T) {
			t.Parallel()
			test(newOperator(t, port == "HTTP", args...), harness.NewReceiver(t))
		})
	}
}

func (o *operator) connect() {
	o.t.Helper()
	o.data, o.inJSON = o.server.Dial(), o.server.Dial()
	if o.user != nil {
		o.data.Do("AUTH", o.user[0], o.user[1])
		o.inJSON.Do("AUTH", o.user[0], o.user[1])
	}
	o.inJSON.Do("OUTPUT", "json")
}

func (o *operator) crash() {
	o.t.Helper()
	o.server.Kill()
	o.server.Start()
	o.connect()
}

// throughRestarts runs a check now, after a SIGKILL, and after a compaction and another SIGKILL.
func (o *operator) throughRestarts(check func()) {
	o.t.Helper()
	check()
	o.crash()
	check()
	o.data.Do("AOFSHRINK")
	o.server.WaitMetric("latlng_compactions_total", 1)
	o.crash()
	check()
}

// A twin is one request in both of its forms.
type twin struct {
	command string // its words, between spaces
	member  string // of its JSON reply, that the route returns; empty for the whole
	route   string // the method and the path
	body    string
}

func (o *operator) try(r twin) (reply gjson.Result, refusal string) {
	o.t.Helper()
	if !o.overHTTP {
		if reply = o.inJSON.JSON(words(r.command)...); r.member != "" && reply.Get("ok").Bool() {
			reply = reply.Get(r.member)
		}
		return reply, reply.Get("err").Str
	}
	var headers []string
	if o.user != nil {
		signed := http.Request{Header: http.Header{}}
		signed.SetBasicAuth(o.user[0], o.user[1])
		headers = append(headers, "Authorization: "+signed.Header.Get("Authorization"))
	}
	method, path, _ := strings.Cut(r.route, " ")
	response := o.server.HTTP(method, path, r.body, headers...)
	if response.Status >= http.StatusBadRequest {
		refusal = fmt.Sprint(response.Status, " ", response.Body)
	}
	return gjson.Parse(response.Body), refusal
}

func (o *operator) do(r twin) gjson.Result {
	o.t.Helper()
	reply, refusal := o.try(r)
	if refusal != "" {
		o.t.Fatalf("%s: %s", r.command, refusal)
	}
	return reply
}

// refused requires an error that holds a text and, over HTTP, has a status.
func (o *operator) refused(r twin, status int, text string) {
	o.t.Helper()
	reply, refusal := o.try(r)
	if !strings.Contains(refusal, text) || o.overHTTP && !strings.HasPrefix(refusal, fmt.Sprint(status)) {
		o.t.Errorf("%s: got %q %s, want %d with %q", r.command, refusal, reply.Raw, status, text)
	}
}

// want compares the raw JSON at a gjson path.
func (o *operator) want(document gjson.Result, path, want string) {
	o.t.Helper()
	if got := document.Get(path).Raw; got != want {
		o.t.Fatalf("%s:\n got %s\nwant %s\n  in %.2000s", path, got, want, document.Raw)
	}
}

// A deliveryOption is an option as the words of a command, and as members of a request.
type deliveryOption struct{ words, members string }

var (
	noRetries    = deliveryOption{"RETRIES 0", `"retries":0`}
	retryInAWeek = deliveryOption{"SCHEDULE 168h", `"schedule":["168h"]`}
	holdADay     = textOption("hold", "24h")
	inAnyOrder   = deliveryOption{"ORDER none", `"order":"none"`}
)

func textOption(name, value string) deliveryOption {
	return deliveryOption{name + " " + value, fmt.Sprintf("%q:%q", name, value)}
}

func spell(options []deliveryOption) (all deliveryOption) {
	for _, option := range options {
		all.words, all.members = all.words+" "+option.words, all.members+","+option.members
	}
	return all
}

// setHookTwin defines a hook on the collection of its own name, which every report fires.
func setHookTwin(name, endpoint string, options ...deliveryOption) twin {
	all := spell(options)
	return twin{
		command: fmt.Sprintf("SETHOOK %s %s %s INTERSECTS %[1]s DETECT inside BOUNDS 0 0 9 9", name, endpoint, all.words),
		route:   "PUT /hooks/" + name,
		body: fmt.Sprintf(`{"endpoint":%q,"collection":%q,"geofence":{"detect":["inside"],"area":{"bbox":[0,0,9,9]}}%s}`,
			endpoint, name, all.members),
	}
}

func setSubTwin(name, endpoint, events string, options ...deliveryOption) twin {
	all := spell(options)
	return twin{
		command: fmt.Sprintf("SETSUB %s %s EVENTS %s %s", name, endpoint, events, all.words),
		route:   "PUT /subscriptions/" + name,
		body:    fmt.Sprintf(`{"endpoint":%q,"events":["%s"]%s}`, endpoint, strings.ReplaceAll(events, ",", `","`), all.members),
	}
}

// alterTwin changes a hook.
func alterTwin(name string, options ...deliveryOption) twin {
	all := spell(options)
	return twin{command: "ALTERHOOK " + name + all.words, route: "PATCH /hooks/" + name, body: "{" + all.members[1:] + "}"}
}

func urlOption(url string) deliveryOption {
	return deliveryOption{"URL " + url, fmt.Sprintf(`"endpoint":%q`, url)}
}

func batchOption(n int) deliveryOption {
	return deliveryOption{fmt.Sprint("BATCH ", n), fmt.Sprint(`"batch":`, n)}
}

// queueTwin is a command that takes a filter such as "status error id t1".
func queueTwin(command, route, filter string) twin {
	query := url.Values{}
	for pair := range slices.Chunk(strings.Fields(filter), 2) {
		query.Set(pair[0], pair[1])
	}
	return twin{command: command + " " + filter, route: route + query.Encode()}
}

func jobsTwin(hook, filter string) twin {
	route := "GET " + queueRoot + "/jobs?"
	if hook != "" {
		route += "hook=" + hook + "&"
	}
	return queueTwin("JOBS "+hook, route, filter)
}

// actionTwin is redrive, purge, pause, resume or test, for a hook; the first two take none for all.
func actionTwin(action, hook, filter string) twin {
	command, path := action, queueRoot
	if action != "redrive" && action != "purge" {
		command += "hook"
	}
	if hook != "" {
		path += "/hooks/" + hook
	}
	r := queueTwin(command+" "+hook, "POST "+path+"/"+action+"?", filter)
	if action == "test" {
		r.member = "test"
	}
	return r
}

func countsTwin(hook string) twin {
	if hook == "" {
		return twin{command: "QUEUE", member: "queue", route: "GET " + queueRoot}
	}
	return twin{command: "QUEUE " + hook, member: "queue", route: "GET " + queueRoot + "/hooks/" + hook}
}

func jobTwin(id string) twin {
	return twin{command: "JOB " + id, member: "job", route: "GET " + queueRoot + "/jobs/" + id}
}

func redriveJobTwin(id string) twin {
	return twin{command: "REDRIVE JOB " + id, route: "POST " + queueRoot + "/jobs/" + id + "/redrive"}
}

func purgeJobTwin(id string) twin {
	return twin{command: "PURGE JOB " + id, route: "DELETE " + queueRoot + "/jobs/" + id}
}

var subsTwin = twin{command: "SUBS", route: "GET /subscriptions"}

// subs lists the subscriptions, which each port puts under its own name.
func (o *operator) subs() gjson.Result {
	o.t.Helper()
	return o.do(subsTwin).Get("[subs,subscriptions].0")
}

func (o *operator) report(key string, ids ...string) {
	o.t.Helper()
	for _, id := range ids {
		o.data.Want("OK", "SET", key, id, "POINT", 1, 2)
	}
}

func (o *operator) jobs(hook, filter string) gjson.Result {
	o.t.Helper()
	return o.do(jobsTwin(hook, filter)).Get("jobs")
}

// awaitJobs waits until the raw JSON at a path of a hook's jobs is as wanted, and returns them.
func (o *operator) awaitJobs(hook, path, want string) (jobs gjson.Result) {
	o.t.Helper()
	harness.Eventually(o.t, fmt.Sprintf("%s of the jobs of %q to be %s", path, hook, want), func() bool {
		jobs = o.jobs(hook, "")
		return jobs.Get(path).Raw == want
	})
	return jobs
}

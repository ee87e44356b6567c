package brokers

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"latlng/tests/harness"
)

const vans = 20

// setHook defines a hook that has one event for each move.
func setHook(c *harness.Client, name, url string, options ...any) {
	c.Want(1, slices.Concat([]any{"SETHOOK", name, url}, options, []any{"WITHIN", "fleet", "FENCE", "DETECT", "inside", "BOUNDS", 0, 0, 1, 1})...)
}

// A fleet numbers each van's moves from 1.
type fleet struct{ moves int }

func (f *fleet) move(c *harness.Client, times int) {
	for range times {
		f.moves++
		for van := range vans {
			c.Send("SET", "fleet", fmt.Sprint("van", van), "FIELD", "n", f.moves, "POINT", 0.5, 0.5)
		}
	}
	for range times * vans {
		c.Receive()
	}
}

// check requires every move, in order. Delivery is at least once, so it drops repeats as a consumer would.
func (f *fleet) check(t *testing.T, deliveries []delivery) {
	t.Helper()
	seen := map[string]bool{}
	byVan := numbers(slices.DeleteFunc(deliveries, func(d delivery) bool {
		id := gjson.Get(d.body, "event_id").Str
		repeat := seen[id]
		seen[id] = true
		return repeat
	}))
	for van := range vans {
		got := byVan[fmt.Sprint("van", van)]
		if len(got) != f.moves || !slices.IsSorted(got) {
			t.Fatalf("of %d moves, van %d has %v", f.moves, van, got)
		}
	}
}

func awaitDrained(tb testing.TB, server *harness.Server) {
	tb.Helper()
	harness.Eventually(tb, "the queue to drain", func() bool {
		return server.Metric("latlng_webhook_queue_ready") == 1 && server.Metric("latlng_webhook_jobs_pending")+server.Metric("latlng_webhook_jobs_leased") == 0
	})
}

// First the service and then latlng is killed, each with events on their way.
func (r *rig) testServer(t *testing.T) {
	const batch = 5
	var f fleet
	var arrived []delivery
	read, server := r.open(t, "server"), harness.Start(t, "--webhook-retry-max-backoff-ms", "200")
	c, connections := server.Dial(), r.gate.count(&r.gate.accepted)
	setHook(c, "yard", r.urlOf("server"), "HOLD", "1h", "TIMEOUT", 30_000)
	if c.Do("HOOKS", "*"); r.gate.count(&r.gate.accepted) != connections {
		t.Error("defining a hook connected")
	}
	c.Do("OUTPUT", "json")
	if reply := c.JSON("TESTHOOK", "yard"); !reply.Get("test.delivered").Bool() {
		t.Fatalf("TESTHOOK: %s", reply)
	}
	interrupt := func() {
		f.move(c, batch)
		r.gate.holdAll()
		f.move(c, batch)
		harness.Eventually(t, "events on their way", func() bool { return r.gate.count(&r.gate.waiting) > 0 })
	}

	interrupt()
	if r.volatile { // it loses even what it has confirmed, as the manual says
		arrived = read()
	}
	r.kill()
	r.gate.sever()
	f.move(c, batch)
	server.WaitLog("endpoint down")
	r.gate.holdAll() // until there is a consumer again
	r.start(t)
	read = r.open(t, "server")
	r.gate.release()
	awaitDrained(t, server)

	interrupt()
	server.Kill()
	r.gate.sever()
	server.Start()
	f.move(server.Dial(), batch)
	awaitDrained(t, server)

	arrived = append(arrived, read()...)
	if !slices.ContainsFunc(arrived, func(d delivery) bool { return gjson.Get(d.body, "test").Bool() }) {
		t.Error("the test event did not arrive")
	}
	f.check(t, arrived)
	server.Stop()
}

func TestAFailoverListMixesSchemes(t *testing.T) {
	t.Parallel()
	primary := schemes[slices.IndexFunc(schemes, func(s scheme) bool { return s.name == "nats-jetstream" })].rig(t)
	read, server := primary.open(t, "events"), harness.Start(t)
	c, subscriber := server.Dial(), server.Dial()
	subscriber.Do("SUBSCRIBE", "spare")
	setHook(c, "yard", "kafka://"+harness.QuietAddr(t)+"/events, "+primary.urlOf("events")+",local://spare", "TIMEOUT", 30_000)

	var f fleet
	f.move(c, 3)
	awaitDrained(t, server)
	arrived := read()
	f.check(t, slices.Clone(arrived))

	primary.kill()
	f.move(c, 3)
	for range 3 * vans {
		_, event := subscriber.Message()
		arrived = append(arrived, delivery{body: event.Raw})
	}
	f.check(t, arrived)
}

func TestNoCredentialIsShown(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, "--log-level", "debug", "--webhook-retry-count", "0")
	c, monitor, closed := server.Dial(), server.Dial(), harness.QuietAddr(t)
	monitor.Do("MONITOR")
	urls := []string{"kafka://" + login + closed + "/t", "nats://" + closed + "/s?token=" + password}
	for _, s := range schemes {
		urls = append(urls, fmt.Sprintf(s.url, closed, "t"))
	}
	var shown []string
	for i, url := range urls {
		setHook(c, fmt.Sprint("hook", i), url)
		shown = append(shown, fmt.Sprint(monitor.Receive()))
	}
	_, err := c.Try("SETHOOK", "refused", urls[1]+"&colour=red", "WITHIN", "fleet", "FENCE", "BOUNDS", 0, 0, 1, 1)
	if err == nil || !strings.Contains(err.Error(), "unknown option 'colour'") {
		t.Errorf("an unknown option: %v", err)
	}
	c.Do("SET", "fleet", "van", "POINT", 0.5, 0.5)
	server.WaitMetric("latlng_webhook_jobs_dead_letter", float64(len(urls)))

	shown = append(shown, fmt.Sprint(err, c.Do("HOOKS", "*"), c.Do("JOBS"), c.Do("QUEUE")))
	for i := range urls {
		shown = append(shown, fmt.Sprint(c.Do("TESTHOOK", fmt.Sprint("hook", i))))
	}
	for _, path := range []string{"/metrics", "/hooks", "/admin/webhook-queue", "/admin/webhook-queue/jobs"} {
		shown = append(shown, server.HTTP(http.MethodGet, path, "").Want(http.StatusOK).Body)
	}
	server.Stop()
	shown = append(shown, server.Log(), harness.StartTool(t, nil, "aof", "dump", server.Dir).Succeeds("nats://"))
	for _, text := range shown {
		if i := strings.Index(text, password); i >= 0 {
			t.Errorf("the password is shown: %s", text[max(0, i-200):i+len(password)])
		}
	}
}

// BenchmarkDrain times latlng-server as it delivers a backlog about 10,000 vans. It includes the work
// of the service, and of the gate.
func BenchmarkDrain(b *testing.B) {
	for _, scheme := range schemes {
		b.Run(scheme.name, func(b *testing.B) {
			r, server := scheme.rig(b), harness.Start(b)
			if !r.volatile || r.name == "sqs" { // the others' consumers would fill up
				r.open(b, "bench")
			}
			c := server.Dial()
			setHook(c, "yard", r.urlOf("bench"))
			c.Do("PAUSEHOOK", "yard")
			for left := b.N; left > 0; left -= 1000 {
				for i := range min(left, 1000) {
					c.Send("SET", "fleet", (left-i)%10_000, "FIELD", "n", left, "POINT", 0.5, 0.5)
				}
				for range min(left, 1000) {
					c.Receive()
				}
			}
			server.WaitMetric("latlng_webhook_jobs_pending", float64(b.N))
			b.ResetTimer()
			c.Do("RESUMEHOOK", "yard")
			awaitDrained(b, server)
			b.StopTimer()
			if dead := server.Metric("latlng_webhook_jobs_dead_letter"); dead > 0 {
				b.Fatalf("%v dead letters", dead)
			}
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "events/s")
		})
	}
}

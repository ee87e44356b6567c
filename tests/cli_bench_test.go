package tests

import (
	"math"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"latlng/internal/cli/bench"
	"latlng/tests/harness"
)

// startInUse starts a server with data of its own, and returns a check that it has that and nothing else.
func startInUse(t *testing.T, args ...string) (*harness.Server, func()) {
	server := harness.Start(t, args...)
	c := server.Dial()
	fenceOnce(c, "yard", harness.NewReceiver(t).URL)
	c.Do("SET", "fleet", "truck0", "POINT", 5, 5)
	objects := c.Do("SCAN", "fleet")
	return server, func() {
		t.Helper()
		c.Want([]string{"fleet"}, "KEYS", "*")
		c.Want(objects, "SCAN", "fleet")
		c.Want([]any{}, "CHANS", "*")
		// This lists subscriptions too, and deleted hooks that still have jobs.
		if hooks := server.HTTP(http.MethodGet, "/admin/webhook-queue/hooks", "").Get("hooks.#.hook").Raw; hooks != `["yard"]` {
			t.Errorf("the queue has %s", hooks)
		}
	}
}

func TestBenchRunsEveryWorkloadAndLeavesNothing(t *testing.T) {
	t.Parallel()
	server, unchanged := startInUse(t, "--enable-api-event-queue")
	var names []string
	for _, w := range bench.Workloads() {
		if w.Broker == "" {
			names = append(names, w.Name)
		}
	}
	out := server.Tool(append([]string{"bench", "--scale", "0.001", "--rounds", "1", "--json"}, names...)...).Succeeds()
	var measured []string
	for _, result := range gjson.Get(out, "results").Array() {
		name, _, _ := strings.Cut(result.Get("name").Str, "/")
		measured = append(measured, name)
		// So few points are lost in the noise of the server's memory.
		if figure := result.Get("medians.0"); figure.Type != gjson.Number || figure.Num <= 0 && !strings.HasPrefix(result.Get("unit").Str, "bytes/") {
			t.Errorf("no figure in %s", result.Raw)
		}
	}
	if !slices.Equal(slices.Compact(measured), names) {
		t.Errorf("measured %q, want %q", measured, names)
	}
	unchanged()
}

func TestBenchComparesTwoServers(t *testing.T) {
	t.Parallel()
	first, second := harness.Start(t), harness.Start(t, "--requirepass", "sesame")
	args := []string{"bench", "within", "latency", "--scale", "0.002", "--against", second.Addr, "--against-password", "sesame"}
	first.Tool(args...).Succeeds("B is latlng", "RATIO", "queries/s")
	got := gjson.Get(first.Tool(append(args, "--json")...).Succeeds(), "results")
	for ratio, want := range map[string]float64{
		"0.ratio": got.Get("0.medians.0").Num / got.Get("0.medians.1").Num,
		"1.ratio": got.Get("1.medians.1").Num / got.Get("1.medians.0").Num, // a shorter wait is better
	} {
		if same := math.Abs(got.Get(ratio).Num/want-1) < 1e-9; !same {
			t.Errorf("%s is not %v in %s", ratio, want, got.Raw)
		}
	}
}

func TestBenchDrainsToABrokerAgainstTheSecondServersHTTP(t *testing.T) {
	t.Parallel()
	first, second, broker := harness.Start(t), harness.Start(t), harness.Start(t) // latlng takes PUBLISH as Redis does
	run := first.Tool("bench", "drain-kafka", "drain-redis", "--scale", "0.001", "--rounds", "1", "--against", second.Addr,
		"--redis", "redis://"+broker.Addr+"/events")
	if out := run.Succeeds("drain-redis"); strings.Contains(out, "drain-kafka") || !strings.Contains(run.Output(), "drain-kafka is skipped") {
		t.Errorf("without --kafka:\n%s", run.Output())
	}
	if published := broker.Metric(`latlng_commands_total{command="publish"}`); published != 200 {
		t.Errorf("the broker got %v events, want the first server's 200", published)
	}
	first.Tool("bench", "drain-nats", "--nats", "http://"+broker.AdminAddr).Fails("--nats takes a nats:// URL")
}

func TestBenchCleansUpWhenStopped(t *testing.T) {
	t.Parallel()
	server, unchanged := startInUse(t, "--webhook-concurrency-limit", "1")
	run := server.Tool("bench", "deliver-20ms")
	harness.Eventually(t, "a backlog", func() bool { return server.Metric("latlng_webhook_jobs_pending") > 100 })
	run.Interrupt().Fails("interrupt")
	unchanged()

	server.Tool("bench", "flood-subs").Fails("CONFIG SET enable_api_event_queue yes")
	server.Tool("bench", "restart").Fails("cannot be measured")
	server.Tool("bench", "--scale", "NaN").Fails("--scale")
	server.Dial().Do("CONFIG", "SET", "maxmemory", "1kb")
	harness.Eventually(t, "the limit to bite", func() bool {
		_, err := server.Dial().Try("SET", "fleet", "truck0", "POINT", 5, 5)
		return err != nil
	})
	server.Tool("bench", "move", "--scale", "0.001").Fails("OOM")
	unchanged()
}

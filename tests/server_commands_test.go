package tests

import (
	"fmt"
	"net/http"
	"testing"

	"latlng/tests/harness"
)

func TestServerAndInfoDescribeTheData(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	c := server.Dial()
	c.Do("SET", "fleet", "a", "POINT", 1, 2)
	c.Do("SET", "zones", "b", "OBJECT", `{"type":"LineString","coordinates":[[0,0],[1,1],[2,0]]}`)
	c.Do("SET", "zones", "c", "STRING", "text")
	c.Do(words(setChan)...)
	c.Do("READONLY", "yes")

	wantText(t, fmt.Sprintf("%q", c.Do("SERVER")), `"num_objects" "3"`, `"read_only" "true"`)
	wantText(t, c.Do("INFO").(string), "# Server\r\n", "\r\nconnected_clients:1\r\n", "\r\n\r\n# Replication\r\n")
	c.Want("# Replication\r\nrole:master\r\nconnected_slaves:0\r\n", "INFO", "REPLICATION")
	c.Want("", "INFO", "nosuch")
	c.WantError("invalid argument 'x'", "SERVER", "x")
	role := c.Do("ROLE").([]any)
	expect(t, "[master []]")([]any{role[0], role[2]}, nil)

	c.Do("OUTPUT", "json")
	expect(t, fmt.Sprintf("[2,3,4,1,1,true,%d]", server.Pid()))(
		c.JSON("SERVER").Get("stats.[num_collections,num_objects,num_points,num_strings,num_hooks,read_only,pid]"), nil)
	expect(t, `[3,1,"leader",true]`)(
		c.JSON("SERVER", "EXT").Get("stats.[tile38_num_objects,tile38_connected_clients,tile38_type,tile38_aof_enabled]"), nil)
	expect(t, `["master",1]`)(c.JSON("INFO").Get("info.[role,aof_enabled]"), nil)
	expect(t, `["master",[]]`)(c.JSON("ROLE").Get("role.[role,slaves]"), nil)
}

func TestTile38sReplicationSaysWhatReplacesIt(t *testing.T) {
	t.Parallel()
	c := harness.Start(t).Dial()
	for _, line := range []string{"FOLLOW 127.0.0.1 1", "SLAVEOF 127.0.0.1 1", "FOLLOW no one", "AOF 0", "AOFMD5 0 0"} {
		c.WantError("replicated log", words(line)...)
	}
}

func TestServerCommandsNeedAnUnconfinedUser(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, "--users", `[
		{name = "writer", password = "w", role = "write"},
		{name = "tenant", password = "t", role = "admin", collections = ["acme:*"]}]`)
	c := server.Dial()
	c.Want("OK", "HEALTHZ")
	c.WantError("authentication required", "SERVER")
	for user, password := range map[string]string{"writer": "w", "tenant": "t"} {
		c.Want("OK", "AUTH", user, password)
		for _, line := range []string{"CONFIG GET *", "CONFIG SET requirepass mine", "CONFIG REWRITE", "GC", "AOFSHRINK"} {
			c.WantError("NOPERM", words(line)...)
		}
	}
	c.Want("OK", "AUTH", "tenant", "t")
	c.WantError("NOPERM", "SERVER")
	wantText(t, c.Do("INFO").(string), "role:master") // clients ask this as they connect
}

func TestCompactionShrinksTheLog(t *testing.T) {
	t.Parallel()
	for name, args := range map[string][]string{
		"on demand":     {"--compaction-min-size", "0", "--compaction-growth-percent", "0"},
		"automatically": {"--compaction-min-size", "16kb"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := harness.Start(t, args...)
			c := server.Dial()
			const moves = 2000
			for i := range moves {
				c.Send("SET", "fleet", "truck", "POINT", 1, i%100)
			}
			for range moves {
				c.Receive()
			}
			if name == "on demand" {
				expect(t, "0")(server.Metric("latlng_compactions_total"), nil)
				c.Want("OK", "AOFSHRINK")
			}
			harness.Eventually(t, "the log to shrink", func() bool {
				return server.Metric("latlng_compactions_total") > 0 && server.Metric("latlng_aof_size_bytes") <= 16<<10
			})
			server.Kill()
			server.Start()
			server.Dial().Want([]string{"1", "99"}, "GET", "fleet", "truck", "POINT")
		})
	}
}

func TestMetricsStartAtZeroAndFollowTheWork(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, "--webhook-retry-count", "1", "--webhook-retry-initial-backoff-ms", "1")
	after := map[string]float64{
		"latlng_hook_attempts_total":        3,
		"latlng_hook_success_total":         1,
		"latlng_hook_failure_total":         2,
		"latlng_hook_retry_total":           1,
		"latlng_hook_dead_letter_total":     1,
		"latlng_geofence_eval_errors_total": 0,
		"latlng_expired_objects_total":      1,
		"latlng_webhook_jobs_pending":       0,
		"latlng_webhook_jobs_leased":        0,
		"latlng_webhook_jobs_dead_letter":   1,
		"latlng_objects":                    2,
		"latlng_connections":                1,

		`latlng_lane_attempts_total{lane="geofence"}`:                     3,
		`latlng_lane_attempts_total{lane="subscription"}`:                 0,
		`latlng_webhook_attempt_duration_seconds_count{lane="geofence"}`:  3,
		`latlng_webhook_delivery_duration_seconds_count{lane="geofence"}`: 1,
	}
	for name := range after {
		if got := server.Metric(name); got != 0 {
			t.Errorf("%s starts at %v", name, got)
		}
	}
	receiver := harness.NewReceiver(t)
	receiver.Answer(harness.Status(500), harness.Status(500), harness.Status(200))
	c := server.Dial()
	enterYard(c, receiver)
	receiver.Take(2)
	c.Do("SET", "fleet", "van", "POINT", 45, 45)
	c.Do("SET", "others", "brief", "EX", 0.01, "POINT", 0, 0)
	for name, want := range after {
		server.WaitMetric(name, want)
	}
	for _, name := range []string{"latlng_aof_size_bytes", "latlng_aof_sync_duration_seconds_count", `latlng_commands_total{command="set"}`, "go_goroutines"} {
		if server.Metric(name) <= 0 {
			t.Errorf("%s is still zero", name)
		}
	}
	server.HTTP(http.MethodGet, "/healthz", "").Want(http.StatusOK)
}

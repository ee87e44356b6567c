package tests

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"latlng/tests/harness"
)

// wantAlerts has promtool run the manual's rules over half an hour in which a server's metrics stay
// as they are now, and requires that exactly these alerts fire. Rules about increases stay silent.
func wantAlerts(t *testing.T, server *harness.Server, alerts ...string) {
	t.Helper()
	var series, firing []string
	for line := range strings.Lines(server.HTTP(http.MethodGet, "/metrics", "").Want(http.StatusOK).Body) {
		if i := strings.LastIndex(line, " "); strings.HasPrefix(line, "latlng_") {
			series = append(series, fmt.Sprintf(`{series: %q, values: "%s+0x30"}`, line[:i], strings.TrimSpace(line[i:])))
		}
	}
	for _, name := range alerts {
		firing = append(firing, fmt.Sprintf(`{labels: '{alertname="%s"}', value: 1}`, name))
	}
	testRules(t, series, "alertname", firing)
}

// testRules requires that some series make exactly these alerts fire, counted by some labels.
func testRules(t *testing.T, series []string, labels string, firing []string) {
	t.Helper()
	if _, err := exec.LookPath("promtool"); err != nil {
		harness.Missing(t, "promtool", "install the package prometheus")
	}
	rules, err := filepath.Abs("../docs/alerts.yml")
	if err != nil {
		t.Fatal(err)
	}
	test := fmt.Sprintf(`
rule_files: [%q]
tests:
  - interval: 1m
    input_series: [%s]
    promql_expr_test: [{expr: 'count by (%s) (ALERTS{alertstate="firing"})', eval_time: 30m, exp_samples: [%s]}]
`, rules, strings.Join(series, ","), labels, strings.Join(firing, ","))
	output(t, program(t, "promtool", "check", "rules", rules), "")
	output(t, program(t, "promtool", "test", "rules", harness.WriteFile(t, "test.yml", test)), "")
}

func TestTheLaneAlertFiresBeforeWritesAreRefused(t *testing.T) {
	t.Parallel()
	for limit, metric := range map[string]string{
		"--webhook-max-dead-letters": "latlng_webhook_jobs_dead_letter", "--webhook-max-queue-depth": "latlng_webhook_jobs_pending",
	} {
		t.Run(limit, func(t *testing.T) {
			t.Parallel()
			o, receiver := newOperator(t, false, limit, "100"), harness.NewReceiver(t)
			receiver.Answer(harness.Status(http.StatusBadRequest))
			o.do(setHookTwin("yard", receiver.URL, noRetries))
			if metric == "latlng_webhook_jobs_pending" {
				o.data.Do("PAUSEHOOK", "yard")
			}
			fill := func(n, total int) {
				sendMany(o.data, n, func(i int) []any { return []any{"SET", "yard", i, "POINT", 1, 2} })
				o.server.WaitMetric(metric, float64(total))
			}
			fill(70, 70)
			wantAlerts(t, o.server)
			fill(15, 85)
			wantAlerts(t, o.server, "LatlngGeofenceLaneNearlyFull")
			fill(1, 86)
		})
	}
}

func TestAnAlertFiresWhileAnEndpointIsDown(t *testing.T) {
	t.Parallel()
	o, s := newOperator(t, false, quickRetries...), newService(t, http.StatusServiceUnavailable, 0)
	o.do(setHookTwin("yard", s.URL, holdADay))
	o.report("yard", "van")
	o.server.WaitMetric("latlng_webhook_endpoints_down", 1)
	wantAlerts(t, o.server, "LatlngEndpointDown")
	s.status.Store(0)
	o.server.WaitMetric("latlng_webhook_endpoints_down", 0)
	wantAlerts(t, o.server)
}

func TestAClusterWithoutALeaderIsNotHiddenByAnother(t *testing.T) {
	t.Parallel()
	testRules(t, []string{
		`{series: 'latlng_cluster_leader{job="latlng",instance="a",cluster_name="eu"}', values: "1+0x30"}`,
		`{series: 'latlng_cluster_leader{job="latlng",instance="b",cluster_name="eu"}', values: "0+0x30"}`,
		`{series: 'latlng_cluster_leader{job="latlng",instance="c",cluster_name="us"}', values: "0+0x30"}`,
	}, "alertname, cluster_name", []string{`{labels: '{alertname="LatlngNoLeader",cluster_name="us"}', value: 1}`})
}

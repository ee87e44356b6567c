package tests

import (
	"net"
	"os"
	"strings"
	"testing"

	"latlng/tests/harness"
)

func TestDemo(t *testing.T) {
	t.Parallel()
	temp := t.TempDir()
	_, taken, _ := net.SplitHostPort(strings.TrimPrefix(harness.NewReceiver(t).URL, "http://"))
	demo := harness.StartTool(t, []string{"TMPDIR=" + temp, "TMP=" + temp}, "demo", "--port", taken, "--admin-port", taken)
	console := demo.Await(`Console +http://(\S+)/`)

	subscriber := harness.Dial(t, "127.0.0.1:"+demo.Await(`redis-cli -p (\d+) `), nil)
	subscriber.Do("SUBSCRIBE", "movements")
	demo.Await(`dispatch .* 200  delivered`)
	demo.Await(`billing .* 503  down; latlng holds`)
	demo.Await(`dispatch .* 422  failed; now a dead letter`)
	harness.Eventually(t, "a dead letter in the queue", func() bool {
		return strings.Contains(harness.StartTool(t, nil, "queue", "jobs", "dispatch", "--admin-addr", console).Succeeds(), "exhausted")
	})
	if _, event := subscriber.Message(); !event.Get("zone.id").Exists() {
		t.Errorf("the channel has %s", event.Raw)
	}

	if made, _ := os.ReadDir(temp); len(made) != 1 {
		t.Fatalf("the demo made %v", made)
	}
	demo.Interrupt().Succeeds()
	if left, _ := os.ReadDir(temp); len(left) != 0 {
		t.Fatalf("the demo left %v", left)
	}
}

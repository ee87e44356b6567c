package tests

import (
	"testing"

	"latlng/tests/harness"
)

func TestPullPrintsAndAcknowledges(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	server.Tool("pull", "jobs", "g").Fails("no hook feeds the stream")
	c := server.Dial()
	pullHook(c, "stream://jobs")
	run := server.Tool("pull", "jobs", "g")
	c.Do(cross("van", 0)...)
	c.Do(cross("van", 1)...)
	run.Await(`^\{.*"detect":"enter".*\}\n\{.*"detect":"exit".*\}\n$`)
	run.Interrupt().Succeeds()
	c.Want(0, "XLEN", "jobs")
}

// No object is written, so nothing is sent to these.
func TestHookCreateTakesEveryScheme(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	file := harness.WriteFile(t, "yard.geojson", `{"type":"Polygon","coordinates":[[[0,0],[1,0],[1,1],[0,0]]]}`)
	for _, url := range []string{
		"stream://jobs", "local://yard", "kafka://127.0.0.1:1/yard", "nats://127.0.0.1:1/yard", "amqp://127.0.0.1:1/yard",
		"mqtt://127.0.0.1:1/yard", "redis://127.0.0.1:1/yard", "grpc://127.0.0.1:1", "sqs://us-east-1:123456789012/yard?endpoint=http://127.0.0.1:1",
	} {
		server.Tool("hook", "create", "yard", file, "--key", "fleet", "--url", url).Succeeds("saved")
	}
}

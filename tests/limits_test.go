package tests

import (
	"fmt"
	"io"
	"math"
	"net/http"
	"strings"
	"testing"

	"latlng/tests/harness"
)

// wantHangUp reads to the end of a connection that the server must close, and returns what came.
func wantHangUp(t *testing.T, c *harness.Client) string {
	t.Helper()
	text, err := io.ReadAll(c)
	if err != nil {
		t.Fatalf("got %.100q and %v, want the server to hang up", text, err)
	}
	return string(text)
}

func TestEachLimitRefusesClearly(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, "--max-request-size", "200kb", "--max-arguments", "20", "--max-reply-buffer", "10kb",
		"--max-transaction-size", "10kb", "--script-max-memory", "1mb", "--http-max-body-size", "1kb")
	// A header is enough: the server does not wait for what it announces.
	for request, refusal := range map[string]string{
		"*2\r\n$4\r\nECHO\r\n$300000\r\n":     "204800",
		"*1\r\n$9223372036854775807\r\n":      "Protocol error",
		"*21\r\n":                             "20",
		"ECHO " + strings.Repeat("x ", 1<<15): "65536",
	} {
		c := server.Dial()
		if _, err := io.WriteString(c, request); err != nil {
			t.Fatal(err)
		}
		wantText(t, wantHangUp(t, c), "-ERR Protocol error", refusal)
	}

	c, big := server.Dial(), strings.Repeat("x", 11<<10)
	c.Want("OK", "SET", "notes", "big", "STRING", big)
	c.WantError("10240", "GET", "notes", "big")
	c.Do("MULTI")
	c.Do("DEL", "notes", "big")
	c.WantError("10240", "SET", "notes", "bigger", "STRING", big)
	c.WantError("EXECABORT", "EXEC")
	c.WantError("128", "SET", "fleet", "deep", "OBJECT", `{"type":"Point","coordinates":[1,2],"x":`+strings.Repeat("[", 100_000))
	c.WantError("out of memory", "EVAL", "return #string.rep('x', 2000000)", 0)
	c.WantError("65536", "EVAL", strings.Repeat(" ", 65537), 0)
	server.HTTP(http.MethodPost, "/hooks", big).Want(http.StatusRequestEntityTooLarge)
	server.HTTP(http.MethodGet, "/hooks", "", "X-Big: "+strings.Repeat(big, 7)).Want(http.StatusRequestHeaderFieldsTooLarge)
	c.Want(1, "EXISTS", "notes", "big")
}

func TestScriptTimeAndConnectionsAreLimited(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, "--script-timeout-ms", "20", "--max-connections", "1")
	c := server.Dial()
	c.WantError("out of time", "EVAL", "while true do pcall(function() while true do end end) end", 0)
	wantText(t, wantHangUp(t, server.Dial()), "max number of clients reached")
	c.Want("OK", "SET", "fleet", "a", "POINT", 1, 2)
}

func TestStrangersCannotKeepAConnection(t *testing.T) {
	t.Parallel()
	certificate := harness.NewCertificate(t)
	secure := harness.Start(t, "--auth-timeout-ms", "20", "--tls-cert-file", certificate.CertFile, "--tls-key-file", certificate.KeyFile)
	wantHangUp(t, secure.Dial()) // which never begins a handshake

	guarded := harness.Start(t, "--auth-timeout-ms", "2000", "--requirepass", "pw")
	member := guarded.Dial()
	member.Do("AUTH", "pw")
	silent, chatty := guarded.Dial(), guarded.Dial()
	harness.Eventually(t, "a client that only pings to be closed", func() bool {
		_, err := chatty.Try("PING")
		return err != nil
	})
	wantHangUp(t, silent)
	member.Want(0, "DBSIZE")
}

func TestASlowSubscriberIsDroppedAndHoldsUpNobody(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, "--max-subscriber-buffer", "1mb", "--storage", "memory")
	c, slow, live, keen := server.Dial(), server.Dial(), server.Dial(), server.Dial()
	c.Do("SETCHAN", "yard", "NEARBY", "fleet", "DETECT", "inside", "POINT", 1, 2, 100)
	slow.Do("SUBSCRIBE", "yard")
	keen.Do("SUBSCRIBE", "yard")
	live.Do("NEARBY", "fleet", "FENCE", "POINT", 1, 2, 100)
	note := strings.Repeat("x", 200<<10)
	harness.Eventually(t, "both to be dropped", func() bool {
		c.Want("OK", "SET", "fleet", "a", "FIELD", "note", note, "POINT", 1, 2)
		keen.Message()
		return server.Metric("latlng_slow_subscribers_total") == 2
	})
	c.Want(1, "PUBLISH", "yard", "to the one that is left")
}

func TestAFullQueueRefusesWritesAndDropsNoEvent(t *testing.T) {
	t.Parallel()
	receiver := harness.NewReceiver(t)
	server := harness.Start(t, "--webhook-max-queue-depth", "3", "--webhook-max-dead-letters", "2", "--webhook-retry-count", "0")
	c := server.Dial()
	c.Do("SETHOOK", "yard", receiver.URL, "NEARBY", "fleet", "DETECT", "enter", "POINT", 1, 2, 100)
	enter := func(id string) []any { return []any{"SET", "fleet", id, "POINT", 1, 2} }
	fill := func(prefix string) {
		t.Helper()
		c.Do("PAUSEHOOK", "yard")
		for i := range 3 {
			c.Want("OK", enter(fmt.Sprint(prefix, i))...)
		}
		c.WantError("queue is full", enter("refused")...)
		c.Want(0, "EXISTS", "fleet", "refused")
		c.Want("OK", "SET", "fleet", "elsewhere", "POINT", 50, 50)
	}

	fill("delivered")
	c.Do("RESUMEHOOK", "yard")
	for _, request := range receiver.Take(3) {
		wantText(t, request.Get("id").Str, "delivered")
	}
	server.WaitMetric(`latlng_lane_room_jobs{lane="geofence"}`, 3)
	fill("purged")
	c.Want(3, "PURGE", "yard")

	receiver.Answer(harness.Status(http.StatusServiceUnavailable))
	fill("dead")
	c.Do("RESUMEHOOK", "yard")
	server.WaitMetric("latlng_webhook_jobs_dead_letter", 3)
	server.Stop()
	server.Start()
	c = server.Dial()
	c.WantError("queue is full", enter("refused")...)
	c.Do("FLUSHDB")
	c.Do("SETHOOK", "yard", receiver.URL, "NEARBY", "fleet", "DETECT", "enter", "POINT", 1, 2, 100)
	fill("flushed")
}

// island returns a polygon with a ragged shore, about a radius from its centre.
func island(lon, lat, radius float64, vertices int) string {
	text := []byte(`{"type":"Polygon","coordinates":[[`)
	for i := range vertices + 1 {
		angle := 2 * math.Pi * float64(i%vertices) / float64(vertices)
		r := radius * (1 + 0.1*math.Sin(17*angle) + 0.01*math.Sin(1009*angle))
		text = fmt.Appendf(text, "[%.7f,%.7f],", lon+r*math.Cos(angle), lat+r*math.Sin(angle))
	}
	return string(text[:len(text)-1]) + "]]}"
}

// archipelago returns a FeatureCollection of at least size bytes. Its first island is at 1,1.
func archipelago(size int) string {
	text := []byte(`{"type":"FeatureCollection","features":[`)
	for i := 0; len(text) < size; i++ {
		shape := island(float64(1+i%60), float64(1+i/60), 0.4, 500)
		text = fmt.Appendf(text, `{"type":"Feature","id":"island%d","geometry":%s,"properties":{}},`, i, shape)
	}
	return string(text[:len(text)-1]) + "]}"
}

func TestLargeShapesAreObjectsAndFences(t *testing.T) {
	if harness.Race() {
		t.Skip("one goroutine parses these, and the race detector makes that take minutes")
	}
	t.Parallel()
	shapes := map[string]string{"coast": island(1, 1, 5, 500_000), "islands": archipelago(30 << 20)}
	receiver, server := harness.NewReceiver(t), harness.Start(t, "--compaction-growth-percent", "0")
	c := server.Dial()
	c.Want("OK", "SET", "land", "coast", "OBJECT", shapes["coast"])
	c.Want("OK", "SET", "land", "islands", "OBJECT", shapes["islands"])
	c.Want(1, "SETHOOK", "coast", receiver.URL, "WITHIN", "fleet", "DETECT", "enter", "OBJECT", shapes["coast"])
	server.HTTP(http.MethodPut, "/hooks/islands",
		fmt.Sprintf(`{"endpoint":%q,"collection":"fleet","geofence":{"detect":["enter"],"zones":%s}}`, receiver.URL, shapes["islands"]),
	).Want(http.StatusCreated)
	stored := c.Do("GET", "land", "coast")

	server.Kill()
	server.Start()
	c = server.Dial()
	if c.Do("GET", "land", "coast") != stored {
		t.Error("the coast has changed")
	}
	c.Want(2, "INTERSECTS", "land", "COUNT", "POINT", 1, 1)
	c.Want(0, "INTERSECTS", "land", "COUNT", "POINT", -4, -4)
	c.Want("OK", "SET", "fleet", "ship", "POINT", -4, -4)
	c.Want("OK", "SET", "fleet", "truck", "POINT", 1, 1)
	var events []string
	for _, request := range receiver.Take(2) {
		events = append(events, request.Get("[hook,zone.id,id]").Raw)
	}
	wantText(t, fmt.Sprint(events), `["coast","truck"]`, `["islands","island0","truck"]`)
}

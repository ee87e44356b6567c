package tests

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"latlng/tests/harness"
)

// A pulled is an entry of the stream named jobs.
type pulled struct {
	id    string
	event gjson.Result
}

func pullHook(c *harness.Client, endpointAndOptions string) {
	c.Do(words("SETHOOK yard " + endpointAndOptions + " WITHIN fleet FENCE DETECT enter,exit BOUNDS 0 0 10 10")...)
}

// cross is a vehicle's nth move, from 0. Each enters or leaves the fence of pullHook.
func cross(vehicle string, n int) []any {
	return []any{"SET", "fleet", vehicle, "FIELD", "n", n, "POINT", 5 + 10*(n%2), 5}
}

func readGroup(consumer, options string) []any {
	return words("XREADGROUP GROUP g " + consumer + " " + options + " STREAMS jobs >")
}

func pulledIn(reply any) (entries []pulled) {
	if reply == nil {
		return nil
	}
	for _, entry := range reply.([]any)[0].([]any)[1].([]any) {
		parts := entry.([]any)
		entries = append(entries, pulled{parts[0].(string), gjson.Parse(parts[1].([]any)[1].(string))})
	}
	return entries
}

// pullOne waits for an entry, whose member must have a value.
func pullOne(t *testing.T, c *harness.Client, consumer, member, want string) pulled {
	t.Helper()
	entries := pulledIn(c.Do(readGroup(consumer, "COUNT 1 BLOCK 0")...))
	if len(entries) != 1 || entries[0].event.Get(member).String() != want {
		t.Fatalf("read %v, want %s to be %s", entries, member, want)
	}
	return entries[0]
}

// block returns a client whose read has found nothing, and waits. Only then is the PING before it answered.
func block(server *harness.Server, consumer string) *harness.Client {
	c := server.Dial()
	c.Send("PING")
	c.Send(readGroup(consumer, "BLOCK 0")...)
	c.Receive()
	return c
}

// A tally follows the events of cross through a stream's consumers.
type tally struct {
	t *testing.T

	mu          sync.Mutex
	seen, acked map[string]int // by vehicle, how many of its events
	total       int
}

// note takes entries that were read, and again if their XACK is confirmed. It returns how many events have come.
func (y *tally) note(entries []pulled, confirmed bool) int {
	y.mu.Lock()
	defer y.mu.Unlock()
	for _, e := range entries {
		vehicle, n := e.event.Get("id").Str, int(e.event.Get("fields.n").Int())
		switch {
		case confirmed:
			y.acked[vehicle] = max(y.acked[vehicle], n+1)
		case n == y.seen[vehicle]:
			y.seen[vehicle]++
			y.total++
		case n != y.seen[vehicle]-1 || n < y.acked[vehicle]: // only the latest may come again, if its XACK had no reply
			y.t.Errorf("event %d of %s came after %d were seen and %d acknowledged", n, vehicle, y.seen[vehicle], y.acked[vehicle])
		}
	}
	return y.total
}

// consume runs until its connection fails, and calls reached once goal events have come.
func (y *tally) consume(c *harness.Client, name string, goal int, reached func()) {
	defer reached()
	for {
		reply, err := c.Try(readGroup(name, "COUNT 7 BLOCK 0")...)
		if err != nil {
			return
		}
		entries, ack := pulledIn(reply), []any{"XACK", "jobs", "g"}
		if y.note(entries, false) >= goal {
			reached()
		}
		for _, e := range entries {
			ack = append(ack, e.id)
		}
		if reply, err = c.Try(ack...); err != nil {
			return
		}
		y.note(entries, reply == len(entries))
	}
}

func TestStreamLosesAndReordersNothingAcrossKills(t *testing.T) {
	t.Parallel()
	const vehicles, events, kills = 100, 2000, 3
	server := harness.Start(t, patientAttempts...)
	c := server.Dial()
	pullHook(c, "stream://jobs")
	sendMany(c, events, func(i int) []any { return cross(fmt.Sprint("v", i%vehicles), i/vehicles) })

	y := &tally{t: t, seen: map[string]int{}, acked: map[string]int{}}
	for round := 1; round <= kills+1; round++ {
		var consumers sync.WaitGroup
		enough, reached := context.WithCancel(t.Context())
		for i := range 3 {
			c := server.Dial()
			consumers.Go(func() { y.consume(c, fmt.Sprint(i), events*round/(kills+1), reached) })
		}
		if round > kills {
			awaitQueue(t, server, "[0,0,0]")
		} else {
			<-enough.Done()
		}
		server.Kill()
		consumers.Wait()
		reached()
		server.Start()
	}
	if y.total != events {
		t.Errorf("%d events came, want %d", y.total, events)
	}
}

func TestUnacknowledgedEntryIsRetriedAndThenADeadLetter(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, patientAttempts...)
	c := server.Dial()
	pullHook(c, "stream://jobs TIMEOUT 20 SCHEDULE 1ms")
	c.Do(cross("van", 0)...)
	first := pullOne(t, c, "ann", "detect", "enter")
	job := first.event.Get("job_id").Str
	second := pullOne(t, c, "bob", "job_id", job)
	c.Want(0, "XACK", "jobs", "g", first.id)
	awaitQueue(t, server, "[0,0,1]")
	c.Want(0, "XACK", "jobs", "g", second.id)
	c.Want(0, "XLEN", "jobs")
	server.Tool("queue", "job", job).Succeeds("exhausted", "no consumer acknowledged it")

	c.Do("ALTERHOOK", "yard", "UNSET", "TIMEOUT")
	c.Do("PAUSEHOOK", "yard")
	c.Want(1, "REDRIVE", "yard")
	waiting := block(server, "ann")
	c.Do("RESUMEHOOK", "yard")
	third := pulledIn(waiting.Receive())[0]
	c.Want(1, "XACK", "jobs", "g", third.id)
	server.Tool("queue", "job", job).Succeeds("success")
}

func TestHoldKeepsEntriesThatNobodyAcknowledges(t *testing.T) {
	t.Parallel()
	c := harness.Start(t).Dial()
	pullHook(c, "stream://jobs TIMEOUT 5 RETRIES 0 SCHEDULE 1ms HOLD 1h")
	c.Do(cross("van", 0)...)
	c.Do(cross("van", 1)...)
	for range 5 {
		pullOne(t, c, "ann", "detect", "enter")
	}
	c.Want(2, "XLEN", "jobs")
}

func TestLateAckLeavesAClaimedEntryAlone(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, patientAttempts...).Dial()
	pullHook(c, "stream://jobs")
	c.Do(cross("van", 0)...)
	c.Do(cross("van", 1)...)
	late := pullOne(t, c, "ann", "detect", "enter")
	claimed := c.Do("XCLAIM", "jobs", "g", "bob", 0, late.id, late.id, "JUSTID").([]any)
	c.Want(0, "XACK", "jobs", "g", late.id)
	c.Want(nil, readGroup("ann", "")...)
	c.Want(claimed, "XCLAIM", "jobs", "g", "bob", 0, claimed[0], "JUSTID")
	c.Want(1, "XDEL", "jobs", claimed[0])
	pullOne(t, c, "ann", "detect", "exit")
}

func TestBlockedReadEndsWithItsClientOrTheServer(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, patientAttempts...)
	c := server.Dial()
	pullHook(c, "stream://jobs")
	block(server, "gone").Close()
	harness.Eventually(t, "the client to be gone", func() bool { return strings.Count(c.Do("CLIENT", "LIST").(string), " addr=") == 1 })
	c.Do(cross("van", 0)...)
	pullOne(t, c, "ann", "detect", "enter")

	waiting := block(server, "bob")
	c.Do("XGROUP", "DESTROY", "jobs", "g")
	if _, err := waiting.TryReceive(); err == nil || !strings.HasPrefix(err.Error(), "NOGROUP") {
		t.Errorf("when its group was destroyed, a read got %v", err)
	}
	waiting = block(server, "bob")
	server.Stop()
	if reply := waiting.Receive(); reply != nil {
		t.Errorf("at shutdown, a read got %v", reply)
	}
}

// Each wait ends by interrupting a read of the socket, which TLS must survive.
func TestBlockedReadsOverTLS(t *testing.T) {
	t.Parallel()
	cert := harness.NewCertificate(t)
	server := harness.Start(t, "--tls-cert-file", cert.CertFile, "--tls-key-file", cert.KeyFile)
	server.TLS = cert.Config.Clone()
	server.TLS.ServerName = "127.0.0.1"
	c := server.Dial()
	pullHook(c, "stream://jobs")
	waiting := block(server, "ann")
	c.Do(cross("van", 0)...)
	waiting.Want(1, "XACK", "jobs", "g", pulledIn(waiting.Receive())[0].id)
	waiting.Want(nil, readGroup("ann", "BLOCK 1")...)
	waiting.Want(0, "XLEN", "jobs")
}

func TestStreamTakesTestsAndFailovers(t *testing.T) {
	t.Parallel()
	server, receiver := harness.Start(t, patientAttempts...), harness.NewReceiver(t)
	c, consumer := server.Dial(), server.Dial()
	pullHook(c, "stream://jobs")
	test := server.Tool("queue", "test", "yard")
	consumer.Want(1, "XACK", "jobs", "g", pullOne(t, consumer, "ann", "test", "true").id)
	test.Succeeds()

	// The stream gets what the receiver refuses.
	receiver.Answer(harness.Status(http.StatusServiceUnavailable), harness.Status(http.StatusOK))
	pullHook(c, receiver.URL+",stream://jobs")
	c.Do(cross("van", 0)...)
	refused := receiver.Next()
	consumer.Want(1, "XACK", "jobs", "g", pullOne(t, consumer, "ann", "job_id", refused.Get("job_id").Str).id)
	awaitQueue(t, server, "[0,0,0]")

	// The receiver gets what no consumer takes in time.
	pullHook(c, "stream://jobs,"+receiver.URL+" TIMEOUT 200 RETRIES forever")
	c.Do(cross("van", 1)...)
	if got := receiver.Next(); got.Get("detect").Str != "exit" {
		t.Errorf("the receiver got %s", got.Body)
	}
	awaitQueue(t, server, "[0,0,0]")
	consumer.Want(nil, readGroup("ann", "")...)
}

func TestAFailedReadGivesNoStreamAGroup(t *testing.T) {
	t.Parallel()
	c := harness.Start(t).Dial()
	pullHook(c, "stream://jobs")
	c.Do("XGROUP", "CREATE", "taken", "g", 0, "MKSTREAM")
	for _, other := range []string{"missing", "taken"} {
		c.WantError("NOGROUP", "XREADGROUP", "GROUP", "typo", "ann", "STREAMS", "jobs", other, ">", ">")
	}
	c.Want("OK", "XGROUP", "CREATE", "jobs", "g", 0)
}

func TestGroupAndEventsOutlastCompactionAndBackup(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	check := func(server *harness.Server) {
		c := server.Dial()
		c.WantError("add a hook", "XGROUP", "CREATE", "jobs", "other", 0)
		c.WantError("BUSYGROUP", "XGROUP", "CREATE", "acme/unfed", "g", 0)
		pullOne(t, c, "ann", "id", "van")
	}
	c := server.Dial()
	pullHook(c, "stream://jobs")
	c.Do("XGROUP", "CREATE", "acme/unfed", "g", 0, "MKSTREAM")
	c.Do(cross("van", 0)...)
	pullOne(t, c, "ann", "id", "van")
	c.Do("AOFSHRINK")
	server.WaitMetric("latlng_compactions_total", 1)
	server.Kill()
	server.Start()
	check(server)

	file, restored := filepath.Join(t.TempDir(), "backup"), harness.New(t)
	server.Tool("backup", file).Succeeds()
	harness.StartTool(t, nil, "restore", file, "--dir", restored.Dir).Succeeds()
	restored.Start()
	check(restored)

	server.Dial().Do("FLUSHDB")
	server.Kill()
	server.Start()
	server.Dial().Want("OK", "XGROUP", "CREATE", "jobs", "other", 0, "MKSTREAM")
}

func TestLongPollOutlastsTheBodyTimeout(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, "--http-body-timeout-ms", "500")
	pullHook(server.Dial(), "stream://jobs TIMEOUT 1000 SCHEDULE 1ms")
	server.Dial().Do(cross("van", 0)...)
	for deliveries := range int64(2) {
		if r := server.HTTP("POST", "/streams/jobs/groups/g/read?wait_ms=300000", "").Want(200); r.Get("entries.0.deliveries").Int() != deliveries+1 {
			t.Fatalf("got %s", r.Body)
		}
	}
}

package tests

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"latlng/tests/harness"
)

func addTrucks(c *harness.Client, n int) {
	const script = "for i = 1, tonumber(ARGV[1]) do redis.call('SET', 'fleet', 'truck' .. i, 'POINT', 1, 1) end"
	c.Do("EVAL", script, 0, n)
}

func TestALargeDeleteGoesAtItsSubscribersPace(t *testing.T) {
	t.Parallel()
	const trucks = 8000
	server := harness.Start(t, "--max-subscriber-buffer", "4mb", "--script-timeout-ms", "60000")
	c, subscriber := server.Dial(), server.Dial()
	addTrucks(c, trucks)
	// Its events are 32 MB in all.
	c.Do("SETCHAN", "yard", "META", "padding", strings.Repeat("x", 4000), "WITHIN", "fleet", "FENCE", "BOUNDS", 0, 0, 2, 2)
	subscriber.Do("SUBSCRIBE", "yard")
	if _, err := io.WriteString(c, "PDEL fleet truck*\r\n"); err != nil {
		t.Fatal(err)
	}
	seen := map[string]bool{}
	for range trucks {
		_, body := subscriber.Message()
		seen[body.Get("id").Str] = true
	}
	if deleted := fmt.Sprint(c.Receive()); len(seen) != trucks || deleted != fmt.Sprint(trucks) {
		t.Errorf("PDEL replied %s, and the subscriber heard of %d objects", deleted, len(seen))
	}
}

func TestADeleteThatNoQueueCouldTakeSaysSo(t *testing.T) {
	t.Parallel()
	server, receiver := harness.Start(t, "--webhook-max-queue-depth", "500"), harness.NewReceiver(t)
	c := server.Dial()
	addTrucks(c, 1000)
	c.Do("SETHOOK", "yard", receiver.URL, "WITHIN", "fleet", "FENCE", "BOUNDS", 0, 0, 2, 2)
	c.WantError("1000 webhook jobs, more than the queue's limit of 500", "PDEL", "fleet", "*")
	c.Want(1000, "SCAN", "fleet", "COUNT")
	c.Want(300, "PDEL", "fleet", "truck[123]??")
}

// The directory's log ends in the middle of PDEL fleet truck*.
func TestAStartFinishesALargeDeleteBeforeAnyoneSeesIt(t *testing.T) {
	t.Parallel()
	server := harness.New(t)
	if err := os.CopyFS(server.Dir, os.DirFS("../cmd/latlng/testdata/format-1-deletes")); err != nil {
		t.Fatal(err)
	}
	server.Start()
	if got := server.HTTP(http.MethodGet, "/collections", "").Want(http.StatusOK).Get("collections.0.objects").Int(); got != 1 {
		t.Errorf("%d objects are left, want only the van", got)
	}
	server.Dial().Want(1, "EXISTS", "fleet", "van")
}

func TestATransactionsChannelEventsCountAgainstMaxmemory(t *testing.T) {
	t.Parallel()
	const trucks = 1000
	server := harness.Start(t, "--maxmemory", "64mb")
	c := server.Dial()
	addTrucks(c, trucks)
	c.Do("SETCHAN", "r", "NEARBY", "fleet", "FENCE", "ROAM", "fleet", "*", 500)
	server.Dial().Do("SUBSCRIBE", "r")
	c.Do("MULTI")
	for i := range trucks { // 300 MB of events
		c.Do("SET", "fleet", fmt.Sprint("truck", i+1), "POINT", 1, 1.0001)
	}
	if refused := strings.Count(fmt.Sprint(c.Do("EXEC")), "OOM"); refused < trucks*9/10 || refused == trucks {
		t.Errorf("%d of %d writes were refused", refused, trucks)
	}
}

func TestRoamingThatNobodyHearsRefusesNoWrite(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "--maxmemory", "32mb").Dial()
	sendMany(c, 50_000, func(i int) []any { return []any{"SET", "fleet", i, "POINT", 1, 1 + float64(i)/1e8} })
	c.Want(1, "SETCHAN", "near", "NEARBY", "fleet", "FENCE", "ROAM", "fleet", "*", 500)
	c.Want("OK", "SET", "fleet", "van", "POINT", 1, 1)
}

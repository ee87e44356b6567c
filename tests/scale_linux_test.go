package tests

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"latlng/tests/harness"
)

var fullSize = flag.Bool("full-size", false, "run TestBacklogStaysOnDisk and TestChurnLeavesNothingBehind at full size")

// sized picks between a test's quick size and its full one.
func sized(quick, full int) int {
	if *fullSize {
		return full
	}
	return quick
}

// peakResident returns the most memory that the process has ever had resident, in MB.
func peakResident(t *testing.T, server *harness.Server) float64 {
	status := readFile(t, fmt.Sprintf("/proc/%d/status", server.Pid()))
	kB, err := strconv.ParseFloat(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindStringSubmatch(status)[1], 64)
	if err != nil {
		t.Fatal(err)
	}
	return kB * 1024 / 1e6
}

// liveHeap returns the heap after the two collections that empty Go's pools, in MB.
func liveHeap(server *harness.Server, c *harness.Client) float64 {
	c.Do("GC")
	c.Do("GC")
	return server.Metric("go_memstats_heap_alloc_bytes") / 1e6
}

// diskUsed returns the size of the data directory, in MB.
func diskUsed(t *testing.T, server *harness.Server) (total float64) {
	entries, err := os.ReadDir(server.Dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil { // a compaction may have removed it
			total += float64(info.Size()) / 1e6
		}
	}
	return total
}

// awaitMetric waits for work that may outlast the harness's patience at full size.
func awaitMetric(server *harness.Server, series string, want float64) {
	for *fullSize && server.Metric(series) != want {
		time.Sleep(50 * time.Millisecond)
	}
	server.WaitMetric(series, want)
}

func TestBacklogStaysOnDisk(t *testing.T) {
	t.Parallel()
	jobs := sized(50_000, 2_000_000)
	objects := jobs / 20
	receiver := harness.NewReceiver(t)
	receiver.Answer(harness.Hang)
	server := harness.Start(t, "--webhook-max-queue-depth", strconv.Itoa(jobs), "--compaction-growth-percent", "0")
	c := server.Dial()
	c.Want(1, "SETHOOK", "yard", receiver.URL, "RETRIES", "forever", "WITHIN", "fleet", "DETECT", "inside", "BOUNDS", 0, 0, 1, 1)
	empty := liveHeap(server, c)
	check := func(stage string) {
		t.Helper()
		c.WantError("queue is full", "SET", "fleet", "late", "POINT", 0.5, 0.5)
		awaitMetric(server, "latlng_webhook_queue_ready", 1)
		queue := server.HTTP(http.MethodGet, "/admin/webhook-queue", "")
		expect(t, strconv.Itoa(jobs))(queue.Get("pending").Int()+queue.Get("leased").Int(), nil)
		heap, peak := liveHeap(server, c)-empty, peakResident(t, server)
		t.Logf("%s: heap grown by %.1f MB, peak resident %.0f MB, disk %.0f MB, %.1f s of CPU so far",
			stage, heap, peak, diskUsed(t, server), server.Metric("process_cpu_seconds_total"))
		// A job's record alone has over 200 bytes. This allows for the objects, their visits and the
		// few thousand jobs that are next to go.
		if heap > 9+40*float64(jobs)/1e6 || peak > 300 && !harness.Race() {
			t.Errorf("%s: the backlog is in memory", stage)
		}
	}

	sendMany(c, jobs, func(i int) []any {
		return []any{"SET", "fleet", fmt.Sprint("truck", i%objects), "POINT", float64(i%997) / 997, float64(i%991) / 991}
	})
	check("filled")
	restart := func() {
		server.Kill()
		server.Start()
		c = server.Dial()
		t.Logf("serving after %.1f s of CPU", server.Metric("process_cpu_seconds_total"))
	}
	restart()
	check("restarted")
	c.Do("AOFSHRINK")
	awaitMetric(server, "latlng_compactions_total", 1)
	check("compacted")
	restart()
	check("restarted from the snapshot")
}

// An hour of churn at full size is 1,000 new objects and 10 new fences a second, run without pause.
// Their fixes are kept for a second, and each minute has a round of the depot.
func TestChurnLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	const minutes, settled = 60, 15
	objects, fences := sized(1000, 60_000), sized(20, 600)
	logLimit := sized(1, 64)
	receiver := harness.NewReceiver(t)
	server := harness.Start(t, "--compaction-min-size", fmt.Sprint(logLimit, "mb"), "--webhook-success-count", "100")
	c := server.Dial()
	c.Want("OK", "SET", "fleet", "resident", "POINT", 50, 50) // so that the collection lives on
	c.Want(1, "SETCHAN", "resident", "WITHIN", "fleet", "DETECT", "enter,exit", "BOUNDS", 0, 0, 1, 1)
	c.Want("OK", "HISTORY", "fleet", "1s")
	depot := newDepot(t, c)

	var early float64
	for minute := 1; minute <= minutes; minute++ {
		churn(c, receiver.URL, minute, objects, fences)
		depot.churn(minute, sized(300, 3000))
		server.WaitMetric("latlng_objects", 1)
		server.WaitMetric("latlng_webhook_jobs_pending", 0)
		server.WaitMetric("latlng_compaction_running", 0)
		if minute%settled != 0 {
			continue
		}
		server.WaitMetric("latlng_history_tracks", 0)
		heap, disk := liveHeap(server, c), diskUsed(t, server)
		t.Logf("minute %d: heap %.1f MB, peak resident %.0f MB, disk %.0f MB", minute, heap, peakResident(t, server), disk)
		if minute == settled {
			early = heap
		}
		if heap > 1.1*early+0.5 {
			t.Errorf("the heap has grown from %.1f MB to %.1f MB", early, heap)
		}
		// The log may pass its limit while a compaction starts, and has 3 MiB reserved ahead.
		if disk > float64(2*logLimit+4) {
			t.Errorf("the directory has grown to %.0f MB", disk)
		}
	}
	if len(receiver.Requests()) == 0 {
		t.Error("no hook fired")
	}
}

// churn makes fences and objects with new names, and removes them: half by command, half by a deadline.
func churn(c *harness.Client, url string, minute, objects, fences int) {
	name := func(i int) string { return fmt.Sprintf("%d-%d", minute, i) }
	place := func(i int) float64 { return float64(i) / float64(objects) }
	sendMany(c, fences, func(i int) []any {
		fence := []any{"NEARBY", "fleet", "DETECT", "enter", "POINT", place(i), place(i), 1}
		if i%2 == 0 {
			return append([]any{"SETHOOK", name(i), url + "/" + name(i)}, fence...)
		}
		return append([]any{"SETCHAN", name(i), "EX", 0.01}, fence...)
	})
	sendMany(c, objects, func(i int) []any {
		if i%2 == 0 {
			return []any{"SET", "fleet", name(i), "FIELD", name(i), 1, "POINT", place(i), place(i)}
		}
		return []any{"SET", "fleet", name(i), "EX", 0.01, "POINT", place(i), place(i)}
	})
	sendMany(c, objects/2, func(i int) []any { return []any{"DEL", "fleet", name(2 * i)} })
	c.Want(fences/2, "PDELHOOK", fmt.Sprint(minute, "-*"))
}

// A depot has hooks that stay, while their zones, visitors and consumers come and go.
type depot struct {
	t        *testing.T
	c        *harness.Client
	receiver *harness.Receiver
}

func newDepot(t *testing.T, c *harness.Client) depot {
	d := depot{t, c, harness.NewReceiver(t)}
	c.Want(1, words("SETHOOK arrivals stream://jobs INTERSECTS vans COMMANDS set DETECT enter,silent SILENT 0.01 BUFFER 10 ZONES FROM bays")...)
	c.Want(1, words("SETHOOK departures "+d.receiver.URL+" HOLD 1h RETRIES 0 SCHEDULE 1ms BATCH 100 WITHIN vans COMMANDS del BOUNDS 0 0 1 1")...)
	return d
}

// churn parks new vans in new bays until they fall silent, and then removes both. There must be
// enough of them for a PDEL to go in steps.
func (d depot) churn(minute, vans int) {
	c, name := d.c, func(i int) string { return fmt.Sprintf("%d-%d", minute, i) }
	c.Want("OK", "HISTORY", "vans", "1h")
	for _, key := range []string{"bays", "vans"} {
		sendMany(c, vans, func(i int) []any { return []any{"SET", key, name(i), "POINT", float64(i) / float64(vans), 0.5} })
	}
	d.pull(fmt.Sprint("consumer", minute), vans)

	// With no retries, only its hold gets this event through two failures.
	d.receiver.Answer(harness.Status(http.StatusServiceUnavailable), harness.Status(http.StatusServiceUnavailable), harness.Status(http.StatusOK))
	c.Want(1, "DEL", "vans", name(0))
	d.receiver.Take(3)
	c.Want(vans-1, "PDEL", "vans", "*")
	requests := 0
	for left := vans - 1; left > 0; requests++ {
		left -= len(d.receiver.Next().Events())
	}
	if requests == vans-1 {
		d.t.Errorf("minute %d: no request was a batch", minute)
	}

	expect(d.t, fmt.Sprint("[retention_s 3600 tracks ", vans, " fixes ", vans, "]"))(fmt.Sprint(c.Do("HISTORY", "vans").([]any)[:6]), nil)
	c.Want(1, "DROP", "vans")
	if minute%2 == 0 {
		c.Want(1, "DROP", "bays")
	} else {
		c.Want(vans, "PDEL", "bays", "*")
	}
}

// pull requires that each van enters the bay of its own name, and then falls silent there.
func (d depot) pull(consumer string, vans int) {
	last := map[string]string{}
	for left := 2 * vans; left > 0; {
		streams, ok := d.c.Do("XREADGROUP", "GROUP", "g", consumer, "BLOCK", harness.Patience.Milliseconds()/2, "STREAMS", "jobs", ">").([]any)
		if !ok {
			d.t.Fatalf("%d events did not come", left)
		}
		ack := []any{"XACK", "jobs", "g"}
		for _, entry := range streams[0].([]any)[1].([]any) {
			event := gjson.Parse(entry.([]any)[1].([]any)[1].(string))
			van, detect := event.Get("id").Str, event.Get("detect").Str
			if turn := last[van] + ">" + detect; turn != ">enter" && turn != "enter>silent" || event.Get("zone.id").Str != van {
				d.t.Fatalf("after %q came %s", last[van], event.Raw)
			}
			last[van], ack, left = detect, append(ack, entry.([]any)[0]), left-1
		}
		d.c.Want(len(ack)-3, ack...)
	}
}

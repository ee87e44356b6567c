package tests

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"latlng/tests/harness"
)

// fillLane writes to the collection yard until the lane refuses, and returns how many writes it took.
func fillLane(o *operator) (accepted int) {
	o.t.Helper()
	for ; accepted < 1000; accepted++ {
		if _, err := o.data.Try("SET", "yard", accepted, "POINT", 1, 2); err != nil {
			wantText(o.t, err.Error(), "the webhook queue is full", "yard")
			return accepted
		}
	}
	o.t.Fatal("the lane never filled")
	return accepted
}

func TestADeadReceiverStopsOnlyItsOwnWrites(t *testing.T) {
	t.Parallel()
	o := newOperator(t, false, "--webhook-max-queue-depth", "200")
	dead, live := newService(t, 503, 0), newService(t, 0, 0)
	o.do(setHookTwin("yard", dead.URL, holdADay))
	o.do(setHookTwin("dock", live.URL))
	expect(t, "200")(fillLane(o), nil)
	for i := range 300 { // more than the reserve, which a hook that keeps up gives back
		o.report("dock", "van")
		if i%10 == 9 {
			harness.Eventually(t, "the hook to catch up", func() bool { return o.do(countsTwin("dock")).Get("[pending,leased]").Raw == "[0,0]" })
		}
	}
	live.wantInOrder(300)

	// The reserve is 100 jobs here, and a hook may use it until it has a tenth of the limit.
	accepted := 0
	for i := range 8 {
		name := fmt.Sprint("slow", i)
		o.do(setHookTwin(name, live.URL+"/"+name))
		o.data.Do("PAUSEHOOK", name)
		for id := range 30 {
			if _, err := o.data.Try("SET", name, id, "POINT", 1, 2); err == nil {
				accepted++
			}
		}
		expect(t, fmt.Sprint(min(100, 20*(i+1))))(accepted, nil)
	}
}

func TestAnExpiryThatMustWaitHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	o := newOperator(t, false, append(quickRetries, "--webhook-max-queue-depth", "200")...)
	dead, live := newService(t, 503, 0), harness.NewReceiver(t)
	o.data.Do(words("SETHOOK yard " + dead.URL + " HOLD 1d WITHIN yard MATCH [0-9]* DETECT inside BOUNDS 0 0 9 9")...)
	o.do(setHookTwin("dock", live.URL))
	o.report("dock", "van")
	awaitQueue(t, o.server, "[0,0,0]")
	o.report("yard", "unwatched")
	fillLane(o)

	o.data.Want(1, "EXPIRE", "yard", 0, 0.01)
	o.data.Want(1, "EXPIRE", "yard", "unwatched", 0.05)
	o.data.Want(1, "EXPIRE", "dock", "van", 0.05)
	expect(t, `["del",true]`)(live.Take(2)[1].Get("[command,expired]"), nil)
	o.server.WaitMetric("latlng_expired_objects_total", 2)

	dead.status.Store(0)
	dead.wantInOrder(201)
	o.server.WaitMetric("latlng_expired_objects_total", 3)
}

func TestADrainedBacklogLeavesTheDisk(t *testing.T) {
	t.Parallel()
	const jobs = 60_000
	o, receiver := newOperator(t, false, "--compaction-min-size", "64kb"), harness.NewReceiver(t)
	o.do(setHookTwin("yard", receiver.URL, batchOption(1000)))
	o.data.Do("PAUSEHOOK", "yard")
	o.drive(100, jobs/100)
	compactions := o.server.Metric("latlng_compactions_total")
	harness.Eventually(t, "the backlog to be in a snapshot", func() bool {
		_, _ = o.data.Try("AOFSHRINK") // refused while one is running
		return o.server.Metric("latlng_compactions_total") > compactions+1
	})
	// The directory also has room that is allocated ahead of the log, whatever the backlog.
	used := func() int64 {
		queue, err := os.Stat(filepath.Join(o.server.Dir, "latlng.webhooks.sqlite"))
		if err != nil {
			t.Fatal(err)
		}
		return queue.Size() + int64(o.server.Metric("latlng_aof_size_bytes"))
	}
	full := used()
	o.data.Do("RESUMEHOOK", "yard")
	awaitQueue(t, o.server, "[0,0,0]")
	harness.Eventually(t, fmt.Sprintf("the files to shrink from %d bytes", full), func() bool { return used() < full/10 })
}

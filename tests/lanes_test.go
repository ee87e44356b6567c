package tests

import (
	"fmt"
	"testing"

	"latlng/tests/harness"
)

const skippedEvents = "latlng_subscription_events_skipped_total"

func TestAFullSubscriptionLaneSkipsEventsAndHoldsUpNothing(t *testing.T) {
	t.Parallel()
	o := newOperator(t, false, publishingOn, "--subscription-max-queue-depth", "3", "--subscription-concurrency-limit", "1", "--webhook-lease-ms", "3600000")
	hanging, live := harness.NewReceiver(t), harness.NewReceiver(t)
	hanging.Answer(harness.Hang)
	o.do(setSubTwin("audit", hanging.URL, "object.set", deliveryOption{words: "TIMEOUT 3600000"}))
	o.do(setHookTwin("yard", live.URL))
	o.report("yard", "t1", "t2", "t3", "t4", "t5")
	live.Take(5)
	o.want(o.jobs("audit", ""), "#.[id,leased]", `[["t1",true],["t2",false],["t3",false]]`)
	o.server.WaitMetric(skippedEvents, 2)
	o.server.WaitLog("subscription=audit")

	o.do(actionTwin("purge", "audit", "id t2"))
	o.report("yard", "t6")
	o.want(o.jobs("audit", ""), "#.id", `["t1","t3","t6"]`)
}

func TestAFullGeofenceLaneLeavesSubscriptionsAlone(t *testing.T) {
	t.Parallel()
	o := newOperator(t, false, publishingOn, "--webhook-max-queue-depth", "2", "--webhook-concurrency-limit", "1", "--webhook-lease-ms", "3600000")
	hanging, live := harness.NewReceiver(t), harness.NewReceiver(t)
	hanging.Answer(harness.Hang)
	o.do(setHookTwin("yard", hanging.URL, deliveryOption{words: "TIMEOUT 3600000"}))
	o.do(setSubTwin("audit", live.URL, "object.set"))
	o.report("yard", "t1", "t2")
	o.data.WantError("queue is full", "SET", "yard", "refused", "POINT", 1, 2)
	o.report("fleet", "t3")
	o.awaitJobs("audit", "#.[id,status]", `[["t1","success"],["t2","success"],["t3","success"]]`)
}

func TestEachEventOfAFloodIsQueuedOrCounted(t *testing.T) {
	t.Parallel()
	const writes = 5000
	o := newOperator(t, false, publishingOn, "--subscription-max-buffer", "1kb")
	o.hold("audit", "object.set")
	for i := range writes {
		o.data.Send("SET", "fleet", i, "POINT", 1, 2)
	}
	for range writes {
		o.data.Receive()
	}
	skipped := int(o.server.Metric(skippedEvents))
	if skipped == 0 {
		t.Fatal("the buffer never filled")
	}
	o.report("fleet", "after")
	o.throughRestarts(func() { o.want(o.do(countsTwin("audit")), "pending", fmt.Sprint(writes+1-skipped)) })
}

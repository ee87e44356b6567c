package bench

import "time"

// Workloads lists every workload. The sizes in the summaries are those of scale 1.
func Workloads() []Workload {
	return []Workload{{
		Name: "move", Unit: writesPerSecond, run: move(16, 64, 600_000),
		Summary: "200,000 points make 50 m moves; 16 connections, 64 deep",
	}, {
		Name: "move-unpipelined", Unit: writesPerSecond, run: move(50, 1, 150_000),
		Summary: "the same; 50 connections, one command at a time",
	}, {
		Name: "fenced", Unit: writesPerSecond, run: fenced,
		Summary: "move among 10,000 polygon fences, with a subscriber",
	}, {
		Name: "nearby", Unit: queriesPerSecond, run: search(60_000, (*city).nearest),
		Summary: "the 10 nearest of 500,000 points",
	}, {
		Name: "within", Unit: queriesPerSecond, run: search(30_000, (*city).countInZone),
		Summary: "count 500,000 points against a polygon of 24 vertices",
	}, {
		Name: "deliver", Unit: eventsPerSecond, run: deliver(0),
		Summary: "40,000 webhooks, from the first write to the last arrival",
	}, {
		Name: "deliver-20ms", Unit: eventsPerSecond, run: deliver(20 * time.Millisecond),
		Summary: "the same, to a receiver that takes 20 ms",
	}, {
		Name: "latency", Unit: msAtP99, run: latency,
		Summary: "from a write to its webhook, on an idle server",
	}, {
		Name: "memory", Unit: bytesPerObject, run: memory(false),
		Summary: "1,000,000 moving points, by the server's own figures",
	}, {
		Name: "memory-fields", Unit: bytesPerObject, run: memory(true), OnRequest: true,
		Summary: "the same, with two numeric fields and a TTL each",
	}, {
		Name: "move-http", Unit: writesPerSecond, run: moveOverHTTP(16, 100, 600_000), baseline: move(16, 64, 600_000), OnRequest: true, latlngOnly: true,
		Summary: "move, in HTTP requests of 100 positions; the second server runs move",
	}, {
		Name: "drain-http", Unit: eventsPerSecond, run: drainToHTTP, OnRequest: true, latlngOnly: true,
		Summary: "a backlog of 200,000 events drains to a webhook, one in each request",
	}, {
		Name: "drain-pull", Unit: eventsPerSecond, run: drainByPulling, baseline: drainToHTTP, OnRequest: true, latlngOnly: true,
		Summary: "the same, to 4 consumers that read 500 at a time; the second server runs drain-http",
	}, brokerWorkload("kafka"), brokerWorkload("nats"), brokerWorkload("redis"), {
		Name: "history-writes", Unit: writesPerSecond, run: historyWrites, OnRequest: true, latlngOnly: true,
		Summary: "200,000 vehicles report every 10 s, with history and without", parts: []string{"on", "off"},
	}, {
		Name: "history", run: history, OnRequest: true, latlngOnly: true,
		Summary: "100,000,000 fixes of 10,000 vehicles: their memory, TRACK, REPLAY and a compaction",
		parts:   []string{"memory", "track-hour", "nearby-360", "replay", "read-all", "compaction", "stall", "writes-compacting", "writes"},
		units:   []Unit{bytesPerFix, queriesPerSecond, queriesPerSecond, ms, ms, ms, msAtWorst, writesPerSecond, writesPerSecond},
	}, {
		Name: "stall-idle", Unit: msAtWorst, run: stall(idleness), OnRequest: true,
		Summary: "a write's longest wait among 5,000,000 points, with nothing else to do",
	}, {
		Name: "stall-compaction", Unit: msAtWorst, run: stall(compaction), OnRequest: true,
		Summary: "the same, during an AOFSHRINK of the whole server",
	}, {
		Name: "stall-expiry", Unit: msAtWorst, run: stall(massExpiry), OnRequest: true,
		Summary: "the same, while they all expire at once",
	}, {
		Name: "stall-scan", Unit: msAtWorst, run: stall(fullScan), OnRequest: true,
		Summary: "the same, while another client scans them all",
	}, {
		Name: "stall-backlog", Unit: msAtWorst, run: stall(backlog), OnRequest: true, latlngOnly: true,
		Summary: "the same, while 1,000,000 queued webhooks are delivered",
	}, {
		Name: "flood-subs", Unit: msAtP99, run: flood(hookLane, subscriptionLane), OnRequest: true, latlngOnly: true,
		Summary: "latency of writes and of a hook, beside a flooded subscription", parts: floodParts,
	}, {
		Name: "flood-hooks", Unit: msAtP99, run: flood(subscriptionLane, hookLane), OnRequest: true, latlngOnly: true,
		Summary: "latency of writes and of a subscription, beside a flooded hook", parts: floodParts,
	}}
}

func brokerWorkload(scheme string) Workload {
	return Workload{
		Name: "drain-" + scheme, Unit: eventsPerSecond, OnRequest: true, Broker: scheme,
		run: drainToBroker(scheme), baseline: drainToHTTP, latlngOnly: true,
		Summary: "the same, to the URL of --" + scheme + "; the second server runs drain-http",
	}
}

package metrics

import (
	"context"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"latlng/internal/command"
	"latlng/internal/engine"
	"latlng/internal/storage/record"
	"latlng/webhook"
)

// A collector reads the parts once for each scrape. It does not wait at the gate, since operators
// need it most when the log is stuck. So it may show only totals: never a key, an id or a name.
type collector struct {
	engine      *engine.Engine
	commands    *command.Service
	slowStreams func() int64

	stats  reading[engine.Stats]
	counts reading[webhook.Counts]
}

func (c *collector) collect(out sink) {
	if outbox := c.engine.Outbox(); outbox != nil {
		c.queue(out, outbox)
	}
	c.replication(out)
	c.data(out)
	c.clients(out)
}

type sink = chan<- prometheus.Metric

// emit sends one series. By Prometheus's convention, a name that ends in _total is a counter.
func emit[T int | int64 | uint64 | float64](out sink, name string, labels prometheus.Labels, value T, help string) {
	kind := prometheus.GaugeValue
	if strings.HasSuffix(name, "_total") {
		kind = prometheus.CounterValue
	}
	out <- prometheus.MustNewConstMetric(prometheus.NewDesc(prefix+name, help, nil, labels), kind, float64(value))
}

func bit(on bool) int {
	if on {
		return 1
	}
	return 0
}

// queueSeries are shown twice: summed under their first name, and by lane under the second.
var queueSeries = []struct {
	total, byLane, help string
	read                func(webhook.LaneStats) uint64
}{
	{"hook_attempts_total", "lane_attempts_total", "Webhook attempts that ended.",
		func(s webhook.LaneStats) uint64 { return s.Attempts }},
	{"hook_success_total", "lane_success_total", "Attempts that succeeded: a 2xx, a broker's confirmation or a consumer's acknowledgement.",
		func(s webhook.LaneStats) uint64 { return s.Successes }},
	{"hook_failure_total", "lane_failure_total", "Attempts that failed.",
		func(s webhook.LaneStats) uint64 { return s.Failures }},
	{"hook_retry_total", "lane_retry_total", "Failures after which a retry was scheduled.",
		func(s webhook.LaneStats) uint64 { return s.Retries }},
	{"hook_dead_letter_total", "lane_dead_letter_total", "Failures that spent a job's last retry.",
		func(s webhook.LaneStats) uint64 { return s.DeadLetters }},
	{"webhook_jobs_pending", "lane_jobs_pending", "Jobs that wait for an attempt or a retry.",
		func(s webhook.LaneStats) uint64 { return uint64(s.Pending) }},
	{"webhook_jobs_leased", "lane_jobs_leased", "Jobs in flight.",
		func(s webhook.LaneStats) uint64 { return uint64(s.Leased) }},
	{"webhook_jobs_dead_letter", "lane_jobs_dead_letter", "Dead letters.",
		func(s webhook.LaneStats) uint64 { return uint64(s.DeadLetter) }},
	{"webhook_endpoints_down", "lane_endpoints_down", "Endpoints that accept nothing.",
		func(s webhook.LaneStats) uint64 { return uint64(s.EndpointsDown) }},
	{"webhook_outages_total", "lane_outages_total", "Times that an endpoint went down.",
		func(s webhook.LaneStats) uint64 { return s.Outages }},
}

func (c *collector) queue(out sink, outbox *webhook.Outbox) {
	// Counts catches up with every acknowledged write, so it goes first. Without it the age is unknown, and absent.
	counts, late := c.counts.take(func() *webhook.Counts {
		ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
		defer cancel()
		if counts, err := outbox.Counts(ctx, webhook.Selector{}); err == nil {
			return &counts
		}
		return nil
	})
	if counts != nil && !late {
		var age time.Duration
		if !counts.OldestPending.IsZero() {
			age = max(0, time.Since(counts.OldestPending))
		}
		emit(out, "webhook_oldest_pending_age_seconds", nil, age.Seconds(), "Time since the oldest pending job was enqueued.")
	}

	stats := outbox.Stats()
	emit(out, "webhook_queue_ready", nil, bit(stats.Ready), "0 while the queue is rebuilt from the log.")
	emit(out, "webhook_queue_errors_total", nil, stats.QueueErrors, "SQLite errors, each of which caused a rebuild.")
	sums := make([]uint64, len(queueSeries))
	for lane := range record.Lane(record.Lanes) {
		label := prometheus.Labels{"lane": lane.String()}
		emit(out, "lane_room_jobs", label, outbox.Room(lane), "Jobs that the lane can still take.")
		for i, series := range queueSeries {
			value := series.read(stats.Lanes[lane])
			emit(out, series.byLane, label, value, series.help)
			sums[i] += value
		}
	}
	for i, series := range queueSeries {
		emit(out, series.total, nil, sums[i], series.help)
	}
}

func (c *collector) replication(out sink) {
	s := c.commands.Replication()
	emit(out, "leader", nil, bit(s.Leading), "1 on a single node or a cluster's leader, and 0 on a follower.")
	emit(out, "cluster_leader", prometheus.Labels{"cluster_name": s.Name}, bit(s.Leading && s.Leader == s.Address),
		"1 on a node that leads the cluster in the label, and holds its lease. A single node has no name, and leads.")
	emit(out, "followers", nil, len(s.Followers), "Followers that this node knows of, itself included.")
	emit(out, "replication_lag_seconds", nil, s.Lag.Seconds(), "On a follower, every write acknowledged this long ago has been applied.")
	emit(out, "replication_lag_batches", nil, s.LagBatches, "Batches that a follower knows of and has yet to apply.")
}

func (c *collector) data(out sink) {
	s, _ := c.stats.take(func() *engine.Stats { return new(c.engine.Stats()) })
	if s == nil {
		return
	}
	emit(out, "collections", nil, s.Collections, "Collections.")
	emit(out, "objects", nil, s.Objects, "Objects in all collections.")
	emit(out, "objects_size_bytes", nil, s.ObjectBytes, "Memory that the objects take.")
	emit(out, "history_tracks", nil, s.History.Tracks, "Objects that have a track.")
	emit(out, "history_fixes", nil, s.History.Fixes, "Fixes in all tracks.")
	emit(out, "history_size_bytes", nil, s.History.Bytes, "Memory that the tracks take.")
	emit(out, "hooks", nil, s.Hooks, "Geofences with a webhook.")
	emit(out, "channels", nil, s.Channels, "Geofences with a channel.")
	emit(out, "subscriptions", nil, s.Subscriptions, "Subscriptions to changes.")
	emit(out, "subscriptions_publishing", nil, bit(c.engine.Publishing()), "1 while enable_api_event_queue is on.")
	emit(out, "subscription_events_skipped_total", nil, s.SkippedEvents, "Subscription events that could not be queued.")
	emit(out, "geofence_eval_errors_total", nil, s.EvalErrors, "Fences that failed on a write, and were skipped.")
	emit(out, "expired_objects_total", nil, s.ExpiredObjects, "Objects deleted at their deadline.")
	emit(out, "stale_reports_total", nil, s.StaleReports, "Reports that moved nothing, for being older than the stored one.")
	emit(out, "aof_size_bytes", nil, s.SnapshotBytes+s.LogBytes, "The snapshot and the log after it.")
	emit(out, "aof_snapshot_size_bytes", nil, s.SnapshotBytes, "The snapshot alone.")
	emit(out, "compactions_total", nil, s.Compactions, "Compactions that succeeded.")
	emit(out, "compaction_failures_total", nil, s.FailedCompactions, "Compactions that failed.")
	emit(out, "compaction_running", nil, bit(s.Compacting), "1 during a compaction.")
	emit(out, "compaction_last_duration_seconds", nil, s.LastCompaction.Seconds(), "Time that the last compaction took.")
}

func (c *collector) clients(out sink) {
	s := c.commands.RESP().Stats()
	emit(out, "connections", nil, s.Connections, "Open RESP connections.")
	emit(out, "connections_accepted_total", nil, s.Accepted, "RESP connections accepted.")
	emit(out, "connections_refused_total", nil, s.Refused, "RESP connections refused for max_connections.")
	emit(out, "protocol_errors_total", nil, s.ProtocolErrors, "Connections closed for a malformed or oversized request.")
	emit(out, "slow_clients_total", nil, s.SlowClients, "Connections closed for not reading their replies.")
	emit(out, "slow_subscribers_total", nil, s.SlowSubscribers+c.slowStreams(), "Subscribers, over RESP or HTTP, disconnected for falling behind.")
	emit(out, "read_only", nil, bit(c.commands.ReadOnly()), "1 while READONLY is on.")
	queueFull, diskFull := c.engine.Refusing()
	for reason, refusing := range map[string]bool{"queue_full": queueFull, "disk_full": diskFull} {
		emit(out, "writes_refused", prometheus.Labels{"reason": reason}, bit(refusing), "1 while writes are refused for the reason in the label.")
	}
	for _, count := range c.commands.Counts() {
		label := prometheus.Labels{"command": strings.ToLower(count.Command)}
		emit(out, "commands_total", label, count.Calls, "Commands asked for.")
		emit(out, "command_errors_total", label, count.Errors, "Commands that were answered with an error.")
	}
}

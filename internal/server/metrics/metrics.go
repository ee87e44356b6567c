// Package metrics shows the server to Prometheus.
//
// The parts keep plain counters of their own, which a scrape reads, so a metric
// adds nothing to a write. Only durations are pushed here, through the Observe
// methods, and those of commands are sampled.
package metrics

import (
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"latlng/internal/access"
	"latlng/internal/budget"
	"latlng/internal/command"
	"latlng/internal/engine"
	"latlng/internal/storage/record"
	"latlng/internal/version"
)

const prefix = "latlng_"

// Metrics are those of one server. Make them before the parts, which take the Observe methods.
type Metrics struct {
	registry          *prometheus.Registry
	attached          attached
	refusedHTTP       prometheus.Counter
	reloadFailed      prometheus.Gauge
	syncs             prometheus.Observer
	commands          map[string]func() prometheus.Observer // by name; complete before any command runs
	commandDurations  *prometheus.HistogramVec
	attempts, arrival [record.Lanes]prometheus.Observer
}

// New returns metrics that are all at zero. deadLetterLimit is that of each lane.
func New(deadLetterLimit int) *Metrics {
	m := &Metrics{registry: prometheus.NewRegistry()}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: prefix + "build_info", Help: "Always 1; the label is the version.",
			ConstLabels: prometheus.Labels{"version": version.String()},
		}, func() float64 { return 1 }))

	m.refusedHTTP = prometheus.NewCounter(prometheus.CounterOpts{
		Name: prefix + "http_connections_refused_total", Help: "HTTP connections refused for http_max_connections or ingest_max_connections.",
	})
	m.reloadFailed = prometheus.NewGauge(prometheus.GaugeOpts{Name: prefix + "reload_failed", Help: "1 if the last reload of the settings failed."})
	m.registry.MustRegister(m.refusedHTTP, m.reloadFailed)

	m.commandDurations = m.histogram("command_duration_seconds", "Time that a sample of commands ran, without the wait for the log.",
		prometheus.ExponentialBuckets(1e-6, 4, 12), "command")
	m.syncs = m.histogram("aof_sync_duration_seconds", "Time that syncs of the log took or, in a cluster, commits to JetStream.",
		prometheus.ExponentialBuckets(50e-6, 2, 16)).WithLabelValues()
	attempts := m.histogram("webhook_attempt_duration_seconds", "Time that attempts took.",
		prometheus.ExponentialBuckets(500e-6, 2, 16), "lane")
	arrival := m.histogram("webhook_delivery_duration_seconds", "Time from enqueue to success.",
		prometheus.ExponentialBuckets(1e-3, 3, 17), "lane")
	for lane := range record.Lane(record.Lanes) {
		m.registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: prefix + "lane_dead_letter_limit", Help: "The dead letters at which the lane is full.",
			ConstLabels: prometheus.Labels{"lane": lane.String()},
		}, func() float64 { return float64(deadLetterLimit) }))
		m.attempts[lane] = attempts.WithLabelValues(lane.String())
		m.arrival[lane] = arrival.WithLabelValues(lane.String())
	}
	return m
}

func (m *Metrics) histogram(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
	h := prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: prefix + name, Help: help, Buckets: buckets}, labels)
	m.registry.MustRegister(h)
	return h
}

// ObserveCommand records how long a command ran.
func (m *Metrics) ObserveCommand(name string, d time.Duration) {
	m.commands[name]().Observe(d.Seconds())
}

// ObserveSync records how long a sync of the log took.
func (m *Metrics) ObserveSync(d time.Duration) { m.syncs.Observe(d.Seconds()) }

// ObserveAttempt records how long a webhook attempt took.
func (m *Metrics) ObserveAttempt(lane record.Lane, d time.Duration) {
	m.attempts[lane].Observe(d.Seconds())
}

// ObserveDelivery records how long a job took from enqueue to success.
func (m *Metrics) ObserveDelivery(lane record.Lane, d time.Duration) {
	m.arrival[lane].Observe(d.Seconds())
}

// Guard shows the figures of what guards the ports. Call it once.
func (m *Metrics) Guard(buffers *budget.Pool, throttle *access.Throttle) {
	m.registry.MustRegister(prometheus.CollectorFunc(func(out sink) {
		s := buffers.Stats()
		emit(out, "client_buffers_bytes", nil, s.Held, "Memory in the buffers of connections, on all ports.")
		emit(out, "client_buffers_limit_bytes", nil, s.Limit, "The budget for that memory.")
		emit(out, "evicted_clients_total", nil, s.Evicted, "Connections closed to keep within max_client_buffers.")
		emit(out, "wrong_passwords_total", nil, throttle.Wrong(), "Wrong passwords and tokens, on all ports.")
	}))
}

// CountRefusedHTTP records a connection that an HTTP port had no room for.
func (m *Metrics) CountRefusedHTTP() { m.refusedHTTP.Inc() }

// NoteReload records the outcome of a reload.
func (m *Metrics) NoteReload(succeeded bool) { m.reloadFailed.Set(float64(bit(!succeeded))) }

// Handler serves /metrics.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

// Attach shows the figures of the running parts, in place of any earlier ones. Call it before their
// first command. slowStreams counts the HTTP subscribers that were disconnected for falling behind.
func (m *Metrics) Attach(e *engine.Engine, commands *command.Service, slowStreams func() int64) {
	if m.attached.Swap(&collector{engine: e, commands: commands, slowStreams: slowStreams}) != nil {
		return
	}
	m.commands = map[string]func() prometheus.Observer{}
	for _, count := range commands.Counts() {
		// A histogram is many series, so a command gets one only once it is used.
		m.commands[count.Command] = sync.OnceValue(func() prometheus.Observer {
			return m.commandDurations.WithLabelValues(strings.ToLower(count.Command))
		})
	}
	m.registry.MustRegister(&m.attached)
}

// attached is the collector of the parts that are running now.
type attached struct{ atomic.Pointer[collector] }

// Describe sends nothing, which tells the registry to take the series as they come.
func (*attached) Describe(chan<- *prometheus.Desc) {}

func (a *attached) Collect(out chan<- prometheus.Metric) { a.Load().collect(out) }

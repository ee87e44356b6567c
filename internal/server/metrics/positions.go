package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"latlng/internal/server/positions"
)

// ShowPositions shows what has been sent to the HTTP routes that store positions. Call it once.
func (m *Metrics) ShowPositions(tally *positions.Tally) {
	m.registry.MustRegister(prometheus.CollectorFunc(func(out sink) {
		for i := range tally {
			t, format := &tally[i], positions.Format(i).String()
			for outcome, n := range map[string]int64{"stored": t.Stored.Load(), "late": t.Late.Load(), "ignored": t.Ignored.Load()} {
				emit(out, "http_positions_total", prometheus.Labels{"format": format, "outcome": outcome}, n,
					"Items sent over HTTP, by `format` and by `outcome`: stored, late, or ignored for having no position.")
			}
			emit(out, "http_position_requests_refused_total", prometheus.Labels{"format": format}, t.Refused.Load(),
				"Requests with positions that were refused after their user had signed in.")
		}
	}))
}

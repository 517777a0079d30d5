package telemetry

import (
	"github.com/prometheus/client_golang/prometheus"

	"example.com/allot/schemas"
)

// WatchHistory adds the series of history, which each scrape reads from status. Call it at most once.
func (m *Metrics) WatchHistory(status func() (_ schemas.HistoryStatus, bytes int64)) {
	gauge := func(name, help string, pick func(schemas.HistoryStatus, int64) float64) {
		m.registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return pick(status()) }))
	}
	gauge("allot_history_lag_seconds", "How far history is behind the present.",
		func(s schemas.HistoryStatus, _ int64) float64 { return float64(s.LagMS) / 1000 })
	gauge("allot_history_lag_records", "Decisions and results that history has yet to take.",
		func(s schemas.HistoryStatus, _ int64) float64 { return float64(s.LagRecords) })
	gauge("allot_history_bytes", "The size of history's files.",
		func(_ schemas.HistoryStatus, bytes int64) float64 { return float64(bytes) })
	gauge("allot_history_stalled", "1 while history cannot read the topics or write its file. The log says why.",
		func(s schemas.HistoryStatus, _ int64) float64 {
			if s.Problem != "" {
				return 1
			}
			return 0
		})
}

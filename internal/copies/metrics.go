package copies

import "github.com/prometheus/client_golang/prometheus"

// Metrics tell of the sources' own topics. Each series has a source and a topic, and no source if the topic is a shared one.
type Metrics struct {
	// Failing is 1 for a topic that keeps failing, and absent for the others.
	Failing  *prometheus.GaugeVec
	Failures *prometheus.CounterVec
	// Gaps counts the times that a source's topic was left without records that it may have been due.
	Gaps *prometheus.CounterVec
}

// NewMetrics registers them.
func NewMetrics(registry prometheus.Registerer) Metrics {
	labels := []string{"source", "topic"}
	m := Metrics{
		Failing: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "allot_copy_failing", Help: "1 while a source's own topic cannot be written, or a shared one cannot be read for it. The log says why.",
		}, labels),
		Failures: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "allot_copy_failures_total", Help: "Attempts to copy records to a source's own topic that failed.",
		}, labels),
		Gaps: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "allot_copy_gaps_total", Help: "Times that records were gone or too large, so that a source's own topic may lack some for good.",
		}, labels),
	}
	registry.MustRegister(m.Failing, m.Failures, m.Gaps)
	return m
}

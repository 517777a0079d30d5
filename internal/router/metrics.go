package router

import (
	"github.com/prometheus/client_golang/prometheus"

	"example.com/allot/internal/replica"
)

// Metrics are the instruments of the router's stages. A cell's topic is labelled CELL/TOPIC.
type Metrics struct {
	replica.Metrics
	// Gaps counts the gaps that reading went past: Gaps.WithLabelValues(topic).
	Gaps *prometheus.CounterVec
}

// NewMetrics registers them.
func NewMetrics(registry prometheus.Registerer) *Metrics {
	gaps := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "allot_input_gaps_total", Help: "Times that a router went on past records that were gone. The log and the rejects topic say which.",
	}, []string{"topic"})
	registry.MustRegister(gaps)
	return &Metrics{Metrics: replica.NewMetrics(registry), Gaps: gaps}
}

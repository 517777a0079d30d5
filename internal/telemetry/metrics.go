// Package telemetry holds what operators watch of a running allot: the Prometheus metrics, and
// the timeline and recent refusals that the page shows.
package telemetry

import (
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"example.com/allot/aggregator"
	"example.com/allot/internal/replica"
)

// Metrics is all that Prometheus scrapes: the last View shown, the pipeline's
// instruments, and the Go runtime's. It also keeps the recent past, for the page. It is safe for concurrent use.
type Metrics struct {
	replica.Metrics
	// Rejected counts the requests that were answered with a reject.
	Rejected prometheus.Counter
	// Unpublished is the number of committed records that the broker has yet to acknowledge.
	Unpublished prometheus.Gauge
	// JournalLag is the number of the journal's records that a standby has yet to apply.
	JournalLag prometheus.Gauge
	// Panics counts the panics that this process survived.
	Panics prometheus.Counter
	// SetAside is the number of apps whose waiting work this leader holds back after a panic.
	SetAside prometheus.Gauge

	// Timeline samples every View that is shown.
	Timeline Timeline
	Refusals Refusals

	view     atomic.Pointer[aggregator.View]
	state    *stateCollector
	registry *prometheus.Registry
	// lags has only Lag and JournalLag, so that reading them does not cost a whole scrape.
	lags *prometheus.Registry
}

// NewMetrics returns Metrics with a registry of their own, and no View yet.
func NewMetrics() *Metrics {
	counter := func(name, help string) prometheus.Counter {
		return prometheus.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	gauge := func(name, help string) prometheus.Gauge {
		return prometheus.NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	registry := prometheus.NewRegistry()
	m := &Metrics{
		Metrics:     replica.NewMetrics(registry),
		Rejected:    counter("allot_rejected_requests_total", "Requests that were rejected."),
		Unpublished: gauge("allot_unpublished_records", "Committed records that the broker has yet to acknowledge."),
		JournalLag:  gauge("allot_journal_lag_records", "Records of the journal that a standby has yet to apply."),
		Panics:      counter("allot_panics_total", "Panics that were survived. Each is a fault in allot."),
		SetAside:    gauge("allot_apps_set_aside", "Apps whose waiting work is held back, because placing it made the scheduler panic."),
		state:       newStateCollector(),
		registry:    registry,
		lags:        prometheus.NewRegistry(),
	}
	m.lags.MustRegister(m.Lag, m.JournalLag)
	registry.MustRegister(m.Rejected, m.Unpublished, m.state, m.JournalLag, m.Panics, m.SetAside)
	return m
}

// Show replaces the View that scrapes see. Call it once the View's round is committed.
func (m *Metrics) Show(view *aggregator.View) {
	m.view.Store(view)
	m.state.shown.replace(view)
	m.Timeline.add(view)
}

// StandBy replaces the View, which may be nil, but withdraws the series that only a
// leader exports: a sum over replicas would count a standby's queues again.
func (m *Metrics) StandBy(view *aggregator.View) {
	m.view.Store(view)
	m.state.shown.replace(nil)
	m.Timeline.add(view)
	m.StepDown()
	m.SetAside.Set(0)
	m.Unpublished.Set(0)
}

// View returns the last View shown, or nil.
func (m *Metrics) View() *aggregator.View { return m.view.Load() }

// Gatherer is what the /metrics endpoint serves.
func (m *Metrics) Gatherer() prometheus.Gatherer { return m.registry }

// Lags reads back Lag, by topic, and JournalLag.
func (m *Metrics) Lags() (inputs map[string]int64, journal int64, _ error) {
	families, err := m.lags.Gather()
	inputs = map[string]int64{}
	for _, family := range families {
		for _, series := range family.GetMetric() {
			if records, topic := int64(series.GetGauge().GetValue()), series.GetLabel(); len(topic) > 0 {
				inputs[topic[0].GetValue()] = records
			} else {
				journal = records
			}
		}
	}
	return inputs, journal, err
}

// Package telemetry holds what operators watch of a running allot: the Prometheus metrics, and
// the timeline and recent refusals that the page shows.
package telemetry

import (
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"example.com/allot/aggregator"
	"example.com/allot/internal/copies"
)

// Metrics is all that Prometheus scrapes: the last View shown, the pipeline's
// instruments, and the Go runtime's. It also keeps the recent past, for the page. It is safe for concurrent use.
type Metrics struct {
	// Lag is the number of records not yet read, by input topic: Lag.WithLabelValues(topic).
	Lag *prometheus.GaugeVec
	// SourcePaused is 1 for a source whose topic is not being read, and else 0: SourcePaused.WithLabelValues(source).
	SourcePaused *prometheus.GaugeVec
	// RoundSeconds is the time that the scheduler takes over a round.
	RoundSeconds prometheus.Histogram
	// CommitSeconds is the time that the journal takes to acknowledge a write.
	CommitSeconds prometheus.Histogram
	// Events counts the events of committed rounds, valid or not.
	Events prometheus.Counter
	// Invalid counts those of them that could not be used.
	Invalid prometheus.Counter
	// IgnoredFields counts the unknown fields that were passed over: IgnoredFields.WithLabelValues(topic).
	IgnoredFields *prometheus.CounterVec
	// Rejected counts the requests that were answered with a reject.
	Rejected prometheus.Counter
	// Decisions counts the decisions of committed rounds.
	Decisions prometheus.Counter
	// Unpublished is the number of committed records that the broker has yet to acknowledge.
	Unpublished prometheus.Gauge
	// Leader is 1 while this process leads.
	Leader prometheus.Gauge
	// JournalRound is the last round that this process has committed or followed.
	JournalRound prometheus.Gauge
	// JournalLag is the number of the journal's records that a standby has yet to apply.
	JournalLag prometheus.Gauge
	// Snapshots counts those that this process completed.
	Snapshots prometheus.Counter
	// Panics counts the panics that this process survived.
	Panics prometheus.Counter
	// SetAside is the number of apps whose waiting work this leader holds back after a panic.
	SetAside prometheus.Gauge

	Copies copies.Metrics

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
	timer := func(name, help string) prometheus.Histogram {
		buckets := []float64{.0001, .00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10}
		return prometheus.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets})
	}
	m := &Metrics{
		Lag: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "allot_input_lag_records", Help: "Records of an input topic that are not yet read.",
		}, []string{"topic"}),
		SourcePaused: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "allot_source_paused", Help: "1 while a source's topic cannot be read. The log says why.",
		}, []string{"source"}),
		IgnoredFields: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "allot_ignored_fields_total", Help: "Unknown fields that were passed over. The log names them.",
		}, []string{"topic"}),
		RoundSeconds:  timer("allot_round_duration_seconds", "Time that the scheduler takes over a round."),
		CommitSeconds: timer("allot_commit_duration_seconds", "Time that the journal takes to acknowledge a write."),
		Events:        counter("allot_events_total", "Events read and committed, valid or not."),
		Invalid:       counter("allot_invalid_events_total", "Events that could not be used."),
		Rejected:      counter("allot_rejected_requests_total", "Requests that were rejected."),
		Decisions:     counter("allot_decisions_total", "Decisions and results committed."),
		Unpublished:   gauge("allot_unpublished_records", "Committed records that the broker has yet to acknowledge."),
		Leader:        gauge("allot_leader", "1 while this process leads, and 0 while it stands by."),
		JournalRound:  gauge("allot_journal_round", "The last round that this process has committed or followed."),
		JournalLag:    gauge("allot_journal_lag_records", "Records of the journal that a standby has yet to apply."),
		Snapshots:     counter("allot_snapshots_total", "Snapshots completed."),
		Panics:        counter("allot_panics_total", "Panics that were survived. Each is a fault in allot."),
		SetAside:      gauge("allot_apps_set_aside", "Apps whose waiting work is held back, because placing it made the scheduler panic."),
		state:         newStateCollector(),
		registry:      prometheus.NewRegistry(),
		lags:          prometheus.NewRegistry(),
	}
	m.Copies = copies.NewMetrics(m.registry)
	m.lags.MustRegister(m.Lag, m.JournalLag)
	m.registry.MustRegister(
		m.Lag, m.RoundSeconds, m.CommitSeconds, m.Events, m.Invalid, m.Rejected, m.Decisions, m.Unpublished, m.state,
		m.Leader, m.JournalRound, m.JournalLag, m.Snapshots, m.Panics, m.SetAside, m.SourcePaused, m.IgnoredFields,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	return m
}

// Show replaces the View that scrapes see. Call it once the View's round is committed.
func (m *Metrics) Show(view *aggregator.View) {
	m.view.Store(view)
	m.state.view.Store(view)
	m.Timeline.add(view)
}

// StandBy replaces the View, which may be nil, but withdraws the series that only a
// leader exports: a sum over replicas would count a standby's queues again.
func (m *Metrics) StandBy(view *aggregator.View) {
	m.view.Store(view)
	m.state.view.Store(nil)
	m.Timeline.add(view)
	m.Lag.Reset()
	m.SourcePaused.Reset()
	m.SetAside.Set(0)
	m.Unpublished.Set(0)
	m.Leader.Set(0)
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

package replica

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"example.com/allot/internal/copies"
)

// Metrics are the instruments of the stages. They are safe for concurrent use.
type Metrics struct {
	// Lag is the number of records not yet read, by input topic: Lag.WithLabelValues(topic).
	Lag *prometheus.GaugeVec
	// SourcePaused is 1 for a source whose topic is not being read, and else 0: SourcePaused.WithLabelValues(source).
	SourcePaused *prometheus.GaugeVec
	// RoundSeconds is the time that a round takes to decide.
	RoundSeconds prometheus.Histogram
	// CommitSeconds is the time that the journal takes to acknowledge a write.
	CommitSeconds prometheus.Histogram
	// Events counts the events of committed rounds, valid or not.
	Events prometheus.Counter
	// Invalid counts those of them that could not be used.
	Invalid prometheus.Counter
	// IgnoredFields counts the unknown fields that were passed over: IgnoredFields.WithLabelValues(topic).
	IgnoredFields *prometheus.CounterVec
	// Decisions counts the decisions of committed rounds.
	Decisions prometheus.Counter
	// Leader is 1 while this process leads.
	Leader prometheus.Gauge
	// JournalRound is the last round that this process has committed or followed.
	JournalRound prometheus.Gauge
	// Snapshots counts those that this process completed.
	Snapshots prometheus.Counter

	Copies copies.Metrics
}

// NewMetrics registers them, and those of the Go runtime.
func NewMetrics(registry prometheus.Registerer) Metrics {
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
	m := Metrics{
		Lag: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "allot_input_lag_records", Help: "Records of an input topic that are not yet read.",
		}, []string{"topic"}),
		SourcePaused: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "allot_source_paused", Help: "1 while a source's topic cannot be read. The log says why.",
		}, []string{"source"}),
		RoundSeconds:  timer("allot_round_duration_seconds", "Time that a round takes to decide."),
		CommitSeconds: timer("allot_commit_duration_seconds", "Time that the journal takes to acknowledge a write."),
		Events:        counter("allot_events_total", "Events read and committed, valid or not."),
		Invalid:       counter("allot_invalid_events_total", "Events that could not be used."),
		IgnoredFields: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "allot_ignored_fields_total", Help: "Unknown fields that were passed over. The log names them.",
		}, []string{"topic"}),
		Decisions:    counter("allot_decisions_total", "Decisions and results committed."),
		Leader:       gauge("allot_leader", "1 while this process leads, and 0 while it stands by."),
		JournalRound: gauge("allot_journal_round", "The last round that this process has committed or followed."),
		Snapshots:    counter("allot_snapshots_total", "Snapshots completed."),
		Copies:       copies.NewMetrics(registry),
	}
	registry.MustRegister(
		m.Lag, m.SourcePaused, m.RoundSeconds, m.CommitSeconds, m.Events, m.Invalid, m.IgnoredFields, m.Decisions, m.Leader, m.JournalRound, m.Snapshots,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	return m
}

// StepDown withdraws the series that only a leader exports.
func (m *Metrics) StepDown() {
	m.Lag.Reset()
	m.SourcePaused.Reset()
	m.Leader.Set(0)
}

// noteRound counts a round that has been committed.
func (m *Metrics) noteRound(number uint64, count Count) {
	m.JournalRound.Set(float64(number))
	m.Events.Add(float64(count.Events))
	m.Invalid.Add(float64(count.Invalids))
	m.Decisions.Add(float64(count.Decisions))
}

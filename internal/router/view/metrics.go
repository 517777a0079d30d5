package view

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"

	"example.com/allot/internal/router/api"
	"example.com/allot/schemas"
)

// collector exports the cells. A standby exports none, since a sum over replicas would count them again.
type collector struct{ view View }

// Describe says nothing, which lets Collect name the series.
func (collector) Describe(chan<- *prometheus.Desc) {}

// Collect leaves the cells out if the router does not answer, so that the series which say why are still scraped.
func (c collector) Collect(out chan<- prometheus.Metric) {
	if !c.view.Router.Leading() {
		return
	}
	fleet, err := c.view.Fleet(context.Background())
	if err != nil {
		return
	}
	all := series{out: out}
	all.gauge("router_waiting_apps", "Apps that no cell could run.", float64(fleet.WaitingApps))
	for _, cell := range fleet.Cells {
		all.with("cell", cell.Name).cell(cell)
	}
}

// series sends values that have some labels in common.
type series struct {
	out           chan<- prometheus.Metric
	names, values []string
}

func (s series) with(name, value string) series {
	n := len(s.names)
	return series{s.out, append(s.names[:n:n], name), append(s.values[:n:n], value)}
}

func (s series) send(kind prometheus.ValueType, name, help string, value float64) {
	s.out <- prometheus.MustNewConstMetric(prometheus.NewDesc("allot_"+name, help, s.names, nil), kind, value, s.values...)
}

func (s series) gauge(name, help string, value float64) {
	s.send(prometheus.GaugeValue, name, help, value)
}

func (s series) flag(name, help string, set bool) {
	value := 0.0
	if set {
		value = 1
	}
	s.gauge(name, help, value)
}

func (s series) cell(cell api.Cell) {
	for _, state := range []string{"ready", "silent", "draining", "evacuating", "evacuated"} {
		s.with("state", state).flag("cell_state", "1 for the state that the cell is in.", cell.State == state)
	}
	s.flag("cell_silent", "1 while no rollups come from the cell, whatever its state.", cell.Silent)
	s.flag("cell_failing", "1 while the cell's topics cannot be read or written. The log says why.", cell.Problem != "")
	s.gauge("cell_lease_seconds", "What is left of the last lease that the cell was granted.", seconds(cell.LeaseMS))
	s.gauge("cell_apps", "Routed apps that are unfinished in the cell.", float64(cell.Apps))
	s.gauge("cell_open_requests", "Routed requests that are open in the cell.", float64(cell.OpenRequests))
	s.gauge("cell_unanswered_events", "Forwarded events that the cell has yet to answer.", float64(cell.Unanswered))
	s.send(prometheus.CounterValue, "cell_routed_apps_total", "Apps that the cell has been given.", float64(cell.Routed))
	s.send(prometheus.CounterValue, "cell_moved_apps_total", "Apps that were moved out of the cell.", float64(cell.Moved))
	for _, p := range cell.Partitions {
		s.with("partition", p.Name).partition(p)
	}
}

func (s series) partition(p api.Partition) {
	s.gauge("cell_ready_nodes", "The cell's nodes that take work.", float64(p.ReadyNodes))
	s.gauge("cell_running_containers", "Containers that hold resources in the cell.", float64(p.Containers.Running))
	s.gauge("cell_pending_containers", "Containers that wait in the cell.", float64(p.Containers.Pending))
	s.gauge("cell_oldest_wait_seconds", "How long the cell's oldest waiting container has waited.", seconds(p.OldestWaitMS))
	resources := p.Capacity.Decimals()
	for name := range p.Pending.Decimals() {
		resources[name] = p.Capacity.Decimal(name)
	}
	for name, capacity := range resources {
		of := s.with("resource", name)
		of.gauge("cell_capacity", "Resources that the cell's nodes have.", capacity)
		of.gauge("cell_used", "Resources that containers hold in the cell.", p.Used.Decimal(name))
		of.gauge("cell_pending", "Resources that the cell's waiting containers ask for.", p.Pending.Decimal(name))
	}
}

func seconds(ms int64) float64 { return float64(ms) / float64(schemas.Second) }

package telemetry_test

import (
	"errors"
	"strings"
	"testing"

	"example.com/allot/internal/telemetry"
	"example.com/allot/schemas"
)

func TestDemandHasBoundedSeries(t *testing.T) {
	gpus := schemas.DemandItem{Require: map[string][]string{"model": {"A100", "H100"}}, Resources: schemas.Resources{"gpu": 8, "vcores": 4}, Containers: 3}
	gang, long, nameless := gpus, gpus, gpus
	gang.Gang = 3
	long.Require = map[string][]string{"host": {strings.Repeat("x", 600)}}
	nameless.Partition = "without-series"
	demand := &schemas.Demand{Items: []schemas.DemandItem{gpus, long, nameless}, More: 1000}
	for size := range int64(150) {
		demand.Items = append(demand.Items, schemas.DemandItem{Resources: schemas.Resources{"vcores": 1 + size}, Containers: 1})
	}
	demand.Items = append(demand.Items, gang)

	var failure error
	metrics := telemetry.NewMetrics()
	metrics.ExportDemand(func() (*schemas.Demand, error) { return demand, failure })
	metrics.Show(viewOf("root"))
	page := scrape(t, metrics)
	for _, want := range []string{`allot_demand_containers{labels="model=A100|H100",partition="",size="gpu=8,vcores=4"} 6`, "allot_demand_unlisted_containers 1057"} {
		if !strings.Contains(page, want+"\n") {
			t.Errorf("no %s in\n%s", want, page)
		}
	}
	if series := strings.Count(page, "\nallot_demand_containers{"); series != 100 {
		t.Errorf("%d series", series)
	}

	failure = errors.New("not ready")
	if strings.Contains(scrape(t, metrics), "allot_demand") {
		t.Error("a demand that is not known has series")
	}
	failure = nil
	metrics.StandBy(viewOf("root"))
	if strings.Contains(scrape(t, metrics), "allot_demand") {
		t.Error("a standby has series of demand")
	}
}

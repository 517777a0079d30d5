package display_test

import (
	"strings"
	"testing"

	"example.com/allot/internal/cli/display"
	"example.com/allot/schemas"
)

func TestUsageAsCSVHoldsNoFormula(t *testing.T) {
	report := &schemas.UsageReport{To: 3_600_000, By: []string{"tag:team"}, Resources: []string{"=x", "vcores"}}
	for _, team := range []string{"ads", "a-b", "=1+1", " @SUM(A1)", "a;-1", "a,\"b\"", "\t+1"} {
		report.Rows = append(report.Rows, schemas.UsageRow{Group: []string{team}, Containers: 2, Seconds: map[string]float64{"vcores": 5400}})
	}
	var out strings.Builder
	if err := display.UsageCSV(&out, report); err != nil {
		t.Fatal(err)
	}
	want := "from,to,tag:team,containers,'=x_hours,vcores_hours\n"
	for _, cell := range []string{"ads", "a-b", "'=1+1", "' @SUM(A1)", "a;'-1", `"a,""b"""`, `\t+1`} {
		want += "1970-01-01T00:00:00Z,1970-01-01T01:00:00Z," + cell + ",2,0.0000000,1.5000000\n"
	}
	if out.String() != want {
		t.Errorf("got\n%s\nwant\n%s", &out, want)
	}
}

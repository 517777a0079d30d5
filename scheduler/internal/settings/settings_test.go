package settings

import (
	"testing"

	"example.com/allot/schemas"
)

// sharing is what is in force of the settings for it.
type sharing struct {
	halfLife      schemas.Duration
	betweenUsers  bool
	masterShare   schemas.Decimal
	limitsMasters bool
}

// sharingAt follows a path from root. A name that the configuration lacks is a created queue.
func sharingAt(config *schemas.Config, path ...string) sharing {
	q := Defaults().Child(&config.Root)
	for _, name := range path {
		own := q.Settings.Queues[name]
		if own == nil {
			own = q.Template()
		}
		q = q.Child(own)
	}
	return sharing{q.HalfLife, q.BetweenUsers, q.MasterShare, q.LimitsMasters}
}

func TestSharingIsInherited(t *testing.T) {
	config, err := schemas.DecodeConfig([]byte(`{"root": {"queues": {
		"plain": {},
		"fifo": {"policy": "fifo"},
		"yarn": {"usage_half_life": "0s", "share_between": "apps", "queues": {
			"inner": {"queues": {"leaf": {}}},
			"users": {"share_between": "users", "max_master_share": 0},
			"own": {"share_between": "users", "usage_half_life": "2h"}
		}},
		"made": {"usage_half_life": "1h", "create_queues": true, "template": {"max_master_share": 1}}
	}}}`))
	if err != nil {
		t.Fatal(err)
	}
	const half = schemas.One / 2
	for _, c := range []struct {
		path []string
		want sharing
	}{
		{[]string{"plain"}, sharing{schemas.Day, true, half, true}},
		{[]string{"fifo"}, sharing{schemas.Day, false, half, true}},
		{[]string{"yarn", "inner", "leaf"}, sharing{0, false, half, true}},
		{[]string{"yarn", "users"}, sharing{0, true, 0, true}},
		{[]string{"yarn", "own"}, sharing{2 * schemas.Hour, true, half, true}},
		{[]string{"made", "created"}, sharing{schemas.Hour, true, schemas.One, false}},
	} {
		if got := sharingAt(config, c.path...); got != c.want {
			t.Errorf("%v: got %+v, want %+v", c.path, got, c.want)
		}
	}
}

func TestAConfigurationThatTheFirstReleaseStoredGetsTheDefaults(t *testing.T) {
	config, err := schemas.ParseStoredConfig([]byte(`{"root":{"create_queues":true},"resource_calculator":"dominant","placement":"pack",
		"locality_wait":"3s","reserved_nodes":"10%","stop_grace":"15s","silent_after":"30s","node_timeout":"10m","missing_timeout":"1m",
		"app_idle_timeout":"10m","dedupe_window":"1d","rollup_interval":"10s",
		"faults":{"app_failures":5,"app_connection_errors":1,"node_failing_apps":40,"node_unreachable_apps":20,"node_streak":10,"memory":"1h","max_faulty":"20%"},
		"budgets":{"open_requests":5000000,"request_bytes":4294967296,"created_queues":10000,"early_cancels":1000000}}`))
	if err != nil {
		t.Fatal(err)
	}
	if got, want := sharingAt(config, "created"), (sharing{schemas.Day, true, schemas.One / 2, true}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if got := config.Budgets.IdleTenants; got != 100_000 {
		t.Errorf("idle_tenants is %d", got)
	}
}

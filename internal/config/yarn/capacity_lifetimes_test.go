package yarn

import (
	"strings"
	"testing"
)

func withLifetimes(more ...string) string {
	tree := []string{"root.queues=a,b", "root.a.capacity=60", "root.b.capacity=40"}
	for _, property := range more {
		tree = append(tree, strings.Replace(property, "=", "-application-lifetime=", 1))
	}
	return capacityXML(tree...)
}

func TestLifetimes(t *testing.T) {
	runCases(t, []importCase{{
		name: "a leaf's own",
		xml:  withLifetimes("root.a.maximum=7200", "root.a.default=90"),
		has:  []string{"root/a/max_run: \"2h\"", "root/a/default_max_run: \"1m30s\"", "from its submission; a request for more is rejected"},
	}, {
		name:  "the -1 of Hadoop's own file",
		xml:   withLifetimes("root.a.maximum=-1", "root.a.default=-1"),
		lacks: []string{"max_run:", "lifetime"},
	}, {
		name:  "a maximum is inherited, and 0 lifts it",
		xml:   withLifetimes("root.maximum=3600", "root.a.maximum=-1", "root.b.maximum=0"),
		has:   []string{"root/max_run: \"1h\"", "root/b/max_run: never"},
		lacks: []string{"root/a/max_run", "default_max_run:"},
	}, {
		name:  "an inherited default stays within a lower maximum, and 0 makes it the maximum",
		xml:   withLifetimes("root.maximum=7200", "root.default=3600", "root.a.maximum=60", "root.b.default=0"),
		has:   []string{"root/default_max_run: \"1h\"", "root/a/max_run: \"1m\"", "root/b/default_max_run: \"2h\""},
		lacks: []string{"root/a/default_max_run"},
	}, {
		name:  "a default is not inherited where there is no maximum",
		xml:   withLifetimes("root.default=3600", "root.b.maximum=7200"),
		has:   []string{"root/a/default_max_run: never", "root/b/max_run: \"2h\""},
		lacks: []string{"root/b/default_max_run"},
	}})
}

func TestADefaultLifetimeAboveTheMaximumIsRefused(t *testing.T) {
	_, _, err := Import("f.xml", []byte(withLifetimes("root.maximum=60", "root.a.default=61")))
	if err == nil || !strings.Contains(err.Error(), "61 seconds is above the maximum-application-lifetime of 60") {
		t.Errorf("the error is %v", err)
	}
}

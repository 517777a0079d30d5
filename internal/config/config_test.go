package config

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"example.com/allot/schemas"
)

func mustParse(t *testing.T, text string) *schemas.Config {
	t.Helper()
	config, err := Parse("f", []byte(text))
	if err != nil {
		t.Fatalf("%.300s\n%v", text, err)
	}
	return config
}

// queues returns a file whose queues start on line 3.
func queues(lines ...string) string {
	return "root:\n  queues:\n    " + strings.Join(lines, "\n    ") + "\n"
}

func chain(levels int) string {
	return "root: " + strings.Repeat("{queues: {q: ", levels) + "{}" + strings.Repeat("}}", levels)
}

func numbered(format string, n int) []string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return items
}

func TestFilesThatSayNothingGiveTheDefaults(t *testing.T) {
	for _, text := range []string{
		"", "\n", "# nothing\n", "---\n", "{}", "root:\n", "root: {create_queues: true, template: null}",
		"placement:\nfaults:\nbudgets: {open_requests: ~}\nstop_grace: null\nreserved_nodes:\n",
		"faults: {node_streak: 1e1}\ndedupe_window: 1d\nmissing_timeout: 0.5m30s\nreserved_nodes: 10.0 %",
	} {
		if got := mustParse(t, text); !reflect.DeepEqual(got, schemas.DefaultConfig()) {
			t.Errorf("%q gives %s", text, got.JSON())
		}
	}
}

func TestSpellingsOfOneConfiguration(t *testing.T) {
	plain := queues("a: {weight: 1.5, max: {gpu: 1000}}", "b: {weight: 2, max: {gpu: 1000}}", "c: {}")
	want := mustParse(t, plain)
	utf16 := "\xff\xfe" + strings.Join(strings.Split(plain, ""), "\x00") + "\x00"
	for _, text := range []string{
		"\uFEFF" + plain, utf16, strings.ReplaceAll(plain, "\n", "\r\n"), strings.ReplaceAll(plain, "\n", " \t\n\n"),
		strings.ReplaceAll(plain, ": {", ":\t{"), "%YAML 1.2\n---\n" + plain + "...\n", "# c\n---\n" + plain + "---\n", string(want.JSON()),
		"---\n---\n" + plain,
		queues("c:", "b: &b {weight: 2.0, max: {gpu: 1e3, x: null}}", "a: {weight: 1.5, <<: *b}"),
		queues("a: &a", "  weight: +1.5", "  max: &m {gpu: 1_000}", "b:", "  <<: [{weight: 2}, *a]", "  max: *m", "'c': ~"),
	} {
		if got := mustParse(t, text); got.Hash() != want.Hash() {
			t.Errorf("%q gives %s", text, got.JSON())
		}
	}
	if want.Hash() == schemas.DefaultConfig().Hash() {
		t.Error("the hash does not depend on the queues")
	}
}

func TestKeysAreNamesAsWritten(t *testing.T) {
	got := mustParse(t, queues("2024:", "007:", "yes:", "true:", "null:", "1e3: {queues: {queues: , root: }}")).Leaves()
	want := []string{"root.007", "root.1e3.queues", "root.1e3.root", "root.2024", "root.null", "root.true", "root.yes"}
	if !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestValuesAreExactAndSurviveStorage(t *testing.T) {
	config := mustParse(t, queues(
		"a: {min: 33.333333%, max: {gpu: 50%, vcores: 1}, weight: 0.000001, partitions: {}, submit: {}, max_apps: 0}",
		"b: {create_queues: true, partitions: {p: }, template: {create_queues: true, template: {maximum_allocation: {ssd: 1}}}}",
	)+"silent_after: never\nnode_timeout: never\nstop_grace: 2d1h30m500ms\nminimum_allocation: {memory_mb: 1}")
	a := config.Root.Queues["a"]
	if *a.Min.Percent != 33_333_333 || *a.Weight != 1 || a.Partitions == nil || config.StopGrace != 178_200_500 || config.NodeTimeout != schemas.Never {
		t.Errorf("got %s", config.JSON())
	}
	if got := config.ResourceNames(); !slices.Equal(got, []string{"gpu", "memory_mb", "ssd", "vcores"}) {
		t.Errorf("the resources are %v", got)
	}
	config.ReservedNodes, config.Root.Weight = -1, new(schemas.One)
	if stored, err := schemas.ParseStoredConfig(config.JSON()); err != nil || !reflect.DeepEqual(stored, config) || stored.Validate() == nil {
		t.Errorf("%s was not read back as it is, valid or not: %v", config.JSON(), err)
	}
}

func TestWhatIsAllowed(t *testing.T) {
	for _, text := range []string{
		chain(schemas.MaxQueueLevels),
		"root: {queues: {" + strings.Join(numbered("q%d: {}", schemas.MaxQueues), ", ") + "}}",
		"maximum_allocation: {vcores: 1, " + strings.Join(numbered("r%d: 1", 14), ", ") + "}",
		queues("a: {min: 80%}", "b: {min: 80%}"),
		queues("a: {min: 10%, queues: {b: {min: 100%, max: 10%}}}"),
		queues("a: {min: {vcores: 900}, max: 1%}", "b: {min: 20%, max: {gpu: 0}}"),
		"{\n\t\"root\": {\n\t\t\"create_queues\": true\n\t}\n}\n",
		queues("a: {min: {gpu: 4}, queues: {b: {min: 50%, user_limit_factor: 2}}}"),
		queues("a: {partitions: {p: {min: 5%}}, user_limit_factor: 2}"),
		queues("a: {usage_half_life: 36500d, user_weights: {u: 2}}") + "budgets: {idle_tenants: 0}",
		queues("a: {policy: fifo}", "b: {share_between: Users, usage_half_life: 1h}") + "  share_between: apps\n  usage_half_life: 0s",
		queues("a: {create_queues: true, template: {policy: fifo}}") + "mappings: [{user: '*', queue: root.a.%user}, {group: g, queue: a.x}]",
	} {
		mustParse(t, text)
	}
}

func TestErrorsNameTheLine(t *testing.T) {
	bomb := "a0: &a0 [x]\n"
	for i := range 60 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for _, c := range []struct{ text, want string }{
		{"- a", "line 1: must be an object, not a list"},
		{"\nplacment: pack", `line 2: placment: unknown field; the nearest known is "placement"`},
		{"placement: tight", `line 1: placement: must be pack or spread, not "tight"`},
		{"\n\nsources: {a.b: {queues: [root], users: [ana]}}", "line 3: sources.\"a.b\": a source's name is part of a topic's"},
		{"sources: {a: {queues: [x.y], users: [ana]}}", `line 1: sources.a.queues.0: "x.y" is neither a queue nor`},
		{"sources: {a: {queues: [root]}}", `line 1: sources.a.users: is required`},
		{"stop_grace: 15", "line 1: stop_grace: 15 needs a unit"},
		{"stop_grace: '15'", `line 1: stop_grace: "15" needs a unit`},
		{"stop_grace: soon", "line 1: stop_grace: must be a duration"},
		{"stop_grace: 999999d", "line 1: stop_grace: must be a duration"},
		{"stop_grace: 1us", "line 1: stop_grace: must be a whole number of milliseconds"},
		{"stop_grace: -1s", "line 1: stop_grace: must be from 0s"},
		{"missing_timeout: never", "line 1: missing_timeout: must be from 1ms to 36500d, not never"},
		{"rollup_interval: 0s", "line 1: rollup_interval: must be from 1ms"},
		{"\nnode_timeout: 5s", "line 2: node_timeout: 5s is below silent_after (30s)"},
		{"\nsilent_after: never", "line 2: silent_after: never is above node_timeout (10m)"},
		{"reserved_nodes: 0.1", "line 1: reserved_nodes: must be a percentage"},
		{"faults:\n  max_faulty: 101%", "line 2: faults.max_faulty: must be from 0% to 100%, not 101%"},
		{"budgets:\n  open_requests: 1", "line 2: budgets.open_requests: must be from 2"},
		{queues("a: {max_run: 1500ms}"), "root.queues.a.max_run: must be a whole number of seconds"},
		{queues("a: {default_max_run: 0s}"), "root.queues.a.default_max_run: must be from 1s to"},
		{queues("a: {max_run: 1h, queues: {b: {default_max_run: never}}}"), "b.default_max_run: never is above the queue's max_run of 1h"},
		{queues("a: {user_max: {gpu: -1}}"), "root.queues.a.user_max.gpu: must be from 0"},
		{queues("a: {user_max: {vcores: 1}}") + "minimum_allocation: {vcores: 2}", "root.queues.a.user_max.vcores: 1 is below minimum_allocation (2)"},
		{"minimum_allocation: {gpu: 2}\nmaximum_allocation: {gpu: 1}", "line 2: maximum_allocation.gpu: 1 is below minimum_allocation (2)"},
		{"maximum_allocation:\n  " + strings.Join(numbered("r%02d: 1", 15), "\n  "), "line 16: maximum_allocation.r14: passes the limit of 16 resources"},
		{"users:\n  ana: {groups: [2024]}", "line 2: users.ana.groups.0: must be a string, not a number: put it in quotes"},
		{"users:\n  '*': {groups: [a]}", "line 2: users.*.groups: has no effect"},
		{"partitions: {'': {}}", `line 1: partitions."": the default partition`},
		{"mappings:\n- {user: a, queue: q}\n- {queue: q}", "line 3: mappings.1: needs a user or a group"},
		{"mappings:\n- user: a\n  queue: '%usr'", `line 3: mappings.0.queue: "%usr" is not a queue's name`},
		{queues("a:") + "mappings: [{user: a, queue: b}]", `line 4: mappings.0.queue: "b" is neither a leaf`},
		{queues("a:") + "mappings: [{user: a, queue: a.%user}]", `line 4: mappings.0.queue: "a.%user" is neither a leaf`},
		{"root: {}", "line 1: root: needs queues, or create_queues: true"},
		{queues("a:") + "  min: 5%", "line 4: root.min: has no effect on root"},
		{queues("a:") + "  weight: 2", "line 4: root.weight: has no effect on root"},
		{queues("a:") + "  partitions: {p: {max: 5%}}", "line 4: root.partitions.p.max: has no effect on root"},
		{queues("a:") + "  policy: fifo", "line 4: root.policy: fifo is for leaves only"},
		{queues("a:") + "  max_priority: 1", "line 4: root.max_priority: has no effect on a parent"},
		{queues("a:") + "  template: {}", "line 4: root.template: has no effect without create_queues"},
		{queues("a: {submit: {users: [u]}}") + "  submit: {users: ['*']}", "line 3: root.queues.a.submit: has no effect"},
		{queues("a: {maximum_allocation: {gpu: 2}}") + "maximum_allocation: {gpu: 1}", "line 3: root.queues.a.maximum_allocation.gpu: 2 has no effect"},
		{queues("a:", "root:"), "line 4: root.queues.root: needs another name"},
		{queues("a.b:"), `line 3: root.queues."a.b": a queue's name cannot hold a dot`},
		{queues("a b:"), `line 3: root.queues."a b": a queue's name cannot hold white space`},
		{queues("a:", "  wieght: 2"), `line 4: root.queues.a.wieght: unknown field; the nearest known is "weight"`},
		{queues("a:", "  preempt_min_after: 5s"), `line 4: root.queues.a.preempt_min_after: has no effect without a min`},
		{queues("a:", "  preempt_fair_below: 0.8"), `line 4: root.queues.a.preempt_fair_below: has no effect without preempt_fair_after`},
		{queues("a: {policy: ''}"), "line 3: root.queues.a.policy: must not be empty"},
		{queues("a: {create_queues: yes}"), "line 3: root.queues.a.create_queues: must be true or false"},
		{queues("a: {weight: .inf}"), "line 3: root.queues.a.weight: must be a number"},
		{queues("a: {weight: 0.0000001}"), "line 3: root.queues.a.weight: 0.0000001 has more than 6 decimal places"},
		{queues("a: {weight: 010}"), "line 3: 010 could be octal or decimal"},
		{queues("a: {min: 60}"), "line 3: root.queues.a.min: must be a percentage such as 60%"},
		{queues("a:", "  min:", "    memory_mb: 4GB"), "line 5: root.queues.a.min.memory_mb: must be a whole number with no unit"},
		{queues("a:", "  queues:", "    b: {min: 5%}"), "line 5: root.queues.a.queues.b.min: has no effect"},
		{queues("a: {min: {gpu: 1}, queues: {b: {min: {vcores: 5%}}}}"), "line 3: root.queues.a.queues.b.min.vcores: has no effect"},
		{queues("a: {min: 5%, queues: {b: {partitions: {p: {min: 5%}}}}}"), "line 3: root.queues.a.queues.b.partitions.p.min: has no effect"},
		{queues("a: {create_queues: true, template: {min: 5%}}"), "line 3: root.queues.a.template.min: has no effect"},
		{queues("a: {min: 6%, max: 5%}"), "line 3: root.queues.a.min: is above the queue's max"},
		{queues("a: {min: {gpu: 8}, queues: {b: {min: 50%, max: {gpu: 3}}}}"), `line 3: root.queues.a.queues.b.min: is above the queue's max in "gpu"`},
		{queues("a: {user_limit_factor: 2}"), "line 3: root.queues.a.user_limit_factor: has no effect"},
		{queues("a: {policy: fifo, user_weights: {u: 2}}"), "line 3: root.queues.a.user_weights: has no effect"},
		{queues("a: {usage_half_life: -1s}"), "line 3: root.queues.a.usage_half_life: must be from 0s to 36500d"},
		{queues("a: {usage_half_life: never}"), "line 3: root.queues.a.usage_half_life: must be from 0s to 36500d, not never"},
		{queues("a: {usage_half_life: 7}"), "line 3: root.queues.a.usage_half_life: 7 needs a unit"},
		{queues("a: {usage_half_life: 1h, policy: fifo}"), "line 3: root.queues.a.usage_half_life: has no effect on a leaf that is not shared between users"},
		{queues("a: {usage_half_life: 1h, share_between: apps}"), "line 3: root.queues.a.usage_half_life: has no effect"},
		{queues("a: {queues: {b: {usage_half_life: 1h}}}") + "  share_between: apps", "line 3: root.queues.a.queues.b.usage_half_life: has no effect"},
		{queues("a: {create_queues: true, share_between: apps, template: {usage_half_life: 1h}}"), "line 3: root.queues.a.template.usage_half_life: has no effect"},
		{queues("a: {share_between: groups}"), `line 3: root.queues.a.share_between: must be users or apps, not "groups"`},
		{queues("a: {share_between: ''}"), "line 3: root.queues.a.share_between: must not be empty"},
		{queues("a: {share_between: users, policy: fifo}"), "line 3: root.queues.a.share_between: has no effect under fifo"},
		{queues("a: {share_between: apps, policy: short_first}"), "line 3: root.queues.a.share_between: has no effect under short_first"},
		{queues("a: {user_weights: {u: 2}}") + "  share_between: apps", "line 3: root.queues.a.user_weights: has no effect"},
		{queues("a: {max_master_share: 1.1}"), "line 3: root.queues.a.max_master_share: must be from 0 to 1"},
		{queues("a:") + "  max_master_share: 1", "line 4: root.max_master_share: has no effect on a parent"},
		{"budgets:\n  idle_tenants: -1", "line 2: budgets.idle_tenants: must be from 0"},
		{"usage_half_life: 1h", "line 1: usage_half_life: unknown field"},
		{chain(schemas.MaxQueueLevels + 1), "passes the limit of 16 levels of queues"},
		{chain(20_000), "line 1: passes the limit of 64 levels of nesting"},
		{queues(numbered("q%d:", schemas.MaxQueues+1)...), "line 20003: passes the limit of 20000 keys"},
		{queues("a: {queues: {" + strings.Join(numbered("q%d: {}", schemas.MaxQueues), ", ") + "}}"), "line 3: root.queues.a.queues: passes the limit of 20000 queues"},
		{strings.Repeat("- ", 100), "line 1: passes the limit of 64 levels of nesting"},
		{strings.Repeat("k", 2000) + ": 1", "line 1: this key is too long"},
		{queues("2024:", "'2024':"), `line 4: the key "2024" is repeated; it is first on line 3`},
		{queues("a: &a {weight: 1}", "b: {<<: 3}"), "line 4: << takes a mapping"},
		{queues("a: &a {queues: {b: *a}}"), `line 3: no anchor "a" is complete`},
		{queues("a: !include b"), `line 3: the tag "!include" is not supported`},
		{"users:\n  *: {}", `needs quotes: "*"`},
		{"mappings:\n- user: *\n  queue: a", `needs quotes: "*"`},
		{"root:\n\tcreate_queues: true", "line 2: invalid YAML: indent with spaces, not tabs"},
		{"root:\n  \tcreate_queues: true", "line 2: invalid YAML: indent with spaces, not tabs"},
		{"root:\n  policy:\u00a0drf\n  create_queues: true", "a no-break space"},
		{"\nroot: {", "line 2: invalid YAML"},
		{"placement: pack\n---\nplacement: spread", "line 3: a second document"},
		{"placement: pack\n---\n---\nplacement: spread", "line 4: a second document"},
		{"# a\n# caf\xe9", "line 2: this is not UTF-8"},
		{bomb, "with its aliases written out, the file passes the limit"},
	} {
		_, err := Parse("f", []byte(c.text))
		if err == nil || !strings.HasPrefix(err.Error(), "f: line ") || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.200s\ngot  %v\nwant %s", c.text, err, c.want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(queues("a: &a {min: 5%, max: {gpu: 2}, weight: 1.5}", "b:", "  <<: *a", "  submit: {users: [u, '*']}"))
	f.Add("stop_grace: 1d2h\nmappings:\n- user: !!str 1\n  queue: >-\n    q\n---\n")
	f.Fuzz(func(t *testing.T, text string) {
		config, err := Parse("f", []byte(text))
		if err != nil {
			if strings.ContainsAny(err.Error(), "\n\x1b") {
				t.Fatalf("bad message %q", err)
			}
			return
		}
		if again, err := schemas.DecodeConfig(config.JSON()); err != nil || again.Hash() != config.Hash() {
			t.Fatalf("%s is not read back: %v", config.JSON(), err)
		}
	})
}

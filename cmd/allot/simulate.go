package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"example.com/allot/internal/cli/display"
	"example.com/allot/internal/sim"
	"example.com/allot/internal/sim/workload"
)

type simulateFlags struct {
	trace, events, decisions, html string
	configs, clusters, loads       []string
	cells, routings                []string
	json, fill                     bool
	// fragmentation is the seed of that experiment, or 0.
	fragmentation uint64
}

func newSimulateCommand() *cobra.Command {
	var f simulateFlags
	cmd := &cobra.Command{
		Use:   "simulate --trace FILE",
		Short: "Run a recorded workload against the scheduler, in virtual time",
		Long: `Run a recorded workload against the scheduler, in virtual time, and sum up each queue.

The trace comes from allot export or Slurm's sacct -P, or is in WfFormat, SWF, SWIM, Rumen
or Alibaba's CSV format. It may be gzipped.

To compare two runs, give --config, --nodes, --load, --cells or --route-by twice.
A flag that is given once holds for both.`,
		Example: `  allot simulate --trace jobs.swf.gz --nodes 100:vcores=1
  allot simulate --trace week.jsonl --config now.yaml --config next.yaml --html report.html
  allot simulate --trace jobs.sacct --load 1.3 --nodes 40:vcores=64 --nodes 40:vcores=64+8:vcores=64,gpu=4,partition=gpu
  allot simulate --trace day.tsv --cells 1 --cells 4:3:2:1
  allot simulate --trace day.tsv --events events.jsonl --decisions decisions.jsonl`,
		Args: takes(),
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.trace, "trace", "", "`FILE` of the workload (required)")
	flags.StringArrayVar(&f.configs, "config", nil, "configuration `FILE` (default queues that are created on first use, and share equally)")
	flags.StringArrayVar(&f.clusters, "nodes", nil, "the cluster: a `SPEC` like "+workload.DefaultNodes+", whose groups are joined by +, or a file of nodes (default "+ownCluster+": the trace's nodes, or else that spec)")
	flags.StringArrayVar(&f.loads, "load", nil, fmt.Sprintf("make the jobs arrive `X` times as fast, from %v to %v (default 1)", workload.MinLoad, workload.MaxLoad))
	flags.StringArrayVar(&f.cells, "cells", nil, "divide the nodes among cells behind a router: a number of equal ones, or their `SIZES` in proportion, like 4:3:2:1 (default 1)")
	flags.StringArrayVar(&f.routings, "route-by", nil, "the `WAY` to choose a cell: wait, as allot route does, or wait_without_history, hash or free_memory (default wait)")
	flags.BoolVar(&f.fill, "fill", false, "measure packing: place the jobs in order with nothing ending, and give up those that find no room")
	flags.Uint64Var(&f.fragmentation, "fragmentation", 0, "like --fill, on the nodes with GPUs, with the jobs shuffled by this `SEED` above 0 and repeated to 130% of the GPUs")
	flags.StringVar(&f.html, "html", "", "write a page with tables and plots to this `FILE`")
	flags.StringVar(&f.events, "events", "", "write the events to this `FILE`, for allot replay")
	flags.StringVar(&f.decisions, "decisions", "", "write the decisions and results to this `FILE`")
	flags.BoolVar(&f.json, "json", false, "print the summary as JSON: an object, or for two runs an array")
	withoutVariable(cmd, "cells")
	return cmd
}

func (f *simulateFlags) run(cmd *cobra.Command) (err error) {
	if cmd.Flags().Changed("fragmentation") && f.fragmentation == 0 {
		return usagef("--fragmentation needs a seed above 0")
	}
	plans, err := f.load()
	if err != nil {
		return err
	}
	files := outputFiles{}
	defer func() { err = errors.Join(err, files.close()) }()
	files.protect(f.trace)
	files.protect(f.clusters...)
	files.protect(f.configs...)
	files.protectStreams(cmd.OutOrStdout())
	if plans[0].Events, err = files.create("--events", f.events); err != nil {
		return err
	}
	if plans[0].Decisions, err = files.create("--decisions", f.decisions); err != nil {
		return err
	}
	page, err := files.create("--html", f.html)
	if err != nil {
		return err
	}

	runs := make([]*sim.Summary, len(plans))
	for i, plan := range plans {
		if runs[i], err = simulateWithBar(cmd, plan.Options); err != nil {
			return err
		}
		runs[i].Config, runs[i].Cluster, runs[i].Load = cmp.Or(plan.config, "the defaults"), plan.cluster, plan.load
	}
	if page != nil {
		if err := sim.WriteHTML(page, filepath.Base(f.trace), runs...); err != nil {
			return err
		}
	}
	if f.json {
		return sim.WriteJSON(cmd.OutOrStdout(), runs...)
	}
	return sim.WriteTable(cmd.OutOrStdout(), runs...)
}

// ownCluster, as --nodes, stands for the trace's own nodes, so that they can be compared with others.
const ownCluster = "recorded"

// simulatePlan is one run, and the flags that made it.
type simulatePlan struct {
	sim.Options
	config, cluster string
	load            float64
}

// plans returns one run, or two if a flag is given twice. What is given once holds for both.
func (f *simulateFlags) plans() ([]simulatePlan, error) {
	plans := make([]simulatePlan, max(len(f.configs), len(f.clusters), len(f.loads), len(f.cells), len(f.routings), 1))
	switch {
	case f.trace == "":
		return nil, usagef("--trace is required")
	case len(plans) > 2:
		return nil, usagef("--config, --nodes, --load, --cells and --route-by may each be given once or twice")
	case len(plans) == 2 && f.events+f.decisions != "":
		return nil, usagef("--events and --decisions record one run, so give one --config, --nodes and --load")
	case (f.fill || f.fragmentation > 0) && len(f.loads) > 0:
		return nil, usagef("--fill and --fragmentation use no times, so --load would change nothing")
	}
	for i := range plans {
		value := func(given []string, unset string) string {
			if len(given) == 0 {
				return unset
			}
			return given[i%len(given)]
		}
		load, err := strconv.ParseFloat(value(f.loads, "1"), 64)
		inRange := load >= workload.MinLoad && load <= workload.MaxLoad
		if err != nil || !inRange {
			return nil, usagef("--load is %q; want a number from %v to %v, like 1.5", value(f.loads, ""), workload.MinLoad, workload.MaxLoad)
		}
		plans[i] = simulatePlan{config: value(f.configs, ""), cluster: cmp.Or(value(f.clusters, ""), ownCluster), load: load}
		plans[i].Routing = sim.Routing(value(f.routings, string(sim.ByWait)))
		plans[i].Cells, err = sim.ParseCells(value(f.cells, "1"))
		if err != nil {
			return nil, usagef("--cells is %q; %w", value(f.cells, ""), err)
		}
	}
	return plans, f.checkCells(plans)
}

func (f *simulateFlags) checkCells(plans []simulatePlan) error {
	for _, plan := range plans {
		if !slices.Contains(sim.Routings(), plan.Routing) {
			return usagef("--route-by is %q; want one of %v", plan.Routing, sim.Routings())
		}
	}
	routed := slices.ContainsFunc(plans, func(plan simulatePlan) bool { return len(plan.Cells) > 1 })
	switch {
	case !routed && len(f.routings) > 0:
		return usagef("--route-by needs --cells with two or more")
	case routed && f.events+f.decisions != "":
		return usagef("--events and --decisions record one scheduler, so they cannot go with --cells")
	case routed && (f.fill || f.fragmentation > 0):
		return usagef("--fill and --fragmentation use no times, so a router would get no rollups to go by")
	}
	return nil
}

// load reads the files. Each is read once, since it may be a pipe.
func (f *simulateFlags) load() ([]simulatePlan, error) {
	plans, err := f.plans()
	if err != nil {
		return nil, err
	}
	for i := range plans {
		if err := plans[i].read(&plans[0]); err != nil {
			return nil, err
		}
	}
	trace, err := workload.Load(f.trace)
	if err != nil {
		return nil, err
	}
	if f.fill {
		trace.Fill()
	}
	if trace.Untimed && f.fragmentation == 0 {
		return nil, fmt.Errorf("%s: this list of Alibaba's lacks creation_time or deletion_time, so it can only be run with --fill", f.trace)
	}
	for i := range plans {
		if err := plans[i].fit(*trace, f.fragmentation); err != nil {
			return nil, fmt.Errorf("%s: %w", f.trace, err)
		}
	}
	return plans, nil
}

// read gets the plan's nodes and configuration, from the first plan if that has read the same.
func (p *simulatePlan) read(first *simulatePlan) (err error) {
	switch {
	case p != first && p.cluster == first.cluster:
		p.Nodes = first.Nodes
	case p.cluster != ownCluster:
		p.Nodes, err = workload.Nodes(p.cluster)
	}
	switch {
	case errors.Is(err, workload.ErrNodeSpec):
		return usagef("--nodes: %w", err)
	case err != nil:
	case p != first && p.config == first.config:
		p.Config = first.Config
	default:
		p.Config, err = loadConfigOrDefault(p.config)
	}
	return err
}

// fit gives the plan its own copy of the trace.
func (p *simulatePlan) fit(trace workload.Trace, fragmentation uint64) (err error) {
	if p.Nodes == nil {
		p.Nodes, err = trace.Cluster()
	}
	if err != nil {
		return err
	}
	if fragmentation > 0 {
		p.Nodes, err = trace.Fragment(p.Nodes, fragmentation)
	}
	if err != nil {
		return fmt.Errorf("--fragmentation: %w", err)
	}
	if err := trace.Scale(p.load); err != nil {
		return fmt.Errorf("--load: %w", err)
	}
	trace.FitNodes(p.Nodes)
	trace.Fit(p.Config)
	p.Trace = &trace
	return nil
}

func simulateWithBar(cmd *cobra.Command, options sim.Options) (*sim.Summary, error) {
	if bar := containerBar(cmd.ErrOrStderr(), options.Trace.Containers()); bar != nil {
		// A bar that cannot be drawn is no reason to fail.
		options.Progress = func(ended int) { _ = bar.Add(ended) }
		defer func() { _ = bar.Finish() }()
	}
	return sim.Run(cmd.Context(), options)
}

// containerBar returns nil unless out is a terminal.
func containerBar(out io.Writer, containers int) *progressbar.ProgressBar {
	if !display.IsTerminal(out) {
		return nil
	}
	return progressbar.NewOptions(containers,
		progressbar.OptionSetWriter(out), progressbar.OptionSetDescription("containers"), progressbar.OptionShowCount(),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
}

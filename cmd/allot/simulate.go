package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"example.com/allot/internal/sim"
	"example.com/allot/internal/sim/workload"
	"example.com/allot/schemas"
)

type simulateFlags struct {
	trace, nodes, events, decisions, html string
	configs                               []string
	json, fill                            bool
}

func newSimulateCommand() *cobra.Command {
	var flags simulateFlags
	cmd := &cobra.Command{
		Use:   "simulate --trace FILE",
		Short: "Run a recorded workload against the scheduler, in virtual time",
		Long: `Run a recorded workload against the scheduler, in virtual time, and sum up each queue.

The trace is in SWF, SWIM, Rumen or Alibaba's CSV format, or comes from allot export.
It may be gzipped. Give --config twice to compare two configurations.`,
		Example: `  allot simulate --trace jobs.swf.gz --nodes 100:vcores=1
  allot simulate --trace week.jsonl --config now.yaml --config next.yaml --html report.html
  allot simulate --trace day.tsv --events events.jsonl --decisions decisions.jsonl`,
		Args: takes(),
		RunE: func(cmd *cobra.Command, _ []string) error { return flags.run(cmd) },
	}
	cmd.Flags().StringVar(&flags.trace, "trace", "", "the workload `file` (required)")
	cmd.Flags().StringArrayVar(&flags.configs, "config", nil, "configuration `file`; give two to compare them")
	cmd.Flags().StringVar(&flags.nodes, "nodes", "", "a `spec` like "+workload.DefaultNodes+", or a node file (default: the trace's nodes, or else that spec)")
	cmd.Flags().BoolVar(&flags.fill, "fill", false, "place the jobs in order with nothing ending, to measure packing")
	cmd.Flags().StringVar(&flags.html, "html", "", "write a page with plots to this `file`")
	cmd.Flags().StringVar(&flags.events, "events", "", "write the events to this `file`, for allot replay")
	cmd.Flags().StringVar(&flags.decisions, "decisions", "", "write the decisions and results to this `file`")
	cmd.Flags().BoolVar(&flags.json, "json", false, "print the summary as JSON")
	return cmd
}

func (f *simulateFlags) run(cmd *cobra.Command) (err error) {
	plans, err := f.load()
	if err != nil {
		return err
	}
	files := outputFiles{}
	defer func() { err = errors.Join(err, files.close()) }()
	files.protect(f.trace, f.nodes)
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
	for i, options := range plans {
		if runs[i], err = simulateWithBar(cmd, options); err != nil {
			return err
		}
		runs[i].Config = cmp.Or(f.configs[i], "the defaults")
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

// load returns what to simulate under each configuration.
func (f *simulateFlags) load() (plans []sim.Options, err error) {
	switch {
	case f.trace == "":
		return nil, usagef("--trace is required")
	case len(f.configs) > 2:
		return nil, usagef("--config may be given once or twice")
	case len(f.configs) == 2 && f.events+f.decisions != "":
		return nil, usagef("--events and --decisions record one run, so give one --config")
	case len(f.configs) == 0:
		f.configs = []string{""}
	}
	var nodes []*schemas.Heartbeat
	if f.nodes != "" {
		nodes, err = workload.Nodes(f.nodes)
	}
	if errors.Is(err, workload.ErrNodeSpec) {
		return nil, usagef("--nodes: %w", err)
	} else if err != nil {
		return nil, err
	}
	trace, err := workload.Load(f.trace)
	if err == nil && nodes == nil {
		nodes, err = trace.Cluster()
	}
	if err != nil {
		return nil, err
	}
	if f.fill {
		trace.Fill()
	}
	if trace.Untimed {
		return nil, fmt.Errorf("%s: this list of Alibaba's lacks creation_time or deletion_time, so it can only be run with --fill", f.trace)
	}
	for _, path := range f.configs {
		config, err := loadConfigOrDefault(path)
		if err != nil {
			return nil, err
		}
		fitted := *trace
		fitted.Fit(config)
		plans = append(plans, sim.Options{Trace: &fitted, Nodes: nodes, Config: config})
	}
	return plans, nil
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
	if file, ok := out.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		return nil
	}
	return progressbar.NewOptions(containers,
		progressbar.OptionSetWriter(out), progressbar.OptionSetDescription("containers"), progressbar.OptionShowCount(),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
}

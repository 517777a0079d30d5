package main

import (
	"errors"
	"flag"
	"os"

	"example.com/allot/bench/core"
	"example.com/allot/bench/stream"
	"example.com/allot/internal/heap"
	"example.com/allot/internal/testkit/check"
	"example.com/allot/scheduler"
)

// prepare sets the process up as allot does its own, adds flags, and returns the function that runs a trial.
func prepare() func(core.Trial, core.Options) (core.Report, error) {
	heap.Pace()
	checked := flag.Bool("check", false, "have the checker judge the run, whose times then mean little")
	events := flag.String("events", "", "the `file` that the bytes load plays, and to which any other load writes its events")
	var stages stream.Stages
	flag.IntVar(&stages.Shards, "shards", 1, "shards of the bytes load")
	flag.BoolVar(&stages.Overlap, "overlap", true, "let the stages of the bytes load overlap")
	return func(trial core.Trial, o core.Options) (core.Report, error) {
		switch {
		case trial.Load == "bytes":
			return play(*events, stages, o)
		case *events != "" && *checked:
			return core.Report{}, errors.New("give -events or -check, and not both")
		case *events != "":
			return record(*events, trial, o)
		case *checked:
			return judge(trial, o)
		}
		return trial.Run(o)
	}
}

func judge(trial core.Trial, o core.Options) (core.Report, error) {
	checker := check.New()
	o.Watch = func(inputs []scheduler.Input, result scheduler.Result) {
		for _, input := range inputs {
			checker.Event(input.Event)
		}
		for _, decision := range result.Decisions {
			checker.Decision(decision)
		}
	}
	report, err := trial.Run(o)
	return report, errors.Join(err, checker.Check(check.Options{Healthy: true}).Err())
}

func record(path string, trial core.Trial, o core.Options) (core.Report, error) {
	file, err := os.Create(path)
	if err != nil {
		return core.Report{}, err
	}
	recorder := stream.NewRecorder(file)
	o.Watch = recorder.Watch
	report, err := trial.Run(o)
	return report, errors.Join(err, recorder.Flush(), file.Close())
}

func play(path string, stages stream.Stages, o core.Options) (core.Report, error) {
	if path == "" {
		return core.Report{}, errors.New("the bytes load needs -events: first run another load with it")
	}
	lines, err := os.ReadFile(path)
	if err != nil {
		return core.Report{}, err
	}
	recording, err := stream.Read(lines)
	if err != nil {
		return core.Report{}, err
	}
	if o.Measuring != nil {
		o.Measuring()
	}
	return recording.Play(stages), nil
}

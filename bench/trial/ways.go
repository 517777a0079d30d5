package main

import (
	"errors"
	"os"

	"example.com/allot/bench/core"
	"example.com/allot/bench/stream"
	"example.com/allot/internal/testkit/check"
	"example.com/allot/scheduler"
)

// way says how a trial is run: plainly, judged, recorded, or from a recording.
type way struct {
	checked bool
	events  string
	stages  stream.Stages
}

func (w way) run(trial core.Trial, o core.Options) (core.Report, error) {
	switch {
	case trial.Load == "bytes":
		return play(w.events, w.stages, o)
	case w.events != "" && w.checked:
		return core.Report{}, errors.New("give -events or -check, and not both")
	case w.events != "":
		return record(w.events, trial, o)
	case w.checked:
		return judge(trial, o)
	}
	return trial.Run(o)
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

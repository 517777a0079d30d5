package supervisor

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"example.com/allot/internal/agent/launch"
	"example.com/allot/internal/agent/process"
	"example.com/allot/schemas"
)

// StoppedUnstarted is the message of a container that was stopped in time.
const StoppedUnstarted = "stopped before it started"

// accept records that a container may have started, before it can have.
func (s *supervisor) accept(o order) {
	if err := s.slots.Write(o.Slot, Progress{ID: o.ID}); err != nil {
		errno, _ := errors.AsType[syscall.Errno](err)
		s.tell(News{ID: o.ID, Closed: true, DiskError: cmp.Or(errno, syscall.EIO)})
		return
	}
	c := &container{Ticket: o.Ticket, limitMB: o.LimitMB}
	s.containers[c.ID] = c
	decision, _ := schemas.DecodeDecision([]byte(o.Decision))
	d, ok := decision.(*schemas.Allocate)
	if !ok {
		s.endUnstarted(c, schemas.StatusFailed, "the supervisor cannot read the decision")
		return
	}
	// Planning looks at the submitter's paths. One on a file server that hangs must not hold up the other containers.
	go func() {
		plan, err := s.plan(d)
		s.events <- func() {
			if c.outcome == nil {
				s.start(c, d, o.Decision, plan, err)
			}
		}
	}()
}

func (s *supervisor) plan(d *schemas.Allocate) (launch.Plan, error) {
	if len(s.handler) > 0 {
		return launch.Handler(s.handler, s.inherited, d)
	}
	return launch.Command(s.inherited, d)
}

// start carries out a plan, or tells the submitter of the error that kept it from being made.
func (s *supervisor) start(c *container, d *schemas.Allocate, decision string, plan launch.Plan, planErr error) {
	files, err := s.connect(c, d, decision)
	defer closeAll(files)
	if err != nil {
		s.endUnstarted(c, schemas.StatusFailed, "cannot start: "+err.Error())
		return
	}
	for _, note := range plan.Notes {
		c.recording.Say(note)
	}
	err = planErr
	if err == nil {
		err = s.spawn(c, plan, files)
	}
	if err != nil {
		c.recording.Say(err.Error())
		s.endUnstarted(c, schemas.StatusFailed, err.Error())
	}
}

// connect returns the container's standard input, output and error, and begins to record the last two.
func (s *supervisor) connect(c *container, d *schemas.Allocate, decision string) ([]*os.File, error) {
	input, inputErr := s.input(decision)
	outputReader, output, outputErr := os.Pipe()
	errorsReader, errorOutput, errorsErr := os.Pipe()
	files := []*os.File{input, output, errorOutput}
	if err := cmp.Or(inputErr, outputErr, errorsErr); err != nil {
		return append(files, outputReader, errorsReader), err
	}
	c.recording = s.output.Record(d, outputReader, errorsReader)
	return files, nil
}

// input gives a handler its decision, and a command nothing.
func (s *supervisor) input(decision string) (*os.File, error) {
	if len(s.handler) == 0 {
		return os.Open(os.DevNull)
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	go func() {
		defer writer.Close()
		_, _ = io.WriteString(writer, decision+"\n") // A handler need not read it.
	}()
	return reader, nil
}

func (s *supervisor) spawn(c *container, plan launch.Plan, files []*os.File) (err error) {
	attributes := &syscall.ProcAttr{Dir: plan.Dir, Env: plan.Env, Sys: &syscall.SysProcAttr{Setsid: true}}
	for _, file := range files {
		attributes.Files = append(attributes.Files, file.Fd())
	}
	// A shutdown that began earlier has not signalled this container.
	s.noteShutdown()
	var pid int
	startedAt := time.Now()
	process.WithMark(c.ID, func() { pid, err = syscall.ForkExec(plan.Path, plan.Args, attributes) })
	if err != nil && len(s.handler) > 0 {
		return fmt.Errorf("cannot start the handler: %w", err)
	}
	if err != nil {
		return plan.Explain(err)
	}
	status, _ := process.Inspect(pid) // It is hidden only if it has changed user.
	c.leader, c.startedAt = process.Identity{PID: pid, Birth: status.Birth}, startedAt
	s.sessions[pid] = c
	// Only the supervisor's own death would need this record, so the container goes on without it.
	_ = s.slots.Write(c.Slot, Progress{ID: c.ID, Leader: c.leader})
	return nil
}

func (s *supervisor) endUnstarted(c *container, status schemas.Status, message string) {
	s.end(c, &schemas.Outcome{Status: status, Message: message, RunMS: new(int64(0))})
}

func closeAll(files []*os.File) {
	for _, file := range files {
		file.Close() // This does nothing to a nil file.
	}
}

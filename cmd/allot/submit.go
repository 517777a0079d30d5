package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/allot/internal/cli/display"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/client/logs"
	"example.com/allot/schemas"
)

func newSubmitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "submit [flags] [-- COMMAND...]",
		Short: "Run a command on the cluster",
		Long: `Send one request for containers, and wait until allot accepts or rejects it. A reject is a failure.

An agent runs the words after -- in each container. There is no shell, so a pipe needs sh -c '...'.
With both --app and --id it is safe to repeat: the same request runs only once, and --wait gives
the first one's result. Other content under the same name is rejected as a conflict.

A TIME is like 90s, 1h30m or 2d. Ctrl-C or --timeout ends only this command: the request goes on.`,
		Example: `  allot submit --wait -- echo hello
  allot submit --queue etl --count 20 --memory 4Gi --retries 2 -- ./transform.sh
  allot submit --app etl-42 --id load --after transform -- ./load.sh
  allot submit --app train-7 --id workers --gang -n 8 --resource gpu=1 --require model=T4,A10`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	cmd.Flags().SetInterspersed(false) // so that a forgotten -- is named, and not the command's own flags
	wait := cmd.Flags().BoolP("wait", "w", false, "print each container's start, output and end, and exit with 1 unless all succeed")
	described := addRequestFlags(cmd)
	flags := addClientFlags(cmd)
	flags.addSource(cmd)
	cmd.Flag("timeout").Usage = "`TIME` to wait for the accept"
	cmd.Flag("json").Usage = "print the request's records from the results topic, one on each line"
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 && cmd.ArgsLenAtDash() != 0 {
			return usagef("put -- before the command, as in: allot submit -- echo hello")
		}
		request, err := described.request(cmd, args)
		if err != nil {
			return err
		}
		if request.Payload == nil {
			_ = display.Linef(cmd.ErrOrStderr(), "Warning: there is no command after --, so only a worker that needs none can run this.")
		}
		return flags.withClient(cmd, func(c *client) error {
			s := &submission{client: c, request: request, ownsApp: described.App == ""}
			return s.run(*wait)
		})
	}
	return cmd
}

// submission is one request on its way.
type submission struct {
	*client
	request *schemas.Request
	// ownsApp says that the app's name was made up here, so nobody else adds to it.
	ownsApp bool
	accept  *consumers.Submission
	// output is nil unless it is to be printed. If it cannot be, noOutput says why.
	output   *logs.Reader
	noOutput error
}

func (s *submission) run(wait bool) error {
	if wait && !s.json {
		s.openOutput()
	}
	if err := s.submit(); err != nil {
		return err
	}
	if wait {
		return s.follow()
	}
	s.showFirstProgress()
	return nil
}

func (s *submission) submit() error {
	err := s.ask(s.request.App, func(ctx context.Context, results *consumers.Consumer) (err error) {
		s.accept, err = results.Submit(ctx, s.producer, s.request)
		return err
	})
	if rejected, ok := errors.AsType[consumers.RejectError](err); ok {
		if s.json {
			return errors.Join(err, s.show(rejected.Reject, ""))
		}
		return err
	}
	switch {
	case errors.Is(err, consumers.ErrNoAnswer):
		return fmt.Errorf("%w.\n%s", err, s.howToCancel())
	case err != nil:
		return err
	case s.accept.Duplicate:
		return s.show(s.accept.Accept, fmt.Sprintf("%s/%s was accepted before, in %s, and does not run again", s.accept.App, s.accept.Request, s.accept.Queue))
	}
	words := fmt.Sprintf("%s/%s is accepted in %s", s.accept.App, s.accept.Request, s.accept.Queue)
	if s.accept.Cell != "" {
		words += ", in the cell " + s.accept.Cell
	}
	return s.show(s.accept.Accept, words)
}

// progressTimeout is seldom reached, since the first progress is published with the accept.
const progressTimeout = 2 * time.Second

// showFirstProgress cannot fail the command, since the request has been accepted.
func (s *submission) showFirstProgress() {
	ctx, cancel := context.WithTimeout(s.cmd.Context(), progressTimeout)
	defer cancel()
	first, _ := s.accept.AwaitProgress(ctx)
	if progress, ok := first.(*schemas.Progress); ok {
		s.showProgress(progress)
	}
	if done, ok := first.(*schemas.Done); ok && done.Cause != "" {
		_ = display.Linef(s.cmd.ErrOrStderr(), "Warning: it will never run: %s.", done.Cause)
	}
}

// showProgress writes to standard error. With --json it only warns.
func (s *submission) showProgress(p *schemas.Progress) {
	stderr, explain := s.cmd.ErrOrStderr(), "allot explain "+shellWord(p.App)+s.sourceWords()
	lacks, hasNoCell := strings.CutPrefix(p.Message, "no cell could run it: ")
	switch {
	case p.Stage == schemas.StageNoNodeFits && hasNoCell:
		_ = display.Linef(stderr, "Warning: it waits for a cell that could run it: %s. %s", lacks, s.howToCancel())
	case p.Stage == schemas.StageNoNodeFits:
		_ = display.Linef(stderr, "Warning: it waits for a node that could take it: %s. %s", cmp.Or(p.Message, "there is none"), s.howToCancel())
	case s.json:
	case p.Stage == schemas.StageKeptBack:
		_ = display.Linef(stderr, "It is not queued yet: %s.", p.Message)
	case p.Stage == schemas.StageQueued:
		_ = display.Linef(stderr, "It waits for its turn. To see why: %s", explain)
	case p.Stage == schemas.StageStarted:
		at := time.UnixMilli(int64(p.Time)).Format(time.TimeOnly)
		_ = display.Linef(stderr, "%s starts on %s at %s, after a wait of %s", p.Container, p.Node, at, display.Span(p.WaitMS))
	}
}

func (s *submission) follow() error {
	var unshown error
	done, err := s.awaitDone(func(end *schemas.End) { unshown = s.show(end, describeEnd(end)) })
	if errors.Is(err, consumers.ErrResultGone) {
		return err
	}
	if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	if err != nil {
		return fmt.Errorf("%w, but the request goes on.\n%s", err, s.howToCancel())
	}
	status, err := judge(done)
	if done.Expired > 0 {
		err = fmt.Errorf("%w %s", err, display.Span(s.request.MaxWaitSeconds*int64(schemas.Second)))
	}
	err = errors.Join(err, unshown, s.show(done, describeDone(done)))
	if s.ownsApp {
		s.finish(status)
	}
	return err
}

// finish comes only once the result is known: an app that says it succeeded has its failures held against the nodes.
func (s *submission) finish(status schemas.Status) {
	if _, err := s.order(s.request.App, &schemas.Finish{App: s.request.App, Status: status}); err != nil {
		_ = display.Linef(s.cmd.ErrOrStderr(), "The app may stay open until its idle timeout: %v", err)
	}
}

func (s *submission) howToCancel() string { return "To withdraw it: allot cancel " + s.nameWords() }

// nameWords names the request for a command that is suggested.
func (s *submission) nameWords() string {
	return shellWord(s.request.App) + " " + shellWord(s.request.ID) + s.sourceWords()
}

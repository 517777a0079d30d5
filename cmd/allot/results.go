package main

import (
	"errors"
	"fmt"

	"example.com/allot/internal/cli/display"
	"example.com/allot/schemas"
)

// show prints a record of the results topic, in words or as JSON.
func (c *client) show(result schemas.Decision, words string) error {
	if c.json {
		_, err := fmt.Fprintf(c.cmd.OutOrStdout(), "%s\n", display.EscapeJSON(schemas.AppendDecision(nil, result)))
		return err
	}
	return display.Linef(c.cmd.OutOrStdout(), "%s", words)
}

// judge returns how a request has ended, and an error unless all of it succeeded.
func judge(done *schemas.Done) (schemas.Status, error) {
	switch {
	case done.Expired > 0:
		return schemas.StatusFailed, fmt.Errorf("the request failed: %d of its containers did not start within --max-wait", done.Expired)
	case done.Failed > 0:
		return schemas.StatusFailed, errors.New("the request failed")
	case done.Skipped:
		return schemas.StatusKilled, fmt.Errorf("the request was skipped: %s", done.Cause)
	case done.Cause != "":
		return schemas.StatusKilled, fmt.Errorf("the request was cancelled: %s", done.Cause)
	case done.Cancelled > 0:
		return schemas.StatusKilled, errors.New("the request was cancelled")
	}
	return schemas.StatusSucceeded, nil
}

func describeDone(d *schemas.Done) string {
	if d.Skipped {
		return fmt.Sprintf("%s/%s is skipped: %s", d.App, d.Request, d.Cause)
	}
	failed := fmt.Sprintf("%d failed", d.Failed)
	if d.Expired > 0 {
		failed += fmt.Sprintf(" (%d expired)", d.Expired)
	}
	words := fmt.Sprintf("%s/%s is done: %d succeeded, %s, %d cancelled", d.App, d.Request, d.Succeeded, failed, d.Cancelled)
	if d.Cause != "" {
		words += ": " + d.Cause
	}
	return words
}

func describeEnd(end *schemas.End) string {
	how := string(end.Status)
	// Every other status reads as a verb.
	switch end.Status {
	case schemas.StatusTimeout:
		how = "timed out"
	case schemas.StatusConnectionError:
		how = "had a connection error"
	case schemas.StopGang:
		how = "was stopped with its gang"
	case schemas.StopDeadline:
		how = "was stopped"
	}
	words := fmt.Sprintf("%s %s on %s after %s", end.Container, how, end.Node, display.Span(end.RunMS))
	if end.Status == schemas.StopDeadline {
		words += ", at its time limit"
	}
	if end.WillRetry {
		words += ", and runs again"
	}
	if end.Message != "" {
		words += ": " + end.Message
	}
	return words
}

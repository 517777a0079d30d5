package main

import (
	"testing"

	"example.com/allot/schemas"
)

func TestAContainersEndReadsAsASentence(t *testing.T) {
	t.Parallel()
	for status, want := range map[schemas.Status]string{
		schemas.StatusSucceeded:       "a/r/0.0 succeeded on n1 after 2s",
		schemas.StatusTimeout:         "a/r/0.0 timed out on n1 after 2s",
		schemas.StatusConnectionError: "a/r/0.0 had a connection error on n1 after 2s",
		schemas.StopGang:              "a/r/0.0 was stopped with its gang on n1 after 2s",
		schemas.StopDeadline:          "a/r/0.0 was stopped on n1 after 2s, at its time limit",
	} {
		got := describeEnd(&schemas.End{Container: "a/r/0.0", Node: "n1", Status: status, RunMS: 2000})
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

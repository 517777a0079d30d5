package main

import (
	"net"
	"strings"
	"testing"
)

func TestWrongArgumentsAreNamed(t *testing.T) {
	t.Parallel()
	for words, problem := range map[string]string{
		"explain":          "APP is missing; the form is: allot explain APP",
		"cancel":           "APP is missing",
		"cancel a b c":     `unexpected argument "c"; the form is: allot cancel APP \[ID\]`,
		"config check":     "FILE is missing",
		"send a b":         `unexpected argument "b"`,
		"serve allot.yaml": `unexpected argument "allot.yaml"`,
		"submit ls -l":     "put -- before the command",
		"agent python3 -u": "give the handler after --",
		"sumbit":           "this\\?\n  submit\nRun",
		"help sumbit":      "this\\?\n  submit\nRun",
		"completion":       "needs a shell",
		"completion bsh":   `unknown command "bsh"`,
	} {
		toEnd(t, "", exitUsage, problem, strings.Fields(words)...)
	}
}

func TestHelpAndCompletionAnswer(t *testing.T) {
	t.Parallel()
	for words, pattern := range map[string]string{
		"help":              "(?s)Run a job:.* submit .*Commands:\n  completion",
		"help config apply": "allot config apply FILE",
		"help submit":       "(?s)Flags:.*--queue.*Broker flags.*--kafka.*ALLOT_WAIT.*none: --cells, --env",
		"help agent":        "as KEY=VALUE,...\n",
		"completion bash":   "__start_allot",
	} {
		wantOutput(t, toEnd(t, "", 0, "^$", strings.Fields(words)...), pattern)
	}
}

func TestATakenOrDeadHTTPAddressComesWithAdvice(t *testing.T) {
	t.Parallel()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := listener.Addr().String()
	toEnd(t, "", exitFailure, "Is `allot serve` or `allot demo` running already", "serve", "--http", address, "--listen", "127.0.0.1:0", "--data", t.TempDir())
	if err := listener.Close(); err != nil {
		t.Fatal(err)
	}
	toEnd(t, "", exitFailure, "Start `allot serve`, or give its address with --http", "explain", "a", "--http", address)
}

package secrets

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"syscall"
)

const maxOutputBytes = 64 << 10

// Command returns a function that runs a line of shell, and gives what it prints. When its
// context ends, it kills the command and all that this has started.
func Command(line string) func(context.Context) (string, error) {
	return func(ctx context.Context) (string, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		// Standard error is dropped, since a trace or a server's answer there may show a secret.
		cmd := exec.Command("/bin/sh", "-c", line)
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		stdout, err := cmd.StdoutPipe()
		if err != nil {
			return "", err
		}
		if err := cmd.Start(); err != nil {
			return "", err
		}
		stop := context.AfterFunc(ctx, func() {
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // It may have just ended.
			stdout.Close()
		})
		defer stop()
		output, readErr := io.ReadAll(io.LimitReader(stdout, maxOutputBytes+1))
		if len(output) > maxOutputBytes {
			cancel()
		}
		err = cmd.Wait()
		switch {
		case len(output) > maxOutputBytes:
			return "", fmt.Errorf("the command printed more than %d KiB", maxOutputBytes>>10)
		case ctx.Err() != nil:
			return "", ctx.Err()
		// An agent that is PID 1 reaps every child, and so may have taken the status.
		case err != nil && !errors.Is(err, syscall.ECHILD):
			return "", fmt.Errorf("the command failed (run it yourself to see its messages): %w", err)
		}
		return string(output), readErr
	}
}

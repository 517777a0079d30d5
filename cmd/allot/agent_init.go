package main

import (
	"errors"
	"os"
	"os/signal"
	"syscall"
)

// reapForever does the duty of PID 1, which inherits each orphan that no supervisor has adopted.
func reapForever() {
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)
	for {
		pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
		if pid <= 0 && !errors.Is(err, syscall.EINTR) {
			<-exits
		}
	}
}

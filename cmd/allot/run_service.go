package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
)

// openService is what serve and route run.
type openService interface {
	Run(context.Context) error
	Close() error
}

// runService gives open a channel of SIGHUPs, and runs what it returns until ctx ends.
func runService(ctx context.Context, logger *slog.Logger, open func(hangups <-chan os.Signal) (openService, error)) error {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)

	s, err := open(hangups)
	if errors.Is(err, context.Canceled) {
		return nil
	}
	if err != nil {
		return err
	}
	if err := errors.Join(s.Run(ctx), s.Close()); err != nil {
		return err
	}
	logger.Info("stopped")
	return nil
}

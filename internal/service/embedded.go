package service

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/broker/embedded"
	"example.com/allot/internal/retention"
	"example.com/allot/internal/wholefile"
)

// joinFile, in the data folder, holds the shell line that lets another user or machine in.
const joinFile = "join"

// embed starts the embedded broker, and points the service's options at it.
func (s *Service) embed() (err error) {
	o := &s.options
	configured := o.Broker.Credentials != broker.Credentials{}
	s.embedded, err = embedded.Start(embedded.Options{
		Dir: o.DataDir, Listen: o.Listen, Credentials: o.Broker.Credentials, MakeToken: true, DiskSpace: o.diskSpace, Logger: s.logger,
	})
	if err != nil {
		return err
	}
	s.closers = append(s.closers, s.embedded.Close)
	o.Broker.NATS, o.Broker.Credentials = s.embedded.URL(), s.embedded.Credentials()
	switch {
	case !o.SaveToken:
	case configured:
		err = s.forgetToken()
	default:
		s.saveToken()
	}
	s.logger.Info("running the embedded broker", "url", s.embedded.URL(), "data", o.DataDir)
	return err
}

func (s *Service) openKeeper(ctx context.Context, link connect.Link) error {
	conn, err := s.embedded.Connect()
	if err != nil {
		return err
	}
	s.closers = append(s.closers, func() error {
		conn.Close()
		return nil
	})
	s.keeper, err = retention.New(ctx, retention.Options{
		Age: s.options.Retention, MaxBytes: s.options.MaxBytes, Dir: s.options.DataDir, Link: link, Conn: conn,
		Committed: s.engine.Committed, Health: s.embedded.Health, Logger: s.logger,
	})
	return err
}

// saveToken puts the token where this user's clients look, and writes the line for others.
// The service itself needs neither, so it goes on without them.
//
// The token stays saved after a stop. A client that starts meanwhile then still asks
// for the proof, and does not take whoever listens at the address for its broker.
func (s *Service) saveToken() {
	token, addresses := s.embedded.Credentials().Token, s.embedded.Addresses()
	for _, address := range addresses {
		if err := connect.SaveToken(address, token); err != nil {
			s.logger.Warn("this user's commands will not find the broker's token by themselves, so give them --nats-token-file",
				"file", filepath.Join(s.options.DataDir, embedded.TokenFile), "error", err)
			break
		}
	}
	if strings.HasSuffix(s.options.Listen, ":0") {
		s.closers = append(s.closers, s.forgetToken) // The broker will not come back to this port.
	}

	outside := slices.IndexFunc(addresses, func(address netip.AddrPort) bool { return !address.Addr().IsLoopback() })
	// export is built into the shell, so the token shows on no process's command line.
	line := fmt.Sprintf("export ALLOT_NATS='nats://%s' ALLOT_NATS_TOKEN=%s\n", addresses[max(outside, 0)], token)
	path := filepath.Join(s.options.DataDir, joinFile)
	err := wholefile.Write(path, []byte(line))
	switch {
	case err != nil:
		s.logger.Warn("cannot write the line that lets others join", "error", err)
	case outside >= 0:
		s.logger.Info("to join from another machine, paste the line in this file into its shell", "file", path)
	}
}

// forgetToken undoes saveToken.
func (s *Service) forgetToken() error {
	err := wholefile.Remove(filepath.Join(s.options.DataDir, joinFile))
	for _, address := range s.embedded.Addresses() {
		err = errors.Join(err, connect.ForgetToken(address))
	}
	return err
}

package service

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"strings"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/broker/embedded"
	"example.com/allot/internal/retention"
	"example.com/allot/internal/wholefile"
)

// embed starts the embedded broker, and points the service's options at it.
func (s *Service) embed() (err error) {
	o := &s.options
	configured := o.Broker.Credentials != broker.Credentials{}
	s.embedded, err = embedded.Start(embedded.Options{
		Dir: o.DataDir, Listen: o.Listen, Credentials: o.Broker.Credentials, MakeToken: true,
		TopicPrefix: cmp.Or(o.Broker.TopicPrefix, connect.DefaultPrefix), DiskSpace: o.diskSpace, Logger: s.logger,
	})
	if err != nil {
		return err
	}
	s.closers = append(s.closers, s.embedded.Close)
	o.Broker.NATS, o.Broker.Credentials = s.embedded.URL(), s.embedded.Credentials()
	o.Broker.InProcess = s.embedded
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

	err := wholefile.Write(filepath.Join(s.options.DataDir, embedded.JoinFile), s.embedded.JoinLine(token, ""))
	if err != nil {
		s.logger.Warn("cannot write the line that lets others join", "error", err)
	}
}

// forgetToken undoes saveToken.
func (s *Service) forgetToken() error {
	err := wholefile.Remove(filepath.Join(s.options.DataDir, embedded.JoinFile))
	for _, address := range s.embedded.Addresses() {
		err = errors.Join(err, connect.ForgetToken(address))
	}
	return err
}

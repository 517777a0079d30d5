package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/broker/embedded"
	"example.com/allot/internal/retry"
	"example.com/allot/internal/router/api"
	routerservice "example.com/allot/internal/router/service"
	"example.com/allot/internal/service"
	"example.com/allot/internal/sim/fleet"
	"example.com/allot/schemas"
)

// MaxCells keeps the table on one screen.
const MaxCells = 6

// frontBytes bounds each of the front's busy topics on an embedded broker.
const frontBytes = 16 << 20

const cellFormat = "%-10s %-25s %-8s %5s %5s %5s %5s %5s"

func cellNames(cells int) []string { return []string{"eu", "us", "ap", "sa", "af", "au"}[:cells] }

// divide makes each cell smaller than the one before. The first has all the GPUs, so their work can go nowhere else.
func divide(all fleet.Workers, cells int) []fleet.Workers {
	var turns []int
	for largest := range cells {
		for i := range cells - largest {
			turns = append(turns, i)
		}
	}
	nodes := all.Nodes
	all.Nodes = nil
	parts := slices.Repeat([]fleet.Workers{all}, cells)
	for i, node := range nodes {
		cell := turns[i%len(turns)]
		if node.Partition != "" {
			cell = 0
		}
		parts[cell].Nodes = append(parts[cell].Nodes, node)
	}
	return parts
}

// openCells opens the cells, and a router before them. Without Kafka, each of them and the front has a broker of its own.
func (s *stage) openCells(ctx context.Context) error {
	parts, entries := divide(workers(), s.Cells), map[string]map[string]string{}
	for i, name := range cellNames(s.Cells) {
		address := anyPort
		if s.HTTP == "" {
			address = ""
		}
		cell, err := s.openScheduler(ctx, name, address, parts[i])
		if err != nil {
			return err
		}
		entries[name], err = s.entryOf(name, cell)
		if err != nil {
			return err
		}
	}
	// JSON is YAML too.
	file, err := json.Marshal(map[string]any{"cells": entries})
	path := filepath.Join(s.dir, "cells.yaml")
	err = errors.Join(err, os.WriteFile(path, file, 0o600), s.embedFront(ctx))
	if err != nil {
		return err
	}
	return s.onAPort(func(address string) error {
		router, err := routerservice.Open(ctx, routerservice.Options{Broker: s.front, CellsPath: path, HTTP: address})
		if err != nil {
			return err
		}
		s.servers, s.closers = append(s.servers, router.Run), append(s.closers, router.Close)
		s.address, s.fleet = router.HTTPAddress(), router.View().Fleet
		return nil
	})
}

// entryOf returns what the cells file says of a cell.
func (s *stage) entryOf(name string, cell *service.Service) (map[string]string, error) {
	options := cell.Broker()
	entry := map[string]string{"topic_prefix": options.TopicPrefix}
	if cell.HTTPAddress() != "" {
		entry["url"] = "http://" + cell.HTTPAddress() + "/"
	}
	if options.NATS == "" {
		return entry, nil
	}
	entry["nats"], entry["nats_token_file"] = options.NATS, filepath.Join(s.dir, name+".token")
	return entry, os.WriteFile(entry["nats_token_file"], []byte(options.Credentials.Token), 0o600)
}

func (s *stage) embedFront(ctx context.Context) error {
	if len(s.Kafka) > 0 {
		return nil
	}
	server, err := embedded.Start(embedded.Options{
		Dir: filepath.Join(s.dir, "front"), Listen: anyPort, MakeToken: true, TopicPrefix: s.front.TopicPrefix, Logger: s.front.Logger,
	})
	if err != nil {
		return err
	}
	s.closers = append(s.closers, server.Close)
	s.front.NATS, s.front.Credentials = server.URL(), server.Credentials()
	link, err := connect.Dial(ctx, s.front)
	if err != nil {
		return err
	}
	defer link.Log.Close()
	var bounded []broker.Topic
	for _, topic := range []schemas.Topic{schemas.TopicRequests, schemas.TopicResults, schemas.TopicMetrics} {
		bounded = append(bounded, broker.Topic{Name: link.Name(topic), Partitions: 1, Retention: &broker.Retention{MaxBytes: frontBytes}})
	}
	return link.Log.EnsureTopics(ctx, bounded...)
}

// awaitCells returns once the router knows of nodes in every cell, or ctx ends. The first cell to be heard would get all the jobs that came before.
func (s *stage) awaitCells(ctx context.Context) {
	hasNoNodes := func(cell api.Cell) bool { return len(cell.Partitions) == 0 || cell.Partitions[0].ReadyNodes == 0 }
	for s.fleet != nil && ctx.Err() == nil {
		found, err := s.fleet(ctx)
		if err == nil && len(found.Cells) == s.Cells && !slices.ContainsFunc(found.Cells, hasNoNodes) {
			return
		}
		retry.Pause(ctx, 100*time.Millisecond)
	}
}

// cellLines has a row for each cell, with the use of its vcores.
func cellLines(cells []api.Cell) []string {
	lines := []string{fmt.Sprintf(cellFormat, "CELL", "█ used", "STATE", "NODES", "APPS", "RUN", "WAIT", "LEASE")}
	for _, cell := range cells {
		var nodes, running, waiting int
		var used, capacity int64
		for _, p := range cell.Partitions {
			nodes, running, waiting = nodes+p.ReadyNodes, running+p.Containers.Running, waiting+p.Containers.Pending
			used, capacity = used+p.Used[schemas.VCores], capacity+p.Capacity[schemas.VCores]
		}
		lines = append(lines, fmt.Sprintf(cellFormat, cell.Name, bar(scale(used, max(capacity, 1), barCells), 0, false), cell.State,
			strconv.Itoa(nodes), strconv.Itoa(cell.Apps), strconv.Itoa(running), strconv.Itoa(waiting), wait(cell.LeaseMS)))
	}
	return lines
}

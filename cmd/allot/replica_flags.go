package main

import (
	"time"

	"github.com/spf13/cobra"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/service"
)

const (
	maxElectionTimeout = 30 * time.Minute
	maxPartitions      = 1024
)

// replicaFlags are the flags that serve and route share.
type replicaFlags struct {
	http            string
	httpHosts       []string
	partitions      int
	electionTimeout time.Duration
}

func addReplicaFlags(cmd *cobra.Command, http string) *replicaFlags {
	r, flags := &replicaFlags{}, cmd.Flags()
	flags.StringVar(&r.http, "http", http, "`ADDRESS` of the web page, the API and /metrics; empty for none")
	flags.StringSliceVar(&r.httpHosts, "http-hosts", nil, "domain `NAMES` that HTTP answers to, besides IP addresses and names without a dot")
	addPartitionsFlag(cmd, &r.partitions)
	flags.DurationVar(&r.electionTimeout, "election-timeout", broker.DefaultElectionTimeout, "`TIME` after a leader's death at which a standby takes over; by default Kafka refuses less than 6s")
	return r
}

func (r *replicaFlags) check(cmd *cobra.Command, on connect.Options) error {
	switch {
	case len(r.httpHosts) > 0 && r.http == "":
		return usagef("--http-hosts has no effect without --http")
	case r.electionTimeout < time.Second || r.electionTimeout > maxElectionTimeout:
		return usagef("--election-timeout must be from 1s to %v", maxElectionTimeout)
	}
	return checkPartitionsFlag(cmd, r.partitions, on)
}

func addPartitionsFlag(cmd *cobra.Command, partitions *int) {
	cmd.Flags().IntVar(partitions, "partitions", service.DefaultPartitions, "give `N` partitions to each keyed topic that is created on Kafka")
}

func checkPartitionsFlag(cmd *cobra.Command, partitions int, on connect.Options) error {
	switch {
	case partitions < 1 || partitions > maxPartitions:
		return usagef("--partitions must be from 1 to %d", maxPartitions)
	case cmd.Flags().Changed("partitions") && len(on.Kafka) == 0:
		return usagef("--partitions needs --kafka: on NATS every topic has one")
	}
	return nil
}

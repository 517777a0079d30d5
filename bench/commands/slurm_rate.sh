#!/usr/bin/env bash
# Prints how many runs of /bin/true a second Slurm gets from submit to done. Each is a step of one
# allocation, which is its fastest way: separate jobs, and those of an array, start about once a second in each slot.
# It needs root, and a network namespace of its own, since its daemons authenticate nobody here.
set -euo pipefail
count=$1 slots=$2
folder=$(mktemp -d)
export SLURM_CONF=$folder/slurm.conf
host=$(hostname -s)

# The settings from SchedulerParameters on are those that Slurm advises for many short jobs.
cat >"$SLURM_CONF" <<CONF
ClusterName=bench
SlurmctldHost=$host(127.0.0.1)
AuthType=auth/none
CredType=cred/none
StateSaveLocation=$folder
SlurmdSpoolDir=$folder
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
NodeName=$host NodeAddr=127.0.0.1 CPUs=$slots
PartitionName=all Nodes=ALL Default=YES
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
ProctrackType=proctrack/pgid
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
SlurmctldDebug=error
SlurmdDebug=error
CONF

slurmctld -D 2>"$folder/slurmctld.log" &
daemons=($!)
slurmd -D 2>"$folder/slurmd.log" &
daemons+=($!)
trap 'kill "${daemons[@]}"; wait; rm -rf "$folder"' EXIT

# This waits for the node, and warms up.
timeout 60 srun --quiet /bin/true

began=$EPOCHREALTIME
seq "$count" | salloc --quiet -n "$slots" xargs -n 1 -P "$slots" srun --quiet --exact -n 1 /bin/true
ended=$EPOCHREALTIME
awk "BEGIN { print $count / ($ended - $began) }"

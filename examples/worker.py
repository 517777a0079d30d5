"""A whole worker for allot. It runs each payload's "command", without a shell, until SIGINT or SIGTERM.

python3 examples/worker.py --kafka localhost:9092 --node n1

Whoever may submit a request can then run anything, as this user. docs/clients.md explains each step.
"""

import argparse
import json
import math
import os
import signal
import socket
import subprocess
import sys
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, Producer, TopicPartition

Record = dict[str, Any]

BROKER_SECONDS = 30
SHUTDOWN_GRACE_SECONDS = 15


class Container:
    """A command in a process group of its own, which does not outlive the worker."""

    def __init__(self, allocate: Record) -> None:
        match allocate.get("payload"):
            case {"command": [_, *_] as command} if all(isinstance(word, str) for word in command):
                pass
            case _:
                raise ValueError('the payload must be like {"command": ["echo", "hello"]}')
        self.allocate = allocate
        self.kill_at = math.inf
        self.cut_short = False
        # The guard's input ends when the worker does, even by SIGKILL. It then kills the group.
        guard = ["sh", "-c", "trap '' TERM; read -r _; kill -KILL 0"]
        self.guard = subprocess.Popen(guard, stdin=subprocess.PIPE, process_group=0)
        environment = {**os.environ, "ALLOT_CONTAINER": allocate["container"]}
        try:
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, env=environment, process_group=self.guard.pid
            )
        except (OSError, ValueError):
            self.guard.communicate()
            raise

    def stop(self, grace_seconds: float) -> None:
        self.kill_at = min(self.kill_at, time.monotonic() + grace_seconds)
        os.killpg(self.guard.pid, signal.SIGTERM)

    def is_over(self) -> bool:
        return self.process.poll() is not None or time.monotonic() >= self.kill_at

    def kill(self) -> int:
        """End whatever is left of the group, and return the command's exit code."""
        os.killpg(self.guard.pid, signal.SIGKILL)
        self.guard.communicate()
        self.process.kill()  # It may have left the group.
        return self.process.wait()


class Worker:
    """One node. It stores nothing, since neither its containers nor its id outlive it."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.id = uuid.uuid4().hex
        self.containers: dict[str, Container] = {}
        self.highest_seq: dict[int | None, int] = {}
        self.leaving = False
        self.heartbeat_unsent = False
        # These have ended, but stay in "running" until the broker has their outcomes, or allot would find them missing.
        self.unreported: set[str] = set()
        settings = {"bootstrap.servers": args.kafka}
        settings |= json.loads(args.settings.read_bytes()) if args.settings else {}
        # Without a timeout, an outcome waits out any outage. murmur2 is the partitioner of allot's own clients.
        self.producer = Producer(
            {**settings, "enable.idempotence": True, "delivery.timeout.ms": 0, "partitioner": "murmur2_random"}
        )
        # librdkafka insists on a group's name, but assign() joins none.
        self.consumer = Consumer(
            {**settings, "group.id": self.id, "enable.auto.commit": False, "auto.offset.reset": "earliest"}
        )

    def run(self) -> None:
        self.read_from_end()
        beat_at = 0.0
        while self.containers or not self.leaving:
            self.producer.poll(0)
            # While the broker is away, heartbeats must not pile up.
            if time.monotonic() >= beat_at and not self.heartbeat_unsent:
                self.heartbeat("draining" if self.leaving else "ready")
                beat_at = time.monotonic() + self.args.heartbeat_seconds
            decision = self.next_decision()
            if decision:
                self.act_on(decision)
            self.report_ends()
        # allot now runs elsewhere whatever has no outcome, and the node is free for the next worker.
        self.heartbeat("down")
        unsent = self.producer.flush(BROKER_SECONDS)
        self.consumer.close()
        if unsent:
            sys.exit(f"the broker did not take the last {unsent} events")

    def leave(self, *_: object) -> None:
        self.leaving = True

    def read_from_end(self) -> None:
        """Fix the offsets before the first heartbeat, which an allocate may follow within milliseconds."""
        topic = f"{self.args.topic_prefix}.decisions"
        found = self.consumer.list_topics(timeout=BROKER_SECONDS).topics.get(topic)
        if found is None:
            sys.exit(f"there is no topic {topic}, or no right to it: has allot serve run on this broker?")
        partitions = [TopicPartition(topic, index) for index in found.partitions]
        for partition in partitions:
            _, partition.offset = self.consumer.get_watermark_offsets(partition, timeout=BROKER_SECONDS)
        # Never subscribe() with a shared group: it would hand this node's partition to some other worker.
        self.consumer.assign(partitions)

    def next_decision(self) -> Record | None:
        """Return each of this node's decisions once, although it may be delivered again."""
        message = self.consumer.poll(0.1)
        if message is None:
            return None
        error = message.error()
        # librdkafka asks about its group all the same, and a worker has no right to one.
        if error and error.code() != KafkaError.GROUP_AUTHORIZATION_FAILED:
            print(error, file=sys.stderr)
        if error or message.key() != self.args.node.encode():
            return None
        decision: Record = json.loads(message.value() or b"")
        if decision["seq"] <= self.highest_seq.get(message.partition(), 0):
            return None
        self.highest_seq[message.partition()] = decision["seq"]
        return decision

    def act_on(self, decision: Record) -> None:
        match decision:
            case {"type": "allocate", "worker": self.id} if not self.leaving:
                self.start(decision)
            case {"type": "stop", "container": name} if name in self.containers:
                self.containers[name].stop(decision["grace_seconds"])
            case {"type": "lost", "container": name} if name in self.containers:
                self.containers.pop(name).kill()  # Its room is already another's.
            case {"type": "node", "refused_worker": self.id}:
                print("another worker holds this node; waiting until it is silent or down", file=sys.stderr)

    def start(self, allocate: Record) -> None:
        try:
            self.containers[allocate["container"]] = Container(allocate)
        except (OSError, ValueError) as error:
            self.outcome(allocate, status="failed", message=str(error))
        else:
            self.outcome(allocate, status="started")

    def report_ends(self) -> None:
        for name, container in list(self.containers.items()):
            if not container.is_over():
                if self.leaving and not container.cut_short:
                    container.cut_short = True
                    container.stop(SHUTDOWN_GRACE_SECONDS)
                continue
            code = self.containers.pop(name).kill()
            # What a shutdown cuts short gets no outcome: "down" makes it a loss, which costs none of its retries.
            if container.cut_short:
                continue
            if code < 0:
                self.outcome(container.allocate, status="killed", message=f"signal {-code}")
            else:
                self.outcome(container.allocate, status="failed" if code else "succeeded", exit_code=code)

    def outcome(self, allocate: Record, **fields: object) -> None:
        name = allocate["container"]
        event = {"type": "outcome", "container": name, "allocated_at": allocate["time"], **fields}
        if fields["status"] == "started":
            self.send("outcomes", event, lambda: None)
        else:
            self.unreported.add(name)
            self.send("outcomes", event, lambda: self.unreported.discard(name))

    def heartbeat(self, state: str) -> None:
        capacity = {"vcores": self.args.vcores, "memory_mb": self.args.memory_mb}
        about = {"node": self.args.node, "worker": self.id, "capacity": capacity}
        running = [*self.containers, *self.unreported]
        self.heartbeat_unsent = True
        self.send("heartbeats", {"type": "heartbeat", **about, "state": state, "running": running}, self.heartbeat_sent)

    def heartbeat_sent(self) -> None:
        self.heartbeat_unsent = False

    def send(self, topic: str, event: Record, sent: Callable[[], None]) -> None:
        def check(error: KafkaError | None, _: Message) -> None:
            """End the worker at an error that no retry mends, such as a missing right."""
            if error:
                raise KafkaException(error)
            sent()

        self.producer.produce(f"{self.args.topic_prefix}.{topic}", json.dumps(event), self.args.node, on_delivery=check)


def main() -> None:
    parser = argparse.ArgumentParser(description="Run the commands that allot gives to one node.")
    parser.add_argument("--kafka", default="localhost:9092")
    parser.add_argument("--topic-prefix", default="allot")
    parser.add_argument("--settings", type=Path, help="a JSON object of librdkafka's settings, as for TLS and SASL")
    parser.add_argument("--node", default=socket.gethostname())
    parser.add_argument("--vcores", type=int, default=os.cpu_count())
    parser.add_argument("--memory-mb", type=int, default=os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 20)
    parser.add_argument("--heartbeat-seconds", type=float, default=5)
    # A payload may hold a number of more digits than Python reads by default.
    sys.set_int_max_str_digits(0)
    worker = Worker(parser.parse_args())
    signal.signal(signal.SIGINT, worker.leave)
    signal.signal(signal.SIGTERM, worker.leave)
    worker.run()


if __name__ == "__main__":
    main()

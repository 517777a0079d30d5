"""Tests of worker.py that need a broker with a set pace. worker_test.go runs it on a real one."""

import argparse
import json
import unittest
from collections.abc import Callable
from unittest import mock

import worker

TURNS = 20


class Broker:
    """A producer whose events are taken two polls after they were sent, unless their topic is away."""

    def __init__(self, away: tuple[str, ...]) -> None:
        self.away = away
        self.polls = 0
        self.waiting: list[tuple[int, Callable[[None, None], None]]] = []
        self.heartbeats: list[worker.Record] = []

    def __len__(self) -> int:
        return len(self.waiting)

    def produce(self, topic: str, value: str, _key: str, on_delivery: Callable[[None, None], None]) -> None:
        self.waiting.append((self.polls + (2 * TURNS if topic in self.away else 2), on_delivery))
        if topic == "allot.heartbeats":
            self.heartbeats.append(json.loads(value))

    def poll(self, _timeout: float) -> None:
        self.polls += 1
        for due, on_delivery in self.waiting:
            if due == self.polls:
                on_delivery(None, None)
        self.waiting = [event for event in self.waiting if event[0] > self.polls]

    def flush(self, _timeout: float) -> int:
        return 0


def heartbeats_when_busy(*away: str) -> list[worker.Record]:
    """Give a worker a container that fails at once in every turn, and return its heartbeats before the last."""
    broker = Broker(away)
    args = argparse.Namespace(
        kafka="", settings=None, topic_prefix="allot", node="n1", vcores=1, memory_mb=1, heartbeat_seconds=0
    )
    with mock.patch("worker.Producer", return_value=broker), mock.patch("worker.Consumer"):
        busy = worker.Worker(args)

    def allocate() -> worker.Record:
        busy.leaving = broker.polls == TURNS
        return {"type": "allocate", "worker": busy.id, "container": f"a/r/{broker.polls}.0", "time": 0}

    with mock.patch.object(busy, "read_from_end"), mock.patch.object(busy, "next_decision", allocate):
        busy.run()
    return broker.heartbeats[:-1]


class HeartbeatTest(unittest.TestCase):
    def test_outcomes_hold_up_none(self) -> None:
        self.assertEqual(len(heartbeats_when_busy()), TURNS // 2)

    def test_they_do_not_pile_up_in_an_outage(self) -> None:
        self.assertEqual(len(heartbeats_when_busy("allot.heartbeats", "allot.outcomes")), 1)

    def test_a_container_is_listed_until_the_broker_has_its_end(self) -> None:
        self.assertIn("a/r/1.0", heartbeats_when_busy("allot.outcomes")[-1]["running"])
        self.assertNotIn("a/r/1.0", heartbeats_when_busy()[-1]["running"])

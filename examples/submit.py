"""Submit a command to allot through Kafka, and exit with its result.

python3 examples/submit.py --kafka localhost:9092 --count 2 -- echo hello
"""

import argparse
import getpass
import json
import sys
import time
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer, TopicPartition

Record = dict[str, Any]

BROKER_SECONDS = 30


def send(producer: Producer, topic: str, key: str, event: Record) -> None:
    """Return once the broker has the event."""
    errors: list[KafkaError | None] = []
    producer.produce(topic, json.dumps(event), key, on_delivery=lambda error, _: errors.append(error))
    producer.flush()
    if errors[0]:
        raise KafkaException(errors[0])


def read_from_end(consumer: Consumer, topic: str) -> None:
    """Fix the offsets now. A subscription finds them later, and could miss the answer."""
    found = consumer.list_topics(timeout=BROKER_SECONDS).topics.get(topic)
    if found is None:
        sys.exit(f"there is no topic {topic}: has allot serve run on this broker?")
    partitions = [TopicPartition(topic, index) for index in found.partitions]
    for partition in partitions:
        _, partition.offset = consumer.get_watermark_offsets(partition, timeout=BROKER_SECONDS)
    consumer.assign(partitions)


def results_of(consumer: Consumer, request: Record, deadline: float) -> Iterator[Record]:
    """Yield each result of a request once, although it may be delivered again."""
    highest: dict[int | None, int] = {}
    while time.monotonic() < deadline:
        message = consumer.poll(1)
        if message is None:
            continue
        if error := message.error():
            # librdkafka asks about its group even though it joins none, and a submitter has no right to one.
            if error.code() == KafkaError.GROUP_AUTHORIZATION_FAILED:
                continue
            raise KafkaException(error)
        if message.key() != request["app"].encode():
            continue
        result = json.loads(message.value() or b"")
        if result["seq"] > highest.get(message.partition(), 0):
            highest[message.partition()] = result["seq"]
            # Anyone may send a request under the same names, but only this one's results have its meta.
            if result.get("meta", {}).get("correlation_id") == request["meta"]["correlation_id"]:
                yield result


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Submit a command to allot, and exit with its result.")
    parser.add_argument("--kafka", default="localhost:9092")
    parser.add_argument("--topic-prefix", default="allot")
    parser.add_argument("--settings", type=Path, help="a JSON object of librdkafka's settings, as for TLS and SASL")
    parser.add_argument("--user", default=getpass.getuser())
    parser.add_argument("--queue", default="default")
    parser.add_argument("--count", type=int, default=1)
    parser.add_argument("--timeout", type=float, default=3600, help="seconds to wait for the result")
    parser.add_argument("command", nargs="+")
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    app, requests = f"python-{uuid.uuid4().hex[:10]}", f"{args.topic_prefix}.requests"
    settings = {"bootstrap.servers": args.kafka, **(json.loads(args.settings.read_bytes()) if args.settings else {})}
    producer = Producer(
        {
            **settings,
            "enable.idempotence": True,
            "delivery.timeout.ms": BROKER_SECONDS * 1000,
            # librdkafka's default, CRC32, would put a key in another partition than Java's and allot's clients do.
            "partitioner": "murmur2_random",
        }
    )
    consumer = Consumer({**settings, "group.id": app, "enable.auto.commit": False})
    try:
        read_from_end(consumer, f"{args.topic_prefix}.results")
        request = {
            "type": "request",
            "app": app,
            "id": "main",
            "user": args.user,
            "queue": args.queue,
            "count": args.count,
            "resources": {"memory_mb": 256, "vcores": 1},
            "payload": {"command": args.command},
            "meta": {"correlation_id": uuid.uuid4().hex},
        }
        send(producer, requests, args.queue, request)
        for result in results_of(consumer, request, time.monotonic() + args.timeout):
            print(json.dumps(result), flush=True)
            if result["type"] == "reject":
                sys.exit(1)
            if result["type"] == "done":
                succeeded = result["succeeded"] == args.count
                finish = {"type": "finish", "app": app, "status": "succeeded" if succeeded else "failed"}
                send(producer, requests, args.queue, finish)
                sys.exit(0 if succeeded else 1)
        sys.exit(f"no result yet; the request stands until: allot cancel {app}")
    finally:
        consumer.close()


if __name__ == "__main__":
    main()

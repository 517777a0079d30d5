"""Load allot's results and metrics topics into DuckDB, and print the views of report.sql.

python3 examples/report.py --kafka localhost:9092
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, KafkaException, TopicPartition

BROKER_SECONDS = 30


def records_of(settings: dict[str, Any], topic: str) -> Iterator[bytes]:
    """Yield all that a topic holds, repeats included."""
    consumer = Consumer(
        {
            **settings,
            "group.id": "allot-report",
            "enable.auto.commit": False,
            "enable.partition.eof": True,
        }
    )
    try:
        found = consumer.list_topics(timeout=BROKER_SECONDS).topics.get(topic)
        if found is None:
            sys.exit(f"there is no topic {topic}: has allot serve run on this broker?")
        consumer.assign([TopicPartition(topic, index, OFFSET_BEGINNING) for index in found.partitions])
        unread: set[int | None] = set(found.partitions)
        while unread:
            message = consumer.poll(BROKER_SECONDS)
            if message is None:
                sys.exit(f"the broker stopped answering while {topic} was read")
            error = message.error()
            if error is None:
                yield message.value() or b""
            elif error.code() == KafkaError._PARTITION_EOF:
                unread.discard(message.partition())
            # librdkafka asks about its group even though it joins none, and a reader has no right to one.
            elif error.code() != KafkaError.GROUP_AUTHORIZATION_FAILED:
                raise KafkaException(error)
    finally:
        consumer.close()


def load(database: duckdb.DuckDBPyConnection, table: str, records: Iterator[bytes]) -> None:
    """Go through a file, which DuckDB reads far faster than it inserts rows."""
    with tempfile.NamedTemporaryFile() as file:
        file.writelines(record + b"\n" for record in records)
        file.flush()
        database.execute(f"CREATE TABLE {table} AS SELECT json AS record FROM read_ndjson_objects(?)", [file.name])


def main() -> None:
    parser = argparse.ArgumentParser(description="Print chargeback and wait times from allot's topics.")
    parser.add_argument("--kafka", default="localhost:9092")
    parser.add_argument("--topic-prefix", default="allot")
    parser.add_argument("--settings", type=Path, help="a JSON object of librdkafka's settings, as for TLS and SASL")
    parser.add_argument("--json", action="store_true", help="print each view as one line of JSON")
    args = parser.parse_args()
    settings = {"bootstrap.servers": args.kafka, **(json.loads(args.settings.read_bytes()) if args.settings else {})}
    database = duckdb.connect()
    for table in ("results", "metrics"):
        load(database, table, records_of(settings, f"{args.topic_prefix}.{table}"))
    database.execute(Path(__file__).with_name("report.sql").read_text())
    for name in ("chargeback", "waits"):
        view = database.view(name)
        if args.json:
            print(json.dumps({name: [dict(zip(view.columns, row, strict=True)) for row in view.fetchall()]}))
        else:
            print(name)
            view.show(max_rows=100_000)


if __name__ == "__main__":
    main()

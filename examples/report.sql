-- Chargeback and wait times, in DuckDB. The tables results and metrics have one column,
-- record, with the JSON of each record of that topic. report.py fills them.

-- Every container has exactly one end. A repeated delivery has the same seq.
-- An end that lacks held_ms is from a version in which run_ms was the time that it held its room.
CREATE VIEW ends AS
SELECT DISTINCT ON (seq)
    (record ->> 'seq')::UBIGINT AS seq,
    coalesce(record ->> 'source', '') AS source,
    record ->> 'queue' AS queue,
    record ->> 'user' AS "user",
    record ->> 'status' AS status,
    (record ->> 'run_ms')::BIGINT / 1000 AS seconds,
    coalesce(record ->> 'held_ms', record ->> 'run_ms')::BIGINT / 1000 AS held_seconds,
    coalesce((record ->> '$.resources.vcores')::BIGINT, 0) AS vcores,
    coalesce((record ->> '$.resources.memory_mb')::BIGINT, 0) / 1024 AS gib
FROM results
WHERE (record ->> 'type') = 'end';

-- Tenants pay for the time that their work ran. The time that it held room is longer
-- when a node falls silent or allot is down, which is no tenant's doing.
-- A user is who the producer says it is, but the broker vouches for the source.
CREATE VIEW chargeback AS
SELECT
    source,
    queue,
    "user",
    count(*) AS containers,
    count(*) FILTER (status = 'succeeded') AS succeeded,
    round(sum(seconds * vcores), 3) AS vcore_seconds,
    round(sum(seconds * gib), 3) AS gib_seconds,
    round(sum(held_seconds * vcores), 3) AS held_vcore_seconds,
    round(sum(held_seconds * gib), 3) AS held_gib_seconds
FROM ends
GROUP BY ALL
ORDER BY ALL;

-- A rollup's counters are totals from its since, so only the latest of each queue, partition and since counts.
-- Parents include their children, so only leaves do.
CREATE VIEW wait_histograms AS
SELECT
    record ->> 'name' AS queue,
    arg_max(record -> 'wait_buckets', (record ->> '$.wait_buckets.count')::BIGINT) AS waits,
    coalesce(max((record ->> '$.totals.expired')::BIGINT), 0) AS expired
FROM metrics
WHERE (record ->> 'scope') = 'queue' AND (record ->> 'leaf') = 'true'
GROUP BY queue, record ->> 'partition', record ->> 'since';

-- A percentile is the bound of its bucket, and is null if it lies beyond the last.
-- Containers that expired never started, so they lie beyond it. The mean is of those that started.
CREATE VIEW waits AS
WITH totals AS (
    SELECT
        queue,
        sum((waits ->> 'count')::BIGINT) AS containers,
        sum(expired) AS expired,
        sum((waits ->> 'sum_ms')::BIGINT) AS sum_ms
    FROM wait_histograms
    GROUP BY queue
), buckets AS (
    SELECT queue, (bucket ->> 'le_ms')::BIGINT AS le_ms, sum((bucket ->> 'count')::BIGINT) AS within
    FROM wait_histograms, unnest(waits -> '$.buckets[*]') AS each_one (bucket)
    GROUP BY queue, le_ms
)
SELECT
    queue,
    containers,
    expired,
    round(sum_ms / nullif(containers, 0), 1) AS mean_ms,
    min(le_ms) FILTER (within >= 0.5 * (containers + expired)) AS p50_within_ms,
    min(le_ms) FILTER (within >= 0.99 * (containers + expired)) AS p99_within_ms
FROM totals JOIN buckets USING (queue)
WHERE containers + expired > 0
GROUP BY queue, containers, expired, sum_ms
ORDER BY queue;

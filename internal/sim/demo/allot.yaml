root:
  usage_half_life: 30s
  queues:
    prod: {min: 40%, weight: 2, preemptable: false}
    batch: {}
    adhoc: {min: 10%, max: 15%, user_limit_percent: 33}
    reports: {weight: 3, preempt_fair_after: 1s, preempt_fair_below: 0.9}
    training: {weight: 3}
    notebooks: {}
rollup_interval: 500ms
# The demo has no end, so it forgets sooner than a real cluster would.
dedupe_window: 1m
faults: {memory: 1m}

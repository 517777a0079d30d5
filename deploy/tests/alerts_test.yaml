# promtool test rules deploy/tests/alerts_test.yaml
# Each alert has series that must fire it, beside others that come close and must not.
rule_files: [../prometheus/alerts.yaml]
tests:
  - name: no leader
    interval: 1m
    input_series:
      - {series: 'up{job="allot-takeover",instance="a"}', values: 1x9}
      - {series: 'up{job="allot-takeover",instance="b"}', values: 1x9}
      - {series: 'allot_leader{job="allot-takeover",instance="a"}', values: 1 1 1 1 1 0 0}
      - {series: 'allot_leader{job="allot-takeover",instance="b"}', values: 0 0 0 0 0 0 1}
      - {series: 'up{job="allot-standby",instance="a"}', values: 1x9}
      - {series: 'allot_leader{job="allot-standby",instance="a"}', values: 0x9}
      - {series: 'up{job="allot-down",instance="a"}', values: 0x9}
      - {series: 'up{job="kafka",instance="k"}', values: 0x9}
    alert_rule_test:
      - alertname: AllotNoLeader
        eval_time: 5m
        exp_alerts: &leaderless
          - exp_labels: {job: allot-standby, severity: critical}
            exp_annotations: &no_leader {summary: "No replica leads, so nothing is scheduled."}
          - exp_labels: {job: allot-down, severity: critical}
            exp_annotations: *no_leader
      - {alertname: AllotNoLeader, eval_time: 6m, exp_alerts: *leaderless}

  - name: no replica is even discovered
    interval: 1m
    alert_rule_test:
      - alertname: AllotNoLeader
        eval_time: 2m
        exp_alerts:
          - {exp_labels: {severity: critical}, exp_annotations: *no_leader}

  - name: stalled
    interval: 1m
    input_series:
      - {series: 'allot_leader{job="allot",instance="a"}', values: 1x9}
      - {series: 'allot_journal_round{job="allot",instance="a"}', values: 0+6x4 24x4}
      - {series: 'allot_leader{job="allot",instance="b"}', values: 0x9}
      - {series: 'allot_journal_round{job="allot",instance="b"}', values: 0x9}
    alert_rule_test:
      - {alertname: AllotStalled, eval_time: 5m}
      - alertname: AllotStalled
        eval_time: 8m
        exp_alerts:
          - exp_labels: {job: allot, severity: critical}
            exp_annotations: {summary: "The leader has stopped committing rounds."}

  - name: lag
    interval: 1m
    input_series:
      - {series: 'allot_input_lag_records{job="allot",instance="a",topic="allot.requests"}', values: 20000x9}
      - {series: 'allot_input_lag_records{job="allot",instance="a",topic="allot.outcomes"}', values: 0x3 90000x2 0}
      - {series: 'allot_input_lag_records{job="allot",instance="a",topic="allot.heartbeats"}', values: 6000x9}
      - {series: 'allot_input_lag_records{job="allot",instance="b",topic="allot.heartbeats"}', values: 6000x9}
    alert_rule_test:
      - alertname: AllotInputLag
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: allot, topic: allot.requests, severity: warning}
            exp_annotations: {summary: "20k records of allot.requests are unread."}

  - name: one source is paused, and another only for a moment
    interval: 1m
    input_series:
      - {series: 'allot_source_paused{job="allot",instance="a",source="broken"}', values: 0 1x9}
      - {series: 'allot_source_paused{job="allot",instance="a",source="brief"}', values: 0x2 1 0x5}
      - {series: 'allot_source_paused{job="allot",instance="a",source="well"}', values: 0x9}
    alert_rule_test:
      - alertname: AllotSourcePaused
        eval_time: 3m
        exp_alerts:
          - exp_labels: {job: allot, source: broken, severity: warning}
            exp_annotations: {summary: "The source broken is paused, so its requests wait unread."}

  - name: one source's topic keeps failing, and another's only for a moment
    interval: 1m
    input_series:
      - {series: 'allot_copy_failing{job="allot",instance="a",source="broken",topic="allot.results.broken"}', values: 1x9}
      - {series: 'allot_copy_failing{job="allot",instance="a",source="brief",topic="allot.results.brief"}', values: _x3 1 stale}
    alert_rule_test:
      - alertname: AllotCopyFailing
        eval_time: 3m
        exp_alerts:
          - exp_labels: {job: allot, topic: allot.results.broken, severity: warning}
            exp_annotations: {summary: "allot.results.broken fails, so a tenant is not told of its work."}

  - name: silent nodes
    interval: 1m
    input_series:
      - {series: 'allot_cluster_nodes{job="allot",instance="a",state="ready"}', values: 99x9}
      - {series: 'allot_cluster_nodes{job="allot",instance="a",state="silent"}', values: 1x9}
      - {series: 'allot_cluster_nodes{job="allot",instance="a",partition="gpu",state="ready"}', values: 9x9}
      - {series: 'allot_cluster_nodes{job="allot",instance="b",partition="gpu",state="ready"}', values: 9x9}
      - {series: 'allot_cluster_nodes{job="allot",instance="a",partition="gpu",state="silent"}', values: 1x9}
      - {series: 'allot_cluster_nodes{job="allot",instance="a",partition="gpu",state="lost"}', values: 500x9}
      - {series: 'allot_mass_silence{job="allot",instance="a"}', values: 0x4 1x4}
    alert_rule_test:
      - alertname: AllotSilentNodes
        eval_time: 3m
        exp_alerts:
          - exp_labels: {job: allot, partition: gpu, severity: warning}
            exp_annotations: {summary: "10% of the nodes send no heartbeat."}
      - {alertname: AllotMassSilence, eval_time: 3m}
      - alertname: AllotMassSilence
        eval_time: 7m
        exp_alerts:
          - exp_labels: {job: allot, severity: critical}
            exp_annotations: {summary: "Most nodes are silent. Suspect the path from them to allot."}

  - name: unseen containers, first for a while and then for good
    interval: 1m
    input_series:
      - {series: 'allot_unseen_containers{job="allot",instance="a"}', values: 1x8 0 2x15}
    alert_rule_test:
      - {alertname: AllotUnseenContainers, eval_time: 8m}
      - {alertname: AllotUnseenContainers, eval_time: 19m}
      - alertname: AllotUnseenContainers
        eval_time: 21m
        exp_alerts:
          - exp_labels: {job: allot, severity: warning}
            exp_annotations: {summary: "2 containers hold room, and their workers have sent no word of them."}

  - name: a starved queue
    interval: 1m
    input_series:
      - {series: 'allot_queue_oldest_wait_seconds{job="allot",queue="root.starved"}', values: 900x9}
      - {series: 'allot_queue_used{job="allot",queue="root.starved",resource="vcores"}', values: 0x9}
      - {series: 'allot_queue_fair_share{job="allot",queue="root.starved",resource="vcores"}', values: 100x9}
      - {series: 'allot_queue_used{job="allot",queue="root.starved",resource="gpu"}', values: 1x9}
      - {series: 'allot_queue_fair_share{job="allot",queue="root.starved",resource="gpu"}', values: 0x9}
      - {series: 'allot_queue_oldest_wait_seconds{job="allot",queue="root.served"}', values: 900x9}
      - {series: 'allot_queue_used{job="allot",queue="root.served",resource="vcores"}', values: 10x9}
      - {series: 'allot_queue_fair_share{job="allot",queue="root.served",resource="vcores"}', values: 100x9}
      - {series: 'allot_queue_used{job="allot",queue="root.served",resource="gpu"}', values: 8x9}
      - {series: 'allot_queue_fair_share{job="allot",queue="root.served",resource="gpu"}', values: 8x9}
      - {series: 'allot_queue_oldest_wait_seconds{job="allot",queue="root.quick"}', values: 5x9}
      - {series: 'allot_queue_used{job="allot",queue="root.quick",resource="vcores"}', values: 1x9}
      - {series: 'allot_queue_fair_share{job="allot",queue="root.quick",resource="vcores"}', values: 100x9}
    alert_rule_test:
      - alertname: AllotQueueStarved
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: allot, queue: root.starved, severity: warning}
            exp_annotations: {summary: "root.starved has under half its fair share, and work that has waited 15m 0s."}

  - name: rejected requests, once and then steadily
    interval: 1m
    input_series:
      - {series: 'allot_rejected_requests_total{job="allot",instance="a"}', values: 0 1x49 2+1x40}
    alert_rule_test:
      - {alertname: AllotRequestsRejected, eval_time: 45m}
      - alertname: AllotRequestsRejected
        eval_time: 85m
        exp_alerts:
          - exp_labels: {job: allot, severity: warning}
            exp_annotations: {summary: "Requests have been rejected again and again for half an hour."}

  - name: requests forgotten early, and no more
    interval: 1m
    input_series:
      - {series: 'allot_forgotten_requests_total{job="allot",instance="a"}', values: 7x4 9x20}
    alert_rule_test:
      - {alertname: AllotRequestsForgotten, eval_time: 4m}
      - alertname: AllotRequestsForgotten
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: allot, severity: warning}
            exp_annotations: {summary: "Ended requests were forgotten before dedupe_window, so one that is sent again runs again."}
      - {alertname: AllotRequestsForgotten, eval_time: 20m}

  - name: rejects and panics, across a restart
    interval: 1m
    input_series:
      - {series: 'allot_invalid_events_total{job="allot",instance="a"}', values: 7x3 0x3 1x20}
      - {series: 'allot_panics_total{job="allot",instance="a"}', values: 0x7 1x20}
    alert_rule_test:
      - {alertname: AllotRejects, eval_time: 6m}
      - alertname: AllotRejects
        eval_time: 9m
        exp_alerts:
          - exp_labels: {job: allot, severity: warning}
            exp_annotations: {summary: "Events that could not be used went to the rejects topic."}
      - {alertname: AllotRejects, eval_time: 20m}
      - {alertname: AllotPanics, eval_time: 6m}
      - alertname: AllotPanics
        eval_time: 9m
        exp_alerts:
          - exp_labels: {job: allot, severity: warning}
            exp_annotations: {summary: "The scheduler survived a panic, which is a fault in allot."}

  - name: apps are set aside until a restart
    interval: 1m
    input_series:
      - {series: 'allot_apps_set_aside{job="allot",instance="a"}', values: 0 2x3 0x3}
      - {series: 'allot_apps_set_aside{job="allot",instance="b"}', values: 0x9}
    alert_rule_test:
      - alertname: AllotAppsSetAside
        eval_time: 2m
        exp_alerts:
          - exp_labels: {job: allot, severity: warning}
            exp_annotations: {summary: "2 apps are set aside after a panic, and their work waits."}
      - {alertname: AllotAppsSetAside, eval_time: 6m}

  - name: history is behind on one replica, and stalled on the other
    interval: 1m
    input_series:
      - {series: 'allot_history_lag_seconds{job="allot",instance="a"}', values: 900x20 0x10}
      - {series: 'allot_history_stalled{job="allot",instance="b"}', values: 1x20 0x10}
    alert_rule_test:
      - {alertname: AllotHistoryBehind, eval_time: 10m}
      - alertname: AllotHistoryBehind
        eval_time: 16m
        exp_alerts:
          - exp_labels: {job: allot, instance: a, severity: warning}
            exp_annotations: {summary: "The history of jobs on a is stalled or far behind. Scheduling is not affected."}
          - exp_labels: {job: allot, instance: b, severity: warning}
            exp_annotations: {summary: "The history of jobs on b is stalled or far behind. Scheduling is not affected."}
      - {alertname: AllotHistoryBehind, eval_time: 25m}

  - name: cells are silent, or get no lease
    interval: 1m
    input_series:
      - {series: 'allot_cell_silent{job="allot",cell="down"}', values: 0 1x9}
      - {series: 'allot_cell_lease_seconds{job="allot",cell="down"}', values: 50 0x9}
      - {series: 'allot_cell_state{job="allot",cell="down",state="evacuating"}', values: 0x5 1 0x3}
      - {series: 'allot_cell_state{job="allot",cell="down",state="evacuated"}', values: 0x6 1x3}
      - {series: 'allot_cell_silent{job="allot",cell="takeover"}', values: 0x3 1 0x5}
      - {series: 'allot_cell_lease_seconds{job="allot",cell="takeover"}', values: 50x3 10 50x5}
      - {series: 'allot_cell_silent{job="allot",cell="unwritable"}', values: 0x10}
      - {series: 'allot_cell_lease_seconds{job="allot",cell="unwritable"}', values: 50x10}
      - {series: 'allot_cell_failing{job="allot",cell="unwritable"}', values: 1x5 0x4}
      - {series: 'allot_cell_lease_seconds{job="allot",cell="unleased"}', values: 0x5 50x4}
      - {series: 'allot_cell_lease_seconds{job="allot",cell="emptied"}', values: 0x10}
      - {series: 'allot_cell_state{job="allot",cell="emptied",state="evacuated"}', values: 1x10}
    alert_rule_test:
      - alertname: AllotCellSilent
        eval_time: 4m
        exp_alerts:
          - exp_labels: {job: allot, cell: down, severity: critical}
            exp_annotations: {summary: "The cell down is silent, so its apps wait."}
      - {alertname: AllotCellSilent, eval_time: 8m}
      - alertname: AllotCellLeaseRunsOut
        eval_time: 4m
        exp_alerts:
          - exp_labels: {job: allot, cell: unwritable, severity: critical}
            exp_annotations: {summary: "No new lease reaches the cell unwritable, and without one it starts no routed containers."}
          - exp_labels: {job: allot, cell: unleased, severity: critical}
            exp_annotations: {summary: "No new lease reaches the cell unleased, and without one it starts no routed containers."}
      - {alertname: AllotCellLeaseRunsOut, eval_time: 8m}

  - name: apps have no cell
    interval: 1m
    input_series:
      - {series: 'allot_router_waiting_apps{job="allot",instance="a"}', values: 3x12 0x3}
    alert_rule_test:
      - {alertname: AllotAppsWithoutCell, eval_time: 9m}
      - alertname: AllotAppsWithoutCell
        eval_time: 11m
        exp_alerts:
          - exp_labels: {job: allot, severity: warning}
            exp_annotations: {summary: "3 apps wait, because no cell could run them."}
      - {alertname: AllotAppsWithoutCell, eval_time: 14m}

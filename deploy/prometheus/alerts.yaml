# docs/monitoring.md says what to do about each alert.
#
# One job is one scheduler with its standbys, and its name starts with "allot". Gauges are taken
# with max and not sum, since in a takeover two replicas may export them for a moment.
groups:
  - name: allot
    rules:
      - alert: AllotNoLeader
        # allot_leader == 0 alone would say nothing when every replica is down or gone.
        expr: |
          (group by (job) (up{job=~"allot.*"}) unless on (job) allot_leader == 1)
          or absent(up{job=~"allot.*"})
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "No replica leads, so nothing is scheduled."}

      - alert: AllotStalled
        # Even an idle leader commits a round at each rollup_interval. This is also how a broker's full disk shows.
        expr: group by (job) (allot_leader == 1 and changes(allot_journal_round[2m]) == 0)
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "The leader has stopped committing rounds."}

      - alert: AllotInputLag
        expr: max by (job, topic) (allot_input_lag_records) > 10000
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $value | humanize }} records of {{ $labels.topic }} are unread."}

      - alert: AllotSourcePaused
        expr: max by (job, source) (allot_source_paused) == 1
        for: 1m
        labels: {severity: warning}
        annotations: {summary: "The source {{ $labels.source }} is paused, so its requests wait unread."}

      - alert: AllotCopyFailing
        expr: max by (job, topic) (allot_copy_failing) == 1
        for: 1m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.topic }} fails, so a tenant is not told of its work."}

      - alert: AllotSilentNodes
        expr: |
          max by (job, partition) (allot_cluster_nodes{state="silent"})
          / sum by (job, partition) (max by (job, partition, state) (allot_cluster_nodes{state!="lost"}))
          > 0.05
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "{{ $value | humanizePercentage }} of the nodes send no heartbeat."}

      - alert: AllotMassSilence
        expr: max by (job) (allot_mass_silence) == 1
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "Most nodes are silent. Suspect the path from them to allot."}

      - alert: AllotUnseenContainers
        expr: max by (job) (allot_unseen_containers) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} containers hold room, and their workers have sent no word of them."}

      - alert: AllotQueueStarved
        # A queue that has its share of any one resource is served, however long its backlog.
        expr: |
          max by (job, partition, queue) (allot_queue_oldest_wait_seconds{queue!="root"}) > 600
          and max by (job, partition, queue) (allot_queue_used / (allot_queue_fair_share > 0)) < 0.5
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.queue }} has under half its fair share, and work that has waited {{ $value | humanizeDuration }}."}

      - alert: AllotRejects
        expr: sum by (job) (increase(allot_invalid_events_total[10m])) > 0
        labels: {severity: warning}
        annotations: {summary: "Events that could not be used went to the rejects topic."}

      - alert: AllotRequestsRejected
        expr: sum by (job) (increase(allot_rejected_requests_total[10m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "Requests have been rejected again and again for half an hour."}

      - alert: AllotRequestsForgotten
        expr: sum by (job) (increase(allot_forgotten_requests_total[10m])) > 0
        labels: {severity: warning}
        annotations: {summary: "Ended requests were forgotten before dedupe_window, so one that is sent again runs again."}

      - alert: AllotPanics
        expr: sum by (job) (increase(allot_panics_total[1h])) > 0
        labels: {severity: warning}
        annotations: {summary: "The scheduler survived a panic, which is a fault in allot."}

      - alert: AllotAppsSetAside
        expr: max by (job) (allot_apps_set_aside) > 0
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} apps are set aside after a panic, and their work waits."}

      - alert: AllotHistoryBehind
        expr: allot_history_lag_seconds > 600 or allot_history_stalled == 1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "The history of jobs on {{ $labels.instance }} is stalled or far behind. Scheduling is not affected."}

      # The rest are a router's. A cell that is being evacuated, or has been, is meant to have no lease.
      - alert: AllotCellSilent
        expr: |
          max by (job, cell) (allot_cell_silent) == 1
          unless on (job, cell) allot_cell_state{state=~"evacuat.*"} == 1
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "The cell {{ $labels.cell }} is silent, so its apps wait."}

      - alert: AllotCellLeaseRunsOut
        # A lease that is granted but cannot be written runs out too.
        expr: |
          group by (job, cell) (allot_cell_lease_seconds == 0 or allot_cell_failing == 1)
          unless on (job, cell) (allot_cell_silent == 1 or allot_cell_state{state=~"evacuat.*"} == 1)
        for: 30s
        labels: {severity: critical}
        annotations: {summary: "No new lease reaches the cell {{ $labels.cell }}, and without one it starts no routed containers."}

      - alert: AllotAppsWithoutCell
        expr: max by (job) (allot_router_waiting_apps) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} apps wait, because no cell could run them."}

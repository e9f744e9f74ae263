# No rule depends on how workers are scraped. A worker is a target that has served driftset's
# metrics, or whose `job` or `app` starts with `driftset`. Workers with the same `job`, `namespace`
# and `app` are taken as one application.
groups:
  - name: driftset
    rules:
      - alert: DriftsetWorkerDown
        expr: >
          (up{job=~"driftset.*"} or up{app=~"driftset.*"}
          or (up and on (job, instance) last_over_time(driftset_streams[1d]))) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: DriftsetWorkerRestarting
        expr: >
          changes(process_start_time_seconds[30m]) > 3
          and on (job, instance) last_over_time(driftset_streams[30m])
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} keeps restarting. The end of its log says why."

      # An old snapshot alone is no fault: a stream without new baskets gets no new snapshot.
      - alert: DriftsetStalled
        expr: >
          min by (job, namespace, app) (driftset_snapshot_age_seconds) > 300
          and sum by (job, namespace, app) (driftset_lag_records{stage!="genetic"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Input waits, but no snapshot is published."

      - alert: DriftsetFallingBehind
        expr: deriv(driftset_lag_records[15m]) > 0 and min_over_time(driftset_lag_records[15m]) > 1000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The backlog of the {{ $labels.stage }} stage keeps growing."

      - alert: DriftsetDeadLetters
        expr: >
          sum by (job, namespace, app) (rate(driftset_dead_letters_total[10m]))
          > 0.01 * sum by (job, namespace, app) (rate(driftset_baskets_total[10m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of the input is rejected. Each dead letter's headers say why."

      - alert: DriftsetLateBaskets
        expr: >
          sum by (job, namespace, app) (rate(driftset_late_baskets_total[10m]))
          > 0.01 * sum by (job, namespace, app) (rate(driftset_baskets_total[10m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of the baskets are too old for their time window."

      - alert: DriftsetSnapshotsLimited
        expr: sum by (job, namespace, app) (rate(driftset_limited_snapshots_total[10m])) > 0
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "Snapshots have a higher threshold than was asked for, to fit --max-itemsets."

      # `driftset alert` sends an alert for each event, with its stream and its cause.
      - alert: DriftsetDriftDetected
        expr: sum by (job, namespace, app) (increase(driftset_drift_alarms_total[10m])) > 0
        labels: {severity: info}
        annotations:
          summary: "A stream has changed. `driftset watch` or the dashboard shows what moved."

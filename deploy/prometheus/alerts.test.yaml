# promtool test rules deploy/prometheus/alerts.test.yaml
rule_files: [alerts.yaml]
tests:
  - name: a stall alerts, and a quiet topic does not
    interval: 1m
    input_series:
      - {series: 'driftset_snapshot_age_seconds{job="driftset-stuck"}', values: 0+60x20}
      - {series: 'driftset_lag_records{job="driftset-stuck", stage="intake"}', values: 9x20}
      - {series: 'driftset_snapshot_age_seconds{job="driftset-quiet"}', values: 0+60x20}
      - {series: 'driftset_lag_records{job="driftset-quiet", stage="intake"}', values: 0x20}
    alert_rule_test:
      - eval_time: 15m
        alertname: DriftsetStalled
        exp_alerts:
          - exp_labels: {job: driftset-stuck, severity: critical}
            exp_annotations: {summary: "Input waits, but no snapshot is published."}

  - name: rejecting everything alerts, and a stray bad record does not
    interval: 1m
    input_series:
      - {series: 'driftset_dead_letters_total{job="driftset-wrong"}', values: 0+100x20}
      - {series: 'driftset_baskets_total{job="driftset-wrong"}', values: 0x20}
      - {series: 'driftset_dead_letters_total{job="driftset-fine"}', values: 0+1x20}
      - {series: 'driftset_baskets_total{job="driftset-fine"}', values: 0+1000x20}
    alert_rule_test:
      - eval_time: 15m
        alertname: DriftsetDeadLetters
        exp_alerts:
          - exp_labels: {job: driftset-wrong, severity: warning}
            exp_annotations:
              summary: "Over 1% of the input is rejected. Each dead letter's headers say why."

  - name: workers that are scraped by their pods' annotations alert, and other pods do not
    interval: 1m
    input_series:
      - {series: 'up{job="pods", instance="died"}', values: 1x5 0x15}
      - {series: 'driftset_streams{job="pods", instance="died"}', values: 1x5}
      - {series: 'up{job="pods", instance="never-started", app="driftset"}', values: 0x20}
      - {series: 'up{job="pods", instance="other"}', values: 0x20}
      - {series: 'process_start_time_seconds{job="pods", instance="looping"}', values: 0+60x20}
      - {series: 'driftset_streams{job="pods", instance="looping"}', values: 0x20}
      - {series: 'process_start_time_seconds{job="pods", instance="other"}', values: 0+60x20}
    alert_rule_test:
      - eval_time: 20m
        alertname: DriftsetWorkerDown
        exp_alerts:
          - exp_labels: {job: pods, instance: died, severity: critical}
            exp_annotations: {summary: died does not answer.}
          - exp_labels: {job: pods, instance: never-started, app: driftset, severity: critical}
            exp_annotations: {summary: never-started does not answer.}
      - eval_time: 20m
        alertname: DriftsetWorkerRestarting
        exp_alerts:
          - exp_labels: {job: pods, instance: looping, severity: critical}
            exp_annotations: {summary: looping keeps restarting. The end of its log says why.}

  - name: a healthy application under the same job does not hide a stall
    interval: 1m
    input_series:
      - {series: 'driftset_snapshot_age_seconds{job="pods", namespace="a"}', values: 0+60x20}
      - {series: 'driftset_lag_records{job="pods", namespace="a", stage="miner"}', values: 9x20}
      - {series: 'driftset_snapshot_age_seconds{job="pods", namespace="b"}', values: 1x20}
    alert_rule_test:
      - eval_time: 15m
        alertname: DriftsetStalled
        exp_alerts:
          - exp_labels: {job: pods, namespace: a, severity: critical}
            exp_annotations: {summary: "Input waits, but no snapshot is published."}

  - name: a drift alerts for ten minutes, and neither its end nor a restart does
    interval: 1m
    input_series:
      - {series: 'driftset_drift_alarms_total{job="pods"}', values: 0x4 1x19 0x10}
      - {series: 'driftset_drift_events_total{job="pods"}', values: 0x4 1x14 2x4 0x10}
    alert_rule_test:
      - {eval_time: 4m, alertname: DriftsetDriftDetected, exp_alerts: []}
      - eval_time: 6m
        alertname: DriftsetDriftDetected
        exp_alerts:
          - exp_labels: {job: pods, severity: info}
            exp_annotations:
              summary: "A stream has changed. `driftset watch` or the dashboard shows what moved."
      - {eval_time: 22m, alertname: DriftsetDriftDetected, exp_alerts: []}
      - {eval_time: 28m, alertname: DriftsetDriftDetected, exp_alerts: []}

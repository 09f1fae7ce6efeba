# For `promtool test rules`. Each alert is shown firing and quiet. `1+2x3` is 1 3 5 7; `_` is a gap.
rule_files: [../../helm/patentstream/files/prometheus-rules.yaml]
evaluation_interval: 2m
tests:
  - name: the workers of one namespace vanish
    interval: 1m
    input_series:
      - {series: 'patentstream_last_progress_timestamp_seconds{namespace="a"}', values: 0+60x10}
      - {series: 'patentstream_last_progress_timestamp_seconds{namespace="b"}', values: 0+60x40}
    alert_rule_test:
      - {eval_time: 20m, alertname: PatentstreamNoWorker}
      - eval_time: 30m
        alertname: PatentstreamNoWorker
        exp_alerts:
          - exp_labels: {severity: critical, namespace: a}
            exp_annotations: &no-worker
              summary: No worker reports to Prometheus.
              runbook: docs/monitoring.md#patentstreamnoworker

  - name: no worker was ever scraped
    alert_rule_test:
      - eval_time: 12m
        alertname: PatentstreamNoWorker
        exp_alerts: [{exp_labels: {severity: critical}, exp_annotations: *no-worker}]

  - name: one worker stalls, one goes on, and one takes two minutes to start
    interval: 1m
    input_series:
      - {series: 'patentstream_last_progress_timestamp_seconds{instance="a"}', values: 0+60x4 240x20}
      - {series: 'patentstream_last_progress_timestamp_seconds{instance="b"}', values: 0+60x24}
      - {series: 'patentstream_last_progress_timestamp_seconds{instance="c"}', values: _x14 0 0 960+60x8}
    alert_rule_test:
      - {eval_time: 12m, alertname: PatentstreamStalled}
      - eval_time: 16m
        alertname: PatentstreamStalled
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: The worker at a finishes no batch.
              runbook: docs/monitoring.md#patentstreamstalled

  - name: a burst that clears is not lag, and a partition with two owners counts once
    interval: 1m
    input_series:
      - {series: 'patentstream_consumer_lag{instance="a", partition="0"}', values: 8000-800x9 600x60}
      - {series: 'patentstream_consumer_lag{instance="b", partition="0"}', values: 600x70}
      - {series: 'patentstream_consumer_lag{instance="b", partition="1"}', values: 0x29 700x40}
    alert_rule_test:
      - {eval_time: 8m, alertname: PatentstreamLagHigh}
      - {eval_time: 28m, alertname: PatentstreamLagHigh}
      - eval_time: 50m
        alertname: PatentstreamLagHigh
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: 1300 filings are waiting.
              runbook: docs/monitoring.md#patentstreamlaghigh

  - name: one filing in fifty is slow, and later one in two
    interval: 1m
    input_series:
      - {series: 'patentstream_end_to_end_seconds_bucket{le="300.0"}', values: 0+98x39 3920+50x40}
      - {series: 'patentstream_end_to_end_seconds_bucket{le="1800.0"}', values: 0+100x80}
      - {series: 'patentstream_end_to_end_seconds_bucket{le="+Inf"}', values: 0+100x80}
    alert_rule_test:
      - {eval_time: 40m, alertname: PatentstreamLatencyHigh}
      - eval_time: 70m
        alertname: PatentstreamLatencyHigh
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Over 5% of filings take more than five minutes.
              runbook: docs/monitoring.md#patentstreamlatencyhigh

  - name: dead letters and expired inputs count for an hour, also from before a first scrape
    interval: 1m
    input_series:
      - {series: 'patentstream_events_total{instance="a", outcome="enriched"}', values: 0+50x160}
      - {series: 'patentstream_events_total{instance="a", outcome="dead_letter"}', values: 0x69 3x90}
      - {series: 'patentstream_events_total{instance="b", outcome="dead_letter"}', values: _x72 2x88}
      - {series: 'patentstream_expired_offsets_total{instance="a"}', values: 0x69 10x90}
      - {series: 'patentstream_expired_offsets_total{instance="b"}', values: _x72 40x88}
    alert_rule_test:
      - {eval_time: 68m, alertname: PatentstreamDeadLetters}
      - {eval_time: 68m, alertname: PatentstreamInputExpired}
      - eval_time: 80m
        alertname: PatentstreamDeadLetters
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: About 5 filings were dead-lettered in the last hour.
              runbook: docs/monitoring.md#patentstreamdeadletters
      - eval_time: 80m
        alertname: PatentstreamInputExpired
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Retention removed about 50 inputs unread.
              runbook: docs/monitoring.md#patentstreaminputexpired
      - {eval_time: 140m, alertname: PatentstreamDeadLetters}
      - {eval_time: 140m, alertname: PatentstreamInputExpired}

  - name: a gap is reported for an hour, also when it is found before the first scrape
    interval: 1m
    input_series:
      - series: patentstream_gaps_total{instance="a", topic="in", cause="recreated"}
        values: 0x69 1x100
      - series: patentstream_gaps_total{instance="a", topic="in", cause="expired"}
        values: 0x169
      - series: patentstream_gaps_total{instance="b", topic="out", cause="offsets_lost"}
        values: _x70 1x100
    alert_rule_test:
      - {eval_time: 68m, alertname: PatentstreamGap}
      - eval_time: 80m
        alertname: PatentstreamGap
        exp_alerts:
          - exp_labels: {severity: warning, topic: in, cause: recreated}
            exp_annotations:
              summary: 'A reader of in could not go on where it had stopped: recreated.'
              runbook: docs/monitoring.md#patentstreamgap
          - exp_labels: {severity: warning, topic: out, cause: offsets_lost}
            exp_annotations:
              summary: 'A reader of out could not go on where it had stopped: offsets_lost.'
              runbook: docs/monitoring.md#patentstreamgap
      - {eval_time: 140m, alertname: PatentstreamGap}

  - name: a trickle is judged from 200 filings on, summed over the workers
    interval: 2m
    input_series:
      - series: patentstream_predictions_total{instance="a", model="m", version="1", signal="section", bin="A"}
        values: 0+2x90
      - series: patentstream_predictions_total{instance="b", model="m", version="1", signal="section", bin="A"}
        values: 0+2x90
      - series: patentstream_predictions_total{instance="a", model="m", version="1", signal="section", bin="H"}
        values: 0x90
      - series: patentstream_reference_share{instance="a", model="m", version="1", signal="section", bin="A"}
        values: 0.5x90
      - series: patentstream_reference_share{instance="a", model="m", version="1", signal="section", bin="H"}
        values: 0.5x90
      - series: patentstream_reference_share{instance="b", model="m", version="1", signal="section", bin="A"}
        values: 0.5x90
      - series: patentstream_reference_share{instance="b", model="m", version="1", signal="section", bin="H"}
        values: 0.5x90
    alert_rule_test:
      - {eval_time: 120m, alertname: PatentstreamDrift}
      - eval_time: 140m
        alertname: PatentstreamDrift
        exp_alerts: &drift
          - exp_labels: {severity: warning, model: m, signal: section}
            exp_annotations:
              summary: 'm: section has moved away from the reference.'
              runbook: docs/monitoring.md#patentstreamdrift

  - name: each worker is skewed, and together they are not
    interval: 2m
    input_series:
      - series: patentstream_predictions_total{instance="a", model="m", version="1", signal="section", bin="A"}
        values: 0+100x30
      - series: patentstream_predictions_total{instance="a", model="m", version="1", signal="section", bin="H"}
        values: 0x30
      - series: patentstream_predictions_total{instance="b", model="m", version="1", signal="section", bin="A"}
        values: 0x30
      - series: patentstream_predictions_total{instance="b", model="m", version="1", signal="section", bin="H"}
        values: 0+100x30
      - series: patentstream_reference_share{model="m", version="1", signal="section", bin="A"}
        values: 0.5x30
      - series: patentstream_reference_share{model="m", version="1", signal="section", bin="H"}
        values: 0.5x30
    alert_rule_test:
      - {eval_time: 50m, alertname: PatentstreamDrift}

  - name: a burst in order of class, on a worker that was half-way through at its first scrape
    interval: 2m
    input_series:
      - series: patentstream_predictions_total{model="m", version="1", signal="section", bin="A"}
        values: _ 4000x30
      - series: patentstream_predictions_total{model="m", version="1", signal="section", bin="H"}
        values: _ 0 1000 2000 3000 4000x26
      - series: patentstream_reference_share{model="m", version="1", signal="section", bin="A"}
        values: 0.5x30
      - series: patentstream_reference_share{model="m", version="1", signal="section", bin="H"}
        values: 0.5x30
    alert_rule_test:
      - {eval_time: 8m, alertname: PatentstreamDrift}
      - {eval_time: 50m, alertname: PatentstreamDrift}

  - name: a burst still counts when it has left the short window and its worker has restarted
    interval: 4m
    input_series:
      - series: patentstream_predictions_total{model="m", version="1", signal="section", bin="A"}
        values: 0 8000x20 0x120
      - series: patentstream_predictions_total{model="m", version="1", signal="section", bin="H"}
        values: 0x140
      - series: patentstream_reference_share{model="m", version="1", signal="section", bin="A"}
        values: 0.5x140
      - series: patentstream_reference_share{model="m", version="1", signal="section", bin="H"}
        values: 0.5x140
    alert_rule_test:
      - eval_time: 8h
        alertname: PatentstreamDrift
        exp_alerts: *drift

  - name: a new version is not judged by the old one's answers, nor the old one any longer
    interval: 2m
    input_series:
      - series: patentstream_predictions_total{model="m", version="1", signal="section", bin="A"}
        values: 0+100x19 stale
      - series: patentstream_predictions_total{model="m", version="1", signal="section", bin="H"}
        values: 0x19 stale
      - series: patentstream_reference_share{model="m", version="1", signal="section", bin="A"}
        values: 0.5x19 stale
      - series: patentstream_reference_share{model="m", version="1", signal="section", bin="H"}
        values: 0.5x19 stale
      - series: patentstream_predictions_total{model="m", version="2", signal="section", bin="A"}
        values: _x20 0+20x30
      - series: patentstream_predictions_total{model="m", version="2", signal="section", bin="H"}
        values: _x20 0+20x30
      - series: patentstream_reference_share{model="m", version="2", signal="section", bin="A"}
        values: _x20 0.5x30
      - series: patentstream_reference_share{model="m", version="2", signal="section", bin="H"}
        values: _x20 0.5x30
    alert_rule_test:
      - eval_time: 38m
        alertname: PatentstreamDrift
        exp_alerts: *drift
      - {eval_time: 90m, alertname: PatentstreamDrift}

  - name: a model without a reference has no drift
    interval: 2m
    input_series:
      - series: patentstream_predictions_total{model="m", version="1", signal="section", bin="A"}
        values: 0+100x30
      - series: patentstream_predictions_total{model="m", version="1", signal="section", bin="H"}
        values: 0x30
    alert_rule_test:
      - {eval_time: 50m, alertname: PatentstreamDrift}

  - name: missing fields have their own alert, and hide all drift but that of the sections
    interval: 2m
    input_series:
      - series: patentstream_predictions_total{model="m", version="1", signal="section", bin="A"}
        values: 0+100x30
      - series: patentstream_predictions_total{model="m", version="1", signal="section", bin="H"}
        values: 0x30
      - series: patentstream_reference_share{model="m", version="1", signal="section", bin="A"}
        values: 0.5x30
      - series: patentstream_reference_share{model="m", version="1", signal="section", bin="H"}
        values: 0.5x30
      - series: patentstream_predictions_total{model="m", version="1", signal="confidence", bin="A"}
        values: 0+100x30
      - series: patentstream_predictions_total{model="m", version="1", signal="confidence", bin="H"}
        values: 0x30
      - series: patentstream_reference_share{model="m", version="1", signal="confidence", bin="A"}
        values: 0.5x30
      - series: patentstream_reference_share{model="m", version="1", signal="confidence", bin="H"}
        values: 0.5x30
      - series: patentstream_input_fields_total{model="m", version="1", field="claims", state="missing"}
        values: 0+50x30
      - series: patentstream_input_fields_total{model="m", version="1", field="claims", state="present"}
        values: 0+50x30
      - series: patentstream_reference_missing_share{model="m", version="1", field="claims"}
        values: 0x30
      - series: patentstream_input_fields_total{model="m", version="1", field="assignee", state="missing"}
        values: 0+70x30
      - series: patentstream_input_fields_total{model="m", version="1", field="assignee", state="present"}
        values: 0+30x30
      - series: patentstream_reference_missing_share{model="m", version="1", field="assignee"}
        values: 0.7x30
    alert_rule_test:
      - {eval_time: 20m, alertname: PatentstreamMissingFields}
      - eval_time: 50m
        alertname: PatentstreamDrift
        exp_alerts: *drift
      - eval_time: 50m
        alertname: PatentstreamMissingFields
        exp_alerts:
          - exp_labels: {severity: warning, field: claims}
            exp_annotations:
              summary: Filings lack claims more often than the models' reference did.
              runbook: docs/monitoring.md#patentstreammissingfields

  - name: a week of grants is no drift
    interval: 2m
    input_series:
      - series: patentstream_predictions_total{model="grant_time", version="1", signal="answered", bin="yes"}
        values: 0x30
      - series: patentstream_predictions_total{model="grant_time", version="1", signal="answered", bin="no"}
        values: 0 7000x29
      - series: patentstream_reference_share{model="grant_time", version="1", signal="answered", bin="yes"}
        values: 1x30
      - series: patentstream_reference_share{model="grant_time", version="1", signal="answered", bin="no"}
        values: 0x30
    alert_rule_test:
      - {eval_time: 50m, alertname: PatentstreamDrift}

  - name: one replica refuses a rollout, after a refusal that was mended at once
    interval: 1m
    input_series:
      - series: patentstream_rollout_refused{instance="a", model="value"}
        values: 0 1 1 0x7 1x10
      - series: patentstream_rollout_refused{instance="b", model="value"}
        values: 0x20
    alert_rule_test:
      - {eval_time: 2m, alertname: PatentstreamRolloutRefused}
      - eval_time: 18m
        alertname: PatentstreamRolloutRefused
        exp_alerts:
          - exp_labels: {severity: warning, model: value}
            exp_annotations:
              summary: Triton refuses the version of value that was rolled out.
              runbook: docs/monitoring.md#patentstreamrolloutrefused

  - name: watch alerts may be idle or catching up, but neither gone nor stuck
    interval: 1m
    input_series:
      - series: patentstream_alerts_consumer_lag{namespace="idle"}
        values: 0x40
      - series: patentstream_alerts_events_total{namespace="idle", outcome="checked"}
        values: 5x40
      - series: patentstream_alerts_consumer_lag{namespace="busy"}
        values: 900x40
      - series: patentstream_alerts_events_total{namespace="busy", outcome="checked"}
        values: 0+10x40
      - series: patentstream_alerts_consumer_lag{namespace="gone"}
        values: 0x10
      - series: patentstream_alerts_events_total{namespace="gone", outcome="checked"}
        values: 5x10
      - series: patentstream_alerts_consumer_lag{namespace="stuck"}
        values: 0x10 7x30
      - series: patentstream_alerts_events_total{namespace="stuck", outcome="checked"}
        values: 5x40
    alert_rule_test:
      - {eval_time: 18m, alertname: PatentstreamWatchStopped}
      - eval_time: 30m
        alertname: PatentstreamWatchStopped
        exp_alerts:
          - exp_labels: {severity: critical, namespace: gone}
            exp_annotations:
              summary: Watch alerts are gone, or check no filings.
              runbook: docs/monitoring.md#patentstreamwatchstopped
          - exp_labels: {severity: critical, namespace: stuck}
            exp_annotations:
              summary: Watch alerts are gone, or check no filings.
              runbook: docs/monitoring.md#patentstreamwatchstopped

  - name: one webhook works off a burst, one is down, and one refuses from before its first scrape
    interval: 1m
    input_series:
      - series: patentstream_alerts_webhook_delay_seconds{webhook="chat"}
        values: 0+60x20 0x70
      - series: patentstream_alerts_webhook_delay_seconds{webhook="docket"}
        values: 0+60x90
      - series: patentstream_alerts_webhook_posts_total{webhook="docket", outcome="failed"}
        values: 0+1x90
      - series: patentstream_alerts_webhook_posts_total{webhook="docket", outcome="refused"}
        values: 0x90
      - series: patentstream_alerts_webhook_posts_total{webhook="new", outcome="refused"}
        values: _x30 4x60
      - series: patentstream_alerts_expired_offsets_total{topic="t"}
        values: _x30 9x60
    alert_rule_test:
      - {eval_time: 28m, alertname: PatentstreamWebhookBehind}
      - {eval_time: 28m, alertname: PatentstreamWebhookRefused}
      - {eval_time: 28m, alertname: PatentstreamWatchExpired}
      - eval_time: 40m
        alertname: PatentstreamWebhookBehind
        exp_alerts:
          - exp_labels: {severity: warning, webhook: docket}
            exp_annotations:
              summary: A message for the webhook docket has waited over half an hour.
              runbook: docs/monitoring.md#patentstreamwebhookbehind
      - eval_time: 40m
        alertname: PatentstreamWebhookRefused
        exp_alerts:
          - exp_labels: {severity: warning, webhook: new}
            exp_annotations:
              summary: The webhook new refused messages in the last hour.
              runbook: docs/monitoring.md#patentstreamwebhookrefused
      - eval_time: 40m
        alertname: PatentstreamWatchExpired
        exp_alerts:
          - exp_labels: {severity: critical, topic: t}
            exp_annotations:
              summary: Retention removed records of t before watch alerts read them.
              runbook: docs/monitoring.md#patentstreamwatchexpired

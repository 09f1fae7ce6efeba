# Each alert has an entry in docs/monitoring.md. No rule names a scrape job. Where targets carry a
# `namespace` label, each namespace is judged apart.
groups:
  - name: patentstream-stream
    rules:
      - alert: PatentstreamNoWorker
        expr: |
          (
            count by (namespace) (last_over_time(patentstream_last_progress_timestamp_seconds[1d]))
            unless count by (namespace) (patentstream_last_progress_timestamp_seconds)
          )
          or absent_over_time(patentstream_last_progress_timestamp_seconds[1d])
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: No worker reports to Prometheus.
          runbook: docs/monitoring.md#patentstreamnoworker

      - alert: PatentstreamStalled
        expr: time() - patentstream_last_progress_timestamp_seconds > 300
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The worker at {{ $labels.instance }} finishes no batch.
          runbook: docs/monitoring.md#patentstreamstalled

      # A weekly burst comes and goes within `for`. In a rebalance, two workers report a partition.
      - alert: PatentstreamLagHigh
        expr: |
          sum by (namespace) (max by (namespace, partition) (patentstream_consumer_lag)) > 1000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: '{{ $value | printf "%.0f" }} filings are waiting.'
          runbook: docs/monitoring.md#patentstreamlaghigh

      - alert: PatentstreamLatencyHigh
        expr: |
          histogram_quantile(
            0.95, sum by (namespace, le) (rate(patentstream_end_to_end_seconds_bucket[30m]))
          ) > 300
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of filings take more than five minutes.
          runbook: docs/monitoring.md#patentstreamlatencyhigh

      # `increase` overlooks what a new worker did before its first scrape, hence the `or`.
      - alert: PatentstreamDeadLetters
        expr: |
          sum by (namespace) (
            (
              last_over_time(patentstream_events_total{outcome="dead_letter"}[1h]) > 0
              unless last_over_time(patentstream_events_total[1h] offset 1h)
            )
            or increase(patentstream_events_total{outcome="dead_letter"}[1h])
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: About {{ $value | printf "%.0f" }} filings were dead-lettered in the last hour.
          runbook: docs/monitoring.md#patentstreamdeadletters

      - alert: PatentstreamInputExpired
        expr: |
          sum by (namespace) (
            (
              last_over_time(patentstream_expired_offsets_total[1h]) > 0
              unless last_over_time(patentstream_expired_offsets_total[1h] offset 1h)
            )
            or increase(patentstream_expired_offsets_total[1h])
          ) > 0
        labels: {severity: critical}
        annotations:
          summary: Retention removed about {{ $value | printf "%.0f" }} inputs unread.
          runbook: docs/monitoring.md#patentstreaminputexpired

      - alert: PatentstreamGap
        expr: |
          sum by (namespace, job, topic, cause) (
            (
              last_over_time(patentstream_gaps_total[1h]) > 0
              unless last_over_time(patentstream_gaps_total[1h] offset 1h)
            )
            or increase(patentstream_gaps_total[1h])
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: 'A reader of {{ $labels.topic }} could not go on where it had stopped: {{ $labels.cause }}.'
          runbook: docs/monitoring.md#patentstreamgap

      - alert: PatentstreamRolloutRefused
        expr: max by (namespace, model) (patentstream_rollout_refused) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Triton refuses the version of {{ $labels.model }} that was rolled out.
          runbook: docs/monitoring.md#patentstreamrolloutrefused

  # These are quiet where `patentstream alerts` has never run.
  - name: patentstream-watch
    rules:
      - alert: PatentstreamWatchStopped
        expr: |
          count by (namespace) (last_over_time(patentstream_alerts_consumer_lag[1d]))
          unless count by (namespace) (
            patentstream_alerts_consumer_lag == 0
            or sum without (outcome) (increase(patentstream_alerts_events_total[5m])) > 0
          )
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Watch alerts are gone, or check no filings.
          runbook: docs/monitoring.md#patentstreamwatchstopped

      - alert: PatentstreamWatchExpired
        expr: |
          sum by (namespace, topic) (
            (
              last_over_time(patentstream_alerts_expired_offsets_total[1h]) > 0
              unless last_over_time(patentstream_alerts_expired_offsets_total[1h] offset 1h)
            )
            or increase(patentstream_alerts_expired_offsets_total[1h])
          ) > 0
        labels: {severity: critical}
        annotations:
          summary: Retention removed records of {{ $labels.topic }} before watch alerts read them.
          runbook: docs/monitoring.md#patentstreamwatchexpired

      # Slack takes a message a second, so a burst's thousand matches come and go below this.
      - alert: PatentstreamWebhookBehind
        expr: max by (namespace, webhook) (patentstream_alerts_webhook_delay_seconds) > 1800
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A message for the webhook {{ $labels.webhook }} has waited over half an hour.
          runbook: docs/monitoring.md#patentstreamwebhookbehind

      - alert: PatentstreamWebhookRefused
        expr: |
          sum by (namespace, webhook) (
            (
              last_over_time(patentstream_alerts_webhook_posts_total{outcome="refused"}[1h]) > 0
              unless last_over_time(patentstream_alerts_webhook_posts_total[1h] offset 1h)
            )
            or increase(patentstream_alerts_webhook_posts_total{outcome="refused"}[1h])
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: The webhook {{ $labels.webhook }} refused messages in the last hour.
          runbook: docs/monitoring.md#patentstreamwebhookrefused

  # Counts are summed over the workers before any share is taken. Six hours show a change in a busy
  # feed soon, and eight days always hold a weekly burst, or enough of a trickle.
  - name: patentstream-models
    interval: 2m
    rules:
      # A new worker can get through most of a burst before its first scrape. Offices publish in
      # order of class, so the rest alone would look like drift: its first sample is added.
      - record: patentstream:predictions:increase
        labels: {window: 6h}
        expr: |
          sum by (namespace, model, version, signal, bin) (
            increase(patentstream_predictions_total[6h])
            + (
              0 * last_over_time(patentstream_predictions_total[1h] offset 6h)
              or min_over_time(patentstream_predictions_total[6h])
            )
          )
      - record: patentstream:predictions:increase
        labels: {window: 8d}
        expr: |
          sum by (namespace, model, version, signal, bin) (
            increase(patentstream_predictions_total[8d])
            + (
              0 * last_over_time(patentstream_predictions_total[1h] offset 8d)
              or min_over_time(patentstream_predictions_total[8d])
            )
          )
      - record: patentstream:input_fields:increase
        labels: {window: 6h}
        expr: |
          sum by (namespace, model, version, field, state) (
            increase(patentstream_input_fields_total[6h])
            + (
              0 * last_over_time(patentstream_input_fields_total[1h] offset 6h)
              or min_over_time(patentstream_input_fields_total[6h])
            )
          )
      - record: patentstream:input_fields:increase
        labels: {window: 8d}
        expr: |
          sum by (namespace, model, version, field, state) (
            increase(patentstream_input_fields_total[8d])
            + (
              0 * last_over_time(patentstream_input_fields_total[1h] offset 8d)
              or min_over_time(patentstream_input_fields_total[8d])
            )
          )

      # The total variation distance: the share of filings that would have to change bins for the
      # window to match the reference. Below 200 filings it is mostly chance, and is left out.
      # So is whether grant time answers: it does not for grants, which a feed may well hold.
      - record: patentstream:drift:distance
        expr: |
          sum without (bin) (abs(
            patentstream:predictions:increase
            / ignoring (bin) group_left ()
            (sum without (bin) (patentstream:predictions:increase) >= 200)
            - ignoring (window) group_left ()
            avg by (namespace, model, version, signal, bin) (
              patentstream_reference_share
              unless patentstream_reference_share{model="grant_time", signal="answered"}
            )
          )) / 2

      # How much more often a field is missing than in the reference of each model that reads it.
      - record: patentstream:missing_fields:excess
        expr: |
          sum without (state) (patentstream:input_fields:increase{state="missing"})
          / (sum without (state) (patentstream:input_fields:increase) >= 200)
          - ignoring (window) group_left ()
          avg by (namespace, model, version, field) (patentstream_reference_missing_share)

      # An idle week is ordinary, and a missed weekly burst is not.
      - alert: PatentstreamNoInput
        expr: |
          sum by (namespace) (patentstream:predictions:increase{window="8d"}) == 0
          and on (namespace) last_over_time(patentstream_predictions_total[1d] offset 8d)
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: No filing has been enriched for eight days.
          runbook: docs/monitoring.md#patentstreamnoinput

      - alert: PatentstreamMissingFields
        expr: max by (namespace, field) (patentstream:missing_fields:excess) > 0.15
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Filings lack {{ $labels.field }} more often than the models' reference did.
          runbook: docs/monitoring.md#patentstreammissingfields

      # Missing fields move a model's answers too, and have the alert above. The mix of sections
      # alone holds up without them, so it is always judged.
      - alert: PatentstreamDrift
        expr: |
          max by (namespace, model, signal) (
            patentstream:drift:distance{signal="section"}
            or (
              patentstream:drift:distance
              unless on (namespace, model, version, window)
              patentstream:missing_fields:excess > 0.15
            )
          ) > 0.25
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.model }}: {{ $labels.signal }} has moved away from the reference.'
          runbook: docs/monitoring.md#patentstreamdrift

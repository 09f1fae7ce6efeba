"""The worker's Prometheus metrics. `make reference` lists them in docs/reference.md."""

import logging
import threading
from typing import NamedTuple

from prometheus_client import Counter, Gauge, Histogram
from prometheus_client.metrics_core import CounterMetricFamily, GaugeMetricFamily

from patentstream.overrides.prometheus import BulkHistogram

log = logging.getLogger(__name__)

Family = CounterMetricFamily | GaugeMetricFamily


class Collected(NamedTuple):
    """A metric that drift_metrics.py computes at each scrape, which is cheaper than per event."""

    name: str
    documentation: str
    labels: tuple[str, ...]

    def family(self) -> Family:
        kind = CounterMetricFamily if self.name.endswith("_total") else GaugeMetricFamily
        return kind(self.name, self.documentation, labels=self.labels)


_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)

EVENTS = Counter(
    "patentstream_events_total",
    "Input events whose result the broker has confirmed: enriched, dead_letter or tombstone.",
    ["outcome"],
)
EXPIRED = Counter(
    "patentstream_expired_offsets_total",
    "Offsets that the input topic's retention removed before any worker had read them.",
)
IGNORED_FIELDS = Counter(
    "patentstream_ignored_fields_total",
    "Fields of inputs that were ignored: unknown, as a misspelt one is, or with an invalid value.",
    ["field", "reason"],
)
LAG = Gauge(
    "patentstream_consumer_lag",
    "Offsets between the last event handled and the end of each assigned partition.",
    ["partition"],
)
END_TO_END_SECONDS = BulkHistogram(
    "patentstream_end_to_end_seconds",
    "From an input's Kafka timestamp to the broker's confirmation of its result.",
    buckets=(*_SECONDS, 300, 1_800, 10_800),
)
STAGE_SECONDS = Histogram(
    "patentstream_stage_seconds",
    "Time for a batch: enrich (parsing and the models), models (each call alone) and publish.",
    ["stage"],
    buckets=_SECONDS,
)
BATCH_SIZE = Histogram(
    "patentstream_batch_size",
    "Events in a batch.",
    buckets=(1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1_024),
)
RETRIES = Counter(
    "patentstream_retries_total",
    "Times that a dependency was unavailable and is tried again: models or kafka.",
    ["dependency"],
)
MODEL_INFO = Gauge(
    "patentstream_model_info",
    "1 for the version of each model that answered last.",
    ["model", "version"],
)
SHADOW_COMPARISONS = Counter(
    "patentstream_shadow_comparisons_total",
    "Filings that the shadow candidate has answered too, for each model: agree or disagree.",
    ["model", "outcome"],
)
SHADOW_SKIPPED = Counter(
    "patentstream_shadow_skipped_total",
    "Filings of the shadow share that were not compared: queue_full, unavailable or failed.",
    ["reason"],
)
SHADOW_MODEL_INFO = Gauge(
    "patentstream_shadow_model_info",
    "1 for the version of each model that the shadow candidate answered with last.",
    ["model", "version"],
)
LAST_PROGRESS = Gauge(
    "patentstream_last_progress_timestamp_seconds",
    "When a batch was last finished, or the input found empty. A retry is not progress.",
)

PREDICTIONS = Collected(
    "patentstream_predictions_total",
    "Answers in each bin of each signal, such as section or confidence. Canaries are left out.",
    ("model", "version", "signal", "bin"),
)
SIGNAL_SUM = Collected(
    "patentstream_signal_sum_total",
    "The sum of a numeric signal. Divided by its predictions, it gives the mean.",
    ("model", "version", "signal"),
)
INPUT_FIELDS = Collected(
    "patentstream_input_fields_total",
    "Filings sent to a model, by whether each field that it may read is present or missing.",
    ("model", "version", "field", "state"),
)
CPC_COMPARISONS = Collected(
    "patentstream_cpc_comparisons_total",
    "Classes that agree or disagree with the first code in `cpc`, at the levels section, "
    "subclass, best_five and prediction_set.",
    ("version", "level", "outcome"),
)
REFERENCE_SHARE = Collected(
    "patentstream_reference_share",
    "Each bin's share in the reference stored with a model. Absent if it has none.",
    ("model", "version", "signal", "bin"),
)
REFERENCE_MISSING = Collected(
    "patentstream_reference_missing_share",
    "The share of the reference's filings that lack a field.",
    ("model", "version", "field"),
)

# A series that starts at zero lets `increase()` see its first event.
for _outcome in ("enriched", "dead_letter", "tombstone"):
    EVENTS.labels(_outcome)
for _dependency in ("models", "kafka"):
    RETRIES.labels(_dependency)


class VersionGauge:
    """Shows which model versions answered last, in a metric and in the log."""

    def __init__(self, gauge: Gauge, message: str) -> None:
        self._gauge = gauge
        self._message = message
        self._versions: dict[str, str] = {}
        self._lock = threading.Lock()

    def show(self, versions: dict[str, str]) -> None:
        with self._lock:
            if versions != self._versions:
                self._versions = versions
                log.info(self._message, extra=versions)
                self._gauge.clear()
                for name, version in versions.items():
                    self._gauge.labels(name, version).set(1)

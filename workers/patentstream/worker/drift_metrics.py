"""Counts each batch's answers and inputs, and turns the counts into metrics when scraped.

Only counters and the stored references are served. Prometheus sums the counters over the workers
and over time before it compares them, so that no worker's small share is judged alone.
"""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from prometheus_client.metrics_core import Metric
from prometheus_client.registry import Collector

from patentstream.worker import metrics
from patentstream_models.columns.types import DoubleMatrix
from patentstream_models.drift.bins import Counts
from patentstream_models.drift.reference import DriftReference
from patentstream_models.events.results import Enriched
from patentstream_models.names import CLASSIFIER

# Versions alternate while Triton's replicas are replaced. One that is gone takes its series along.
FORGET_SECONDS = 600.0
# Counting costs about as much for one filing as for hundreds, so readings wait until a scrape.
MAX_WAITING_ROWS = 2_048

Sample = tuple[metrics.Collected, list[str], float]


@dataclass
class _Version:
    counts: Counts
    answered_at: float = 0.0
    reference: DriftReference | None = None


class Monitor(Collector):
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._versions: dict[tuple[str, str], _Version] = {}
        self._answering: dict[str, str] = {}
        """The versions of the latest batch, by model. They gave all the waiting readings."""
        self._waiting: list[DoubleMatrix] = []
        self._waiting_rows = 0

    def observe(self, enriched: Enriched, counted: bool = True) -> None:
        """A batch that is not counted still starts the series of its versions."""
        now = self._clock()
        with self._lock:
            if enriched.versions != self._answering or self._waiting_rows >= MAX_WAITING_ROWS:
                self._count_waiting()
                self._answering = enriched.versions
            if counted:
                self._waiting.append(enriched.readings)
                self._waiting_rows += len(enriched.readings)
            for key in enriched.versions.items():
                if key not in self._versions:
                    self._versions[key] = _Version(Counts(key[0]))
                self._versions[key].answered_at = now
            self._versions = {
                key: each
                for key, each in self._versions.items()
                if now - each.answered_at < FORGET_SECONDS
            }

    def versions(self) -> list[str]:
        with self._lock:
            return [version for _, version in self._versions]

    def set_references(self, references: Mapping[str, DriftReference | None]) -> None:
        with self._lock:
            for (_, version), each in self._versions.items():
                each.reference = references.get(version, each.reference)

    def collect(self) -> Iterator[Metric]:
        families: dict[metrics.Collected, metrics.Family] = {}
        with self._lock:
            self._count_waiting()
            for metric, labels, value in self._samples():
                families.setdefault(metric, metric.family()).add_metric(labels, value)
        yield from families.values()

    def _count_waiting(self) -> None:
        if self._waiting:
            readings = np.concatenate(self._waiting)
            for key in self._answering.items():
                self._versions[key].counts.add(readings)
        self._waiting, self._waiting_rows = [], 0

    def _samples(self) -> Iterator[Sample]:
        for (model, version), each in self._versions.items():
            yield from _counted(model, version, each.counts)
            if model == CLASSIFIER:
                yield from _compared(version, each.counts)
            if each.reference:
                yield from _stored(model, version, each.counts, each.reference)


def _counted(model: str, version: str, counts: Counts) -> Iterator[Sample]:
    for signal, bins in counts.bins.items():
        for label, count in bins.items():
            yield metrics.PREDICTIONS, [model, version, signal, label], count
    for signal, total in counts.sums.items():
        yield metrics.SIGNAL_SUM, [model, version, signal], total
    for name, missing in counts.missing.items():
        yield metrics.INPUT_FIELDS, [model, version, name, "present"], counts.filings - missing
        yield metrics.INPUT_FIELDS, [model, version, name, "missing"], missing


def _compared(version: str, counts: Counts) -> Iterator[Sample]:
    for level, agreed in counts.agreed.items():
        yield metrics.CPC_COMPARISONS, [version, level, "agree"], agreed
        yield metrics.CPC_COMPARISONS, [version, level, "disagree"], counts.compared - agreed


def _stored(
    model: str, version: str, counts: Counts, reference: DriftReference
) -> Iterator[Sample]:
    """Only what this release counts too: labels never come from a file."""
    for signal, bins in counts.bins.items():
        if (shares := reference.shares.get(signal, {})).keys() == bins.keys():
            for label, share in shares.items():
                yield metrics.REFERENCE_SHARE, [model, version, signal, label], share
    for name in counts.missing:
        if name in reference.missing:
            yield metrics.REFERENCE_MISSING, [model, version, name], reference.missing[name]

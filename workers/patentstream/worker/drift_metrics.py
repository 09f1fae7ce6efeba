"""Counts each batch's answers and inputs, and turns the counts into metrics when scraped.

Only counters and the stored references are served. Prometheus sums the counters over the workers
and over time before it compares them, so that no worker's small share is judged alone.
"""

import threading
import time
from collections.abc import Callable, Iterator
from math import isnan
from typing import NamedTuple

import numpy as np
from prometheus_client.metrics_core import Metric
from prometheus_client.registry import Collector

from patentstream.worker import metrics
from patentstream_models.columns.types import DoubleMatrix, Doubles
from patentstream_models.drift.bins import Counts
from patentstream_models.drift.reference import MISSING, SHARE_KEYS
from patentstream_models.events.results import Enriched

# Old and new versions alternate during a rolling update, so a version's series are dropped only
# when it has not answered for this long.
FORGET_SECONDS = 600.0
# Counting costs about as much for one filing as for hundreds, so readings wait until a scrape.
MAX_WAITING_ROWS = 2_048

_Series = tuple[metrics.Collected, list[str], float]
"""A metric, its labels' values and its value."""


class _Version(NamedTuple):
    counts: Counts
    answered_at: float
    reference_shares: Doubles | None


class DriftCollector(Collector):
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._versions: dict[tuple[str, str], _Version] = {}
        self._answering: dict[str, str] = {}
        """The versions of the latest batch, by model. They gave all the waiting readings."""
        self._waiting: list[DoubleMatrix] = []
        self._waiting_rows = 0

    def observe(self, enriched: Enriched, counted: bool = True) -> None:
        """A batch that is not counted, such as the canary, still starts its versions' series."""
        now = self._clock()
        with self._lock:
            if enriched.versions != self._answering or self._waiting_rows >= MAX_WAITING_ROWS:
                self._count_waiting()
                self._answering = enriched.versions
            if counted:
                self._waiting.append(enriched.readings)
                self._waiting_rows += len(enriched.readings)
            for key in enriched.versions.items():
                counts = self._versions[key].counts if key in self._versions else Counts(key[0])
                self._versions[key] = _Version(counts, now, enriched.reference_shares)
            self._versions = {
                key: each
                for key, each in self._versions.items()
                if now - each.answered_at < FORGET_SECONDS
            }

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

    def _samples(self) -> Iterator[_Series]:
        for (model, version), each in self._versions.items():
            yield from _counted(model, version, each.counts)
            if each.reference_shares is not None:
                yield from _of_reference(model, version, each.reference_shares)


def _counted(model: str, version: str, counts: Counts) -> Iterator[_Series]:
    for signal, bins in counts.bins.items():
        for label, count in bins.items():
            yield metrics.PREDICTIONS, [model, version, signal, label], count
    for signal, total in counts.sums.items():
        yield metrics.SIGNAL_SUM, [model, version, signal], total
    for name, missing in counts.missing.items():
        yield metrics.INPUT_FIELDS, [model, version, name, "present"], counts.filings - missing
        yield metrics.INPUT_FIELDS, [model, version, name, "missing"], missing
    for level, agreed in counts.agreed.items():
        yield metrics.CPC_COMPARISONS, [version, level, "agree"], agreed
        yield metrics.CPC_COMPARISONS, [version, level, "disagree"], counts.compared - agreed


def _of_reference(model: str, version: str, shares: Doubles) -> Iterator[_Series]:
    for (owner, signal, label), share in zip(SHARE_KEYS, shares.tolist(), strict=True):
        if owner != model or isnan(share):
            continue
        if signal == MISSING:
            yield metrics.REFERENCE_MISSING, [model, version, label], share
        else:
            yield metrics.REFERENCE_SHARE, [model, version, signal, label], share

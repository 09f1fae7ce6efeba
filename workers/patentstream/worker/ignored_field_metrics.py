"""Counts the fields that inputs had ignored, under a bounded number of names."""

import threading
from collections import Counter
from collections.abc import Iterable

from patentstream.worker import metrics
from patentstream_models.events.filing import OPTIONAL_FIELDS
from patentstream_models.events.ignored_fields import INVALID, OTHER, UNKNOWN, read_report

MAX_UNKNOWN_NAMES = 100


class IgnoredFieldCounter:
    """The first unknown names get a series each, and later ones share one."""

    def __init__(self) -> None:
        self._unknown_names: set[str] = set()
        self._lock = threading.Lock()
        # A series that starts at zero lets `increase()` see its first event.
        metrics.IGNORED_FIELDS.labels(OTHER, UNKNOWN)
        for name in OPTIONAL_FIELDS:
            metrics.IGNORED_FIELDS.labels(name, INVALID)

    def count(self, reports: Iterable[bytes]) -> None:
        for report, events in Counter(filter(None, reports)).items():
            for name, reason in read_report(report):
                label = self._label(name) if reason == UNKNOWN else name
                metrics.IGNORED_FIELDS.labels(label, reason).inc(events)

    def _label(self, name: str) -> str:
        with self._lock:
            if name != OTHER and len(self._unknown_names) < MAX_UNKNOWN_NAMES:
                self._unknown_names.add(name)
            return name if name in self._unknown_names else OTHER

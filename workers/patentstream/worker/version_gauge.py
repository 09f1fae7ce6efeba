"""Shows which model versions answered last, in a metric and in the log."""

import logging
import threading

from prometheus_client import Gauge

log = logging.getLogger(__name__)


class VersionGauge:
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

"""Shows rollouts and warnings in Triton's own log and metrics."""

import logging
from typing import Any

import triton_python_backend_utils as backend

from patentstream_models.names import MODELS
from patentstream_models.serving import USER_LOG_PREFIX


def log_to_triton() -> None:
    logging.getLogger("patentstream_models").addHandler(_ToTriton())


class _ToTriton(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        backend.Logger.log_warn(USER_LOG_PREFIX + record.getMessage())


def _gauges(name: str, description: str) -> Any:
    return backend.MetricFamily(name=name, description=description, kind=backend.MetricFamily.GAUGE)


class TritonObserver:
    def __init__(self) -> None:
        self._versions = _gauges(
            "patentstream_served_version", "1 for the version of each model that takes traffic."
        )
        self._refusals = _gauges(
            "patentstream_rollout_refused", "1 while the version that was rolled out is refused."
        )
        self._refusal = {name: self._refusals.Metric(labels={"model": name}) for name in MODELS}
        self._served: dict[str, dict[str, Any]] = {name: {} for name in MODELS}

    def serving(self, model: str, version: str) -> None:
        served = self._served[model]
        if version not in served:
            served[version] = self._versions.Metric(labels={"model": model, "version": version})
        for each, gauge in served.items():  # Triton keeps a series even when we drop it
            gauge.set(int(each == version))
        self._refusal[model].set(0)
        backend.Logger.log_info(f"{USER_LOG_PREFIX}{model} serves version {version}.")

    def refused(self, model: str, reason: str) -> None:
        self._refusal[model].set(1)
        line = " ".join(reason.split())
        backend.Logger.log_error(f"{USER_LOG_PREFIX}{model} refused a rollout: {line}")

    def close(self) -> None:
        """Triton requires that metrics are deleted before their MetricFamily is."""
        self._served, self._refusal = {}, {}

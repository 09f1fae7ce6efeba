"""Reports each call to the models in the metrics and the worker's status."""

from collections.abc import Callable, Sequence

from patentstream.errors import UnavailableError
from patentstream.health.status import Status
from patentstream.inference import Models
from patentstream.worker import metrics
from patentstream.worker.drift_metrics import DriftCollector
from patentstream.worker.ignored_field_metrics import IgnoredFieldCounter
from patentstream.worker.metrics import VersionGauge
from patentstream_models.errors import ModelFailureError
from patentstream_models.events.results import Enriched


class InstrumentedModels:
    def __init__(self, models: Models, status: Status, drift: DriftCollector) -> None:
        self._models = models
        self._status = status
        self._drift = drift
        self._ignored_fields = IgnoredFieldCounter()
        self._versions = VersionGauge(metrics.MODEL_INFO, "model versions")
        self._seconds = metrics.STAGE_SECONDS.labels("models")

    def enrich(self, events: Sequence[bytes]) -> Enriched:
        self._status.step()  # isolating a hang takes many calls, and each is progress
        enriched = self._observed(lambda: self._models.enrich(events))
        self._drift.observe(enriched)
        self._ignored_fields.count(enriched.ignored_fields)
        return enriched

    def canary(self) -> Enriched:
        """Does not count as progress, because the canary also runs while a batch is stuck."""
        try:
            enriched = self._observed(self._models.canary)
        except ModelFailureError:
            # Only a failed canary marks the models unhealthy: any other filing may simply be bad.
            self._status.models_replied(ok=False)
            raise
        self._drift.observe(enriched, counted=False)
        return enriched

    def _observed(self, call: Callable[[], Enriched]) -> Enriched:
        try:
            with self._seconds.time():
                enriched = call()
        except UnavailableError:
            self._status.models_replied(ok=False)
            raise
        self._status.models_replied(ok=True)
        self._versions.show(enriched.versions)
        return enriched

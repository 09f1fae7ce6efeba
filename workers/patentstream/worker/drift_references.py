"""Fetches the references of the versions that answer, away from the batches and the scrapes."""

import logging
import threading
import time
from collections.abc import Callable
from typing import NoReturn

from patentstream.errors import UnavailableError
from patentstream.inference import StoredModels
from patentstream.worker.drift_metrics import Monitor
from patentstream_models.errors import ModelFailureError

log = logging.getLogger(__name__)

# A reference can be replaced while its version stays.
REFRESH_SECONDS = 60.0
_LOOK_SECONDS = 2.0


class DriftReferences:
    def __init__(
        self, models: StoredModels, monitor: Monitor, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._models = models
        self._monitor = monitor
        self._clock = clock
        self._asked_for: list[str] = []
        self._asked_at = clock()

    def refresh_if_due(self) -> None:
        """A failure leaves the references as they were, until the next time."""
        versions, now = self._monitor.versions(), self._clock()
        if versions == self._asked_for and now - self._asked_at < REFRESH_SECONDS:
            return
        self._asked_for, self._asked_at = versions, now
        try:
            found = self._models.references(versions)
        except (UnavailableError, ModelFailureError) as error:
            log.warning("cannot fetch the models' references", extra={"cause": str(error)})
        else:
            self._monitor.set_references(dict(zip(versions, found, strict=True)))


def follow_references(models: StoredModels, monitor: Monitor) -> None:
    """Call it once the models have answered."""
    references = DriftReferences(models, monitor)

    def follow() -> NoReturn:
        while True:
            references.refresh_if_due()
            time.sleep(_LOOK_SECONDS)

    threading.Thread(target=follow, name="references", daemon=True).start()

"""The models without Triton, for a service: in a child process, which a crash can take instead."""

import threading
import weakref
from collections.abc import Sequence

from patentstream.errors import UnavailableError
from patentstream.settings import Settings
from patentstream_models.drift.reference import DriftReference
from patentstream_models.events.canaries import CANARY_EVENTS
from patentstream_models.events.results import Enriched
from patentstream_models.repository.manifest import find_reference
from patentstream_models.serving.failures import OutageError
from patentstream_models.serving.packing import pack_events, unpack_enriched
from patentstream_models.serving.process import Job, ModelProcess


class ChildProcessModels:
    def __init__(self, settings: Settings) -> None:
        self._models_dir = settings.models_dir
        job = Job(settings.selection, settings.model_timeout_seconds, takes_all_cores=True)
        self._process = ModelProcess(job)
        self._lock = threading.Lock()
        self.close = weakref.finalize(self, self._process.close)

    def enrich(self, events: Sequence[bytes]) -> Enriched:
        try:
            with self._lock:
                return unpack_enriched(self._process.enrich(pack_events(events)))
        except OutageError as outage:
            raise UnavailableError(str(outage)) from None

    def canary(self) -> Enriched:
        return self.enrich(CANARY_EVENTS)

    def references(self, versions: Sequence[str]) -> list[DriftReference | None]:
        return [find_reference(version, self._models_dir) for version in versions]

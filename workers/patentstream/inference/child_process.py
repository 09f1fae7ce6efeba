"""`--inference in-process`: the models in a child process, so that a crash spares the service."""

import threading
import weakref
from collections.abc import Sequence

from patentstream.errors import UnavailableError
from patentstream.settings import Settings
from patentstream_models.events.canaries import CANARY_EVENTS
from patentstream_models.events.results import Enriched
from patentstream_models.serving.failures import OutageError
from patentstream_models.serving.packing import pack_events, unpack_enriched
from patentstream_models.serving.process import Job, ModelProcess


class ChildProcessModels:
    def __init__(self, settings: Settings) -> None:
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

"""Switches to the model versions that a rollout has made live, without downtime.

Each replica reads the repository for itself and never writes to it.
"""

import threading
import time
from typing import Protocol

from patentstream_models.errors import ModelFilesError
from patentstream_models.networks import Tensors
from patentstream_models.repository.live_versions import VersionByFolder
from patentstream_models.serving.backend.wanted import Load, WantedVersions
from patentstream_models.serving.enrich_tensors import OutgoingTensors

POLL_SECONDS = 1.0
RETRY_SECONDS = 60.0  # on a shared volume, weights can arrive after the rollout names them


class RolloutObserver(Protocol):
    def serving(self, model: str, version: str) -> None:
        """This version answers from now on. Any earlier refusal for this model is over."""

    def refused(self, model: str, reason: str) -> None:
        """The live version failed to load or to pass the canaries, and an earlier one answers."""


class LiveModels:
    def __init__(self, wanted: WantedVersions, load: Load, observer: RolloutObserver) -> None:
        self._wanted = wanted
        self._load = load
        self._observer = observer
        self._answering = threading.Lock()
        self._closed = threading.Event()
        self._refusals: dict[str, tuple[VersionByFolder | None, float]] = {}
        """Each model's refused versions and when to retry. None: rollouts.json is unreadable."""
        self._process, self._served, refused = wanted.start(load)
        for model in self._served:
            self._report_serving(model)
        for model, (entries, error) in refused.items():
            self._refuse(model, entries, error)

    def enrich(self, events: OutgoingTensors) -> Tensors:
        """See `ModelProcess.enrich`."""
        with self._answering:
            return self._process.enrich(events)

    def follow(self) -> None:
        """Polls the repository until `close` is called."""
        while not self._closed.wait(POLL_SECONDS):
            self.catch_up()

    def catch_up(self) -> None:
        """Changes one model at a time, so that a refused version holds up no other."""
        for model in self._served:
            entries = None
            try:
                entries = self._wanted_of(model)
                if entries == self._served[model]:
                    if model in self._refusals:
                        self._report_serving(model)
                elif not self._was_just_refused(model, entries):
                    self._change(model, entries)
            except (ModelFilesError, OSError) as error:
                if not self._was_just_refused(model, entries):
                    self._refuse(model, entries, error)

    def close(self) -> None:
        self._closed.set()
        with self._answering:
            self._process.close()

    def _wanted_of(self, model: str) -> VersionByFolder:
        return (self._wanted.now() or self._served)[model]

    def _change(self, model: str, entries: VersionByFolder) -> None:
        """The old process answers while the new one loads, and goes on if that is refused."""
        changed = self._served | {model: entries}
        spare = self._load(self._wanted.selection_of(changed))
        try:
            # A version that was rolled back while it loaded never serves.
            if self._wanted_of(model) == entries:
                with self._answering:
                    spare, self._process, self._served = self._process, spare, changed
                self._report_serving(model)
        finally:
            spare.close()

    def _report_serving(self, model: str) -> None:
        self._refusals.pop(model, None)
        self._observer.serving(model, self._process.loaded.versions[model])

    def _refuse(self, model: str, entries: VersionByFolder | None, error: Exception) -> None:
        self._refusals[model] = entries, time.monotonic() + RETRY_SECONDS
        version = self._process.loaded.versions[model]
        self._observer.refused(model, f"{error}. Version {version} serves on.")

    def _was_just_refused(self, model: str, entries: VersionByFolder | None) -> bool:
        refusal = self._refusals.get(model)
        return bool(refusal and refusal[0] == entries and time.monotonic() < refusal[1])

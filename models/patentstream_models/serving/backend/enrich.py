"""The Triton model `enrich`: raw events in, finished events out."""

import threading
from collections.abc import Iterator, Sequence
from typing import Any

from patentstream_models.errors import ModelFilesError
from patentstream_models.names import CLASSIFIER, CPU, MODELS
from patentstream_models.networks import Tensors
from patentstream_models.process_tuning import settle_for_serving
from patentstream_models.repository.selection import Selection
from patentstream_models.serving import ENRICH
from patentstream_models.serving.backend.dynamic_batching import answer_each
from patentstream_models.serving.backend.hot_reload import LiveModels
from patentstream_models.serving.backend.network import call_network
from patentstream_models.serving.backend.reporting import TritonObserver, log_to_triton
from patentstream_models.serving.backend.settings import BackendSettings
from patentstream_models.serving.backend.tensors import arrays_of, response_of
from patentstream_models.serving.backend.wanted import WantedVersions
from patentstream_models.serving.enrich_tensors import (
    merge_events,
    sizes_fit_events,
    split_enriched,
)
from patentstream_models.serving.failures import OutageError
from patentstream_models.serving.process import ModelProcess


class TritonPythonModel:
    def initialize(self, arguments: dict[str, str]) -> None:
        log_to_triton()
        self._settings = settings = BackendSettings.read(arguments)
        self._elsewhere = settings.separate_networks
        # Networks inside `enrich` always run on the CPU. The device picks the default classifier.
        on_gpu = CLASSIFIER in self._elsewhere and settings.uses_gpu
        selection = settings.selection.model_copy(update={"device": "cuda" if on_gpu else CPU})
        self._observer = TritonObserver()
        self._is_initialized = False
        wanted = WantedVersions(selection, settings.candidates, MODELS)
        self._models = LiveModels(wanted, self._load, self._observer)
        self._is_initialized = True
        threading.Thread(target=self._models.follow, daemon=True).start()
        settle_for_serving()

    def execute(self, requests: list[Any]) -> list[Any]:
        asked = [arrays_of(each.inputs()) for each in requests]
        valid = {at: each for at, each in enumerate(asked) if sizes_fit_events(each)}
        replies = dict(zip(valid, answer_each(list(valid.values()), self._enrich), strict=True))
        malformed = OutageError("a request must hold events with their sizes")
        return [response_of(replies.get(at, malformed)) for at in range(len(asked))]

    def finalize(self) -> None:
        self._models.close()
        self._observer.close()

    def _load(self, selection: Selection) -> ModelProcess:
        job = self._settings.job(ENRICH, selection)._replace(elsewhere=self._elsewhere)
        if self._is_initialized or not self._elsewhere:
            return ModelProcess(job, call_network)
        # Triton allows no call to another model until `initialize` returns, so the canaries cannot
        # run here. Each network runs them itself, and falls back from a version that fails. To fall
        # back from the same versions, `enrich` tries the user's with temporary local networks.
        process = ModelProcess(job._replace(runs_canaries=False), call_network)
        if selection.models_dir and selection.pinned_versions != {}:
            local = process.loaded.selection.model_copy(update={"device": CPU})
            try:
                ModelProcess(job._replace(selection=local, elsewhere=())).close()
            except ModelFilesError:
                process.close()
                raise
        return process

    def _enrich(self, requests: Sequence[Tensors]) -> Iterator[Tensors]:
        merged = self._models.enrich(merge_events(requests))
        return split_enriched(merged, requests)

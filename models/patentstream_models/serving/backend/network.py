"""A network as a Triton model of its own, and the call by which `enrich` reaches it."""

import time
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import triton_python_backend_utils as backend

from patentstream_models.errors import PatentstreamError
from patentstream_models.networks import Tensors
from patentstream_models.repository.live_versions import model_of_folder
from patentstream_models.repository.selection import Selection
from patentstream_models.serving.backend.dynamic_batching import (
    Reply,
    answer_each,
    copied,
    merge_rows,
    split_rows,
)
from patentstream_models.serving.backend.network_versions import NetworkVersions
from patentstream_models.serving.backend.reporting import log_to_triton
from patentstream_models.serving.backend.settings import BackendSettings
from patentstream_models.serving.backend.tensors import arrays_of, response_of, tensors_of
from patentstream_models.serving.backend.wanted import WantedVersions
from patentstream_models.serving.failures import OutageError, StillLoadingError, from_message
from patentstream_models.serving.process import LOAD_SECONDS, ModelProcess, NetworkCall

WEIGHTS = "weights"
"""The input that names the version: its folder, such as `classifier-accurate`, and its number."""

_ASK_AGAIN_SECONDS = 0.2


class TritonPythonModel:
    def initialize(self, arguments: dict[str, str]) -> None:
        log_to_triton()
        name, settings = arguments["model_name"], BackendSettings.read(arguments)

        def load(selection: Selection) -> ModelProcess:
            return ModelProcess(settings.job(name, selection))

        device = settings.device_of_network(arguments)
        selection = settings.selection.model_copy(update={"device": device})
        # Loading the live version now makes an unusable GPU fail the start.
        first = WantedVersions(selection, settings.candidates, [name]).start(load).process
        self._signature = first.loaded.signatures[name]
        self._versions = NetworkVersions(name, first, load)

    def execute(self, requests: list[Any]) -> list[Any]:
        asked = [arrays_of(each.inputs()) for each in requests]
        groups: dict[tuple[NetworkCall, frozenset[object]], list[int]] = {}
        for at, inputs in enumerate(asked):
            call = NetworkCall(*(each.decode(errors="replace") for each in inputs.pop(WEIGHTS)))
            row_shapes = frozenset((name, each.shape[1:]) for name, each in inputs.items())
            groups.setdefault((call, row_shapes), []).append(at)
        replies: dict[int, Reply] = {}
        for (call, _), places in groups.items():
            answered = answer_each([asked[at] for at in places], partial(self._answer, call))
            kept = map(copied, answered) if len(groups) > 1 else answered
            replies.update(zip(places, kept, strict=True))
        return [response_of(replies[at]) for at in range(len(asked))]

    def finalize(self) -> None:
        self._versions.close()

    def _answer(self, call: NetworkCall, requests: Sequence[Tensors]) -> Iterator[Tensors]:
        merged = self._versions.answer(call, merge_rows(requests))
        return split_rows(merged, requests, self._signature)


def call_network(call: NetworkCall, inputs: Tensors) -> Tensors:
    """Waits while the network loads the version. Raises ModelFailureError or OutageError."""
    deadline = time.monotonic() + LOAD_SECONDS
    while isinstance(reply := _ask(call, inputs), PatentstreamError):
        if not isinstance(reply, StillLoadingError) or time.monotonic() > deadline:
            raise reply
        time.sleep(_ASK_AGAIN_SECONDS)
    return reply


def _ask(call: NetworkCall, inputs: Tensors) -> Reply:
    tensors = tensors_of(inputs | {WEIGHTS: np.array(call, object)})
    request = backend.InferenceRequest(
        model_name=model_of_folder(call.folder),
        inputs=tensors,
        requested_output_names=[],
        preferred_memory=backend.PreferredMemory(backend.TRITONSERVER_MEMORY_CPU),
    )
    try:
        response = request.exec()
    except backend.TritonModelException as error:
        return OutageError(str(error))
    if response.has_error():
        return from_message(response.error().message())
    return arrays_of(response.output_tensors())

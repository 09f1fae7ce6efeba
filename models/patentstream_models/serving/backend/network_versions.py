"""The versions of one network that are loaded, each in a process of its own.

A request names its version, so features and weights cannot mismatch during a rollout.
"""

import time
from concurrent.futures import Future
from threading import Thread

from patentstream_models.errors import ModelFilesError
from patentstream_models.networks import Tensors
from patentstream_models.repository import live_versions
from patentstream_models.repository.selection import Selection
from patentstream_models.serving.backend.wanted import Load
from patentstream_models.serving.failures import OutageError, StillLoadingError
from patentstream_models.serving.process import ModelProcess, NetworkCall

MAX_VERSIONS = 3
IDLE_SECONDS = 60.0  # after which a version that a rollout has replaced gives its memory back


class NetworkVersions:
    def __init__(self, name: str, first: ModelProcess, load: Load) -> None:
        self._selection = first.loaded.selection
        self._load = load
        [call] = (
            NetworkCall(folder, version)
            for folder, version in (self._selection.pinned_versions or {}).items()
            if live_versions.model_of_folder(folder) == name
        )
        self._processes: dict[NetworkCall, Future[ModelProcess]] = {call: Future()}
        self._processes[call].set_result(first)
        self._asked_at = {call: time.monotonic()}
        """The least recently used comes first."""

    def answer(self, call: NetworkCall, inputs: Tensors) -> Tensors:
        """Raises StillLoadingError during a load, since waiting would hold up other versions."""
        self._asked_at.pop(call, None)
        self._asked_at[call] = time.monotonic()
        if call not in self._processes:
            self._processes[call] = self._start_loading(call)
        if len(self._processes) > 1:
            self._forget_unused()
        if (loading := self._processes[call]).done():
            if error := loading.exception():
                self._forget(call)  # the next request tries again
                raise OutageError(f"the network of {call.folder} does not load: {error}")
            if loading.result().is_running:
                return loading.result().answer(inputs)
            self._forget(call)
        raise StillLoadingError(f"the network of {call.folder} is loading {call.version}")

    def close(self) -> None:
        for call in list(self._processes):
            self._forget(call)

    def _start_loading(self, call: NetworkCall) -> Future[ModelProcess]:
        loading: Future[ModelProcess] = Future()

        def load(selection: Selection) -> None:
            try:
                loading.set_result(self._load(selection))
            except (ModelFilesError, OSError) as error:
                loading.set_exception(error)

        kind = live_versions.KIND_IN_FOLDER.get(call.folder)
        chosen = {"classifier": kind, "pinned_versions": {call.folder: call.version}}
        Thread(target=load, args=[self._selection.model_copy(update=chosen)], daemon=True).start()
        return loading

    def _forget_unused(self) -> None:
        for call, asked_at in list(self._asked_at.items()):
            if len(self._asked_at) > MAX_VERSIONS or time.monotonic() - asked_at > IDLE_SECONDS:
                self._forget(call)

    def _forget(self, call: NetworkCall) -> None:
        del self._asked_at[call]
        self._processes.pop(call).add_done_callback(_close)


def _close(loading: Future[ModelProcess]) -> None:
    if not loading.exception():
        loading.result().close()

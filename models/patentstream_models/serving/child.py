"""The main loop of the child process that runs the Enricher or one network. See `process.py`."""

import faulthandler
import logging
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import batched

from patentstream_models.enrich.enricher import Enricher
from patentstream_models.errors import ModelFailureError, PatentstreamError, without_message
from patentstream_models.networks import Network, Tensors
from patentstream_models.networks.devices import is_gpu_fault
from patentstream_models.process_tuning import settle_for_serving
from patentstream_models.serving import ENRICH, packing
from patentstream_models.serving.drift_references import ReferenceCache
from patentstream_models.serving.enrich_tensors import OutgoingTensors
from patentstream_models.serving.failures import GpuFaultError
from patentstream_models.serving.process import Job, Loaded, LogWarning, NetworkCall
from patentstream_models.serving.shared_memory import SharedMemoryChannel
from patentstream_models.serving.warm_up import warm_enricher, warm_network


def serve(parent: SharedMemoryChannel) -> None:
    """Loads what the first message asks for, then answers requests. Any reply can be an error."""
    job: Job = parent.receive()[0]
    logging.getLogger("patentstream_models").addHandler(_ToParent(parent))
    try:
        answer, loaded = _load(job, parent)
    except PatentstreamError as error:
        parent.send(error)
        return
    settle_for_serving()
    parent.send(loaded)
    # The watchdog: SIGALRM prints the stack and ends the process, even if a hang holds the GIL.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])
    faulthandler.register(signal.SIGALRM, chain=True)
    while True:
        _, inputs = parent.receive()
        _set_alarm(job.timeout_seconds)
        failure, outputs = None, None
        try:
            outputs = answer(inputs)
        except Exception as error:
            failure = _failure(job.name, error)
        _set_alarm(0)
        parent.send(failure, outputs)


def _load(
    job: Job, parent: SharedMemoryChannel
) -> tuple[Callable[[Tensors], OutgoingTensors], Loaded]:
    if job.name != ENRICH:
        return warm_network(job.name, job.selection)

    def connect(folder: str, version: str) -> Network:
        return partial(_call_network, parent, NetworkCall(folder, version))

    elsewhere = dict.fromkeys(job.elsewhere, connect)
    enricher, loaded = warm_enricher(job.selection, elsewhere, job.runs_canaries)
    references = ReferenceCache(enricher.versions, job.selection.models_dir)
    return partial(_enrich, enricher, references, job.timeout_seconds), loaded


def _enrich(
    enricher: Enricher, references: ReferenceCache, timeout_seconds: float, inputs: Tensors
) -> OutgoingTensors:
    parts = []
    for events in batched(packing.unpack_events(inputs), enricher.rows_per_call):
        _set_alarm(timeout_seconds)  # so that a slow model with a full batch is not taken for hung
        parts.append(enricher.enrich_raw(events))
    return packing.pack_enriched(packing.join_enriched(parts), references.shares())


def _call_network(parent: SharedMemoryChannel, call: NetworkCall, inputs: Tensors) -> Tensors:
    """Pauses the watchdog: the wait may be an outage, and the network has a watchdog of its own."""
    seconds_left = _set_alarm(0)
    parent.send(call, inputs)
    error, outputs = parent.receive()
    _set_alarm(seconds_left)
    if error:
        raise error
    return {name: each.copy() for name, each in outputs.items()}


def _set_alarm(seconds: float) -> float:
    """Zero switches the alarm off. Returns the seconds that were left on it."""
    return signal.setitimer(signal.ITIMER_REAL, seconds)[0]


def _failure(name: str, error: Exception) -> ModelFailureError:
    is_described = isinstance(error, ModelFailureError)
    what = str(error) if is_described else f"{name} raised {without_message(error)}"
    cause = error.__cause__ if is_described else error
    if isinstance(cause, Exception) and is_gpu_fault(cause):
        return GpuFaultError(f"{what} on the GPU")
    return ModelFailureError(what)


class _ToParent(logging.Handler):
    """Sends log records to the parent, whose log is the one that a user sees."""

    def __init__(self, parent: SharedMemoryChannel) -> None:
        super().__init__()
        self._parent = parent

    def emit(self, record: logging.LogRecord) -> None:
        self._parent.send(LogWarning(record.getMessage()))


if __name__ == "__main__":
    # After a signal the parent may still finish a batch. This process ends when the channel closes.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    faulthandler.enable()
    _name_for_process_lists, *descriptors = sys.argv[1:]
    with suppress(ConnectionError):
        serve(SharedMemoryChannel(*map(int, descriptors)))

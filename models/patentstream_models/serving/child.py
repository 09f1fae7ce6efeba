"""The process that runs the Enricher or one network. `ModelProcess` starts it."""

import faulthandler
import logging
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from patentstream_models.columns.batching import in_batches
from patentstream_models.enrich.enricher import Enricher
from patentstream_models.enrich.parsing import parse_filing
from patentstream_models.errors import ModelFailureError, PatentstreamError, without_message
from patentstream_models.networks import Network, Tensors
from patentstream_models.networks.devices import is_gpu_fault
from patentstream_models.process_tuning import settle_for_serving
from patentstream_models.serving import ENRICH
from patentstream_models.serving.channel import Channel
from patentstream_models.serving.failures import GpuFaultError
from patentstream_models.serving.packing import (
    Outgoing,
    join_enriched,
    pack_enriched,
    unpack_events,
)
from patentstream_models.serving.process import Job, Loaded, NetworkCall
from patentstream_models.serving.warm_up import warm_enricher, warm_network


def serve(parent: Channel) -> None:
    """Answers the job with what was loaded, and then each request. Any reply can be an error."""
    job: Job = parent.receive()[0]
    logging.getLogger("patentstream_models").addHandler(_ToParent(parent))
    try:
        answer, loaded = _load(job, parent)
    except PatentstreamError as error:
        parent.send(error)
        return
    settle_for_serving()
    parent.send(loaded)
    # The alarm prints the stack and ends the process, even in a hang that holds the GIL.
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


def _load(job: Job, parent: Channel) -> tuple[Callable[[Tensors], Outgoing], Loaded]:
    if job.name != ENRICH:
        return warm_network(job.name, job.selection)

    def connect(folder: str, version: str) -> Network:
        return partial(_call_network, parent, NetworkCall(folder, version))

    elsewhere = dict.fromkeys(job.elsewhere, connect)
    enricher, loaded = warm_enricher(job.selection, elsewhere, job.runs_canaries)
    return partial(_enrich, enricher, job.timeout_seconds), loaded


def _enrich(enricher: Enricher, timeout_seconds: float, inputs: Tensors) -> Outgoing:
    parts = []
    for events in in_batches(unpack_events(inputs), enricher.rows_per_call):
        _set_alarm(timeout_seconds)  # so that a slow model with a full batch is not taken for hung
        parts.append(enricher.enrich(list(map(parse_filing, events))))
    return pack_enriched(join_enriched(parts))


def _call_network(parent: Channel, call: NetworkCall, inputs: Tensors) -> Tensors:
    """The wait does not count as a hang: it may be an outage, and the network has its own alarm."""
    seconds_left = _set_alarm(0)
    parent.send(call, inputs)
    error, outputs = parent.receive()
    _set_alarm(seconds_left)
    if error:
        raise error
    return {name: each.copy() for name, each in outputs.items()}


def _set_alarm(seconds: float) -> float:
    """Zero switches it off. Returns the time that was left."""
    return signal.setitimer(signal.ITIMER_REAL, seconds)[0]


def _failure(name: str, error: Exception) -> ModelFailureError:
    is_described = isinstance(error, ModelFailureError)
    what = str(error) if is_described else f"{name} raised {without_message(error)}"
    cause = error.__cause__ if is_described else error
    if isinstance(cause, Exception) and is_gpu_fault(cause):
        return GpuFaultError(f"{what} on the GPU")
    return ModelFailureError(what)


class _ToParent(logging.Handler):
    """The parent knows where a user will see a warning."""

    def __init__(self, parent: Channel) -> None:
        super().__init__()
        self._parent = parent

    def emit(self, record: logging.LogRecord) -> None:
        self._parent.send(record.getMessage())


if __name__ == "__main__":
    # It ends when its parent does, which may first want to finish a batch.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    faulthandler.enable()
    _name_for_process_lists, *descriptors = sys.argv[1:]
    with suppress(ConnectionError):
        serve(Channel(*map(int, descriptors)))

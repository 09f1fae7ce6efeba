"""Runs the Enricher, or one network, in a child process.

Numba kernels do not check array bounds, and a CUDA error spoils all later calls in its process.
Triton neither restarts a Python backend that has crashed nor interrupts one that hangs, so without
a child process one bad filing would take the models away from every worker.
"""

import logging
import os
import subprocess
import sys
import time
from collections.abc import Callable
from math import ceil
from typing import Any, NamedTuple

from patentstream_models.errors import ModelFailureError, ModelFilesError, PatentstreamError
from patentstream_models.networks import Signature, Tensors
from patentstream_models.process_tuning import ONE_BLAS_THREAD
from patentstream_models.repository.selection import Selection
from patentstream_models.serving import ENRICH
from patentstream_models.serving.enrich_tensors import EVENT_SIZES, OutgoingTensors
from patentstream_models.serving.failures import GpuFaultError, OutageError
from patentstream_models.serving.shared_memory import SharedMemoryChannel

log = logging.getLogger(__name__)

LOAD_SECONDS = 300.0


class Job(NamedTuple):
    """What a child is to load."""

    selection: Selection
    timeout_seconds: float
    name: str = ENRICH
    """ENRICH for the Enricher, or the name of a model for its network alone."""
    elsewhere: tuple[str, ...] = ()
    """The models whose networks run in other processes. The child calls them through its parent."""
    runs_canaries: bool = True
    takes_all_cores: bool = False
    """Whether torch may use every core. On Triton, instances and replicas share the cores."""
    python: str = sys.executable


class Loaded(NamedTuple):
    """The child's reply to its job."""

    versions: dict[str, str]
    selection: Selection
    """Loads these versions again, whatever the repository has live by then."""
    rows_per_call: int
    signatures: dict[str, Signature]
    """The networks' signatures, which the parent cannot import without loading the models' code."""


class NetworkCall(NamedTuple):
    """The child's request to run a network that is in another process."""

    folder: str
    version: str


class LogWarning(NamedTuple):
    message: str


CallNetwork = Callable[[NetworkCall, Tensors], Tensors]


def _no_network(call: NetworkCall, inputs: Tensors) -> Tensors:
    raise OutageError(f"there is no way to reach the network of {call.folder}")


class ModelProcess:
    """Raises ModelFilesError unless the job loads and passes the canaries. One call at a time."""

    def __init__(self, job: Job, call_network: CallNetwork = _no_network) -> None:
        self._job = job
        self._call_network = call_network
        self._start()

    @property
    def is_running(self) -> bool:
        return self._child.poll() is None

    def enrich(self, events: OutgoingTensors) -> Tensors:
        """Like `answer`, for packed events. A child that has ended is first started again."""
        if not self.is_running:
            self._restart()
        filings = len(events[EVENT_SIZES])
        try:
            return self.answer(events, calls=ceil(filings / self.loaded.rows_per_call))
        except GpuFaultError as fault:
            if filings == 1:  # no smaller batch is left to try, and the filing is not to blame
                raise OutageError(str(fault)) from None
            raise

    def answer(self, inputs: OutgoingTensors, calls: int = 1) -> Tensors:
        """The outputs are valid until the next call. Raises ModelFailureError or OutageError."""
        timeout, began = self._job.timeout_seconds, time.monotonic()
        try:
            # The extra second lets the child's watchdog end a hang first, and print the stack.
            return self._exchange(None, inputs, calls * timeout + 1)[1]
        except OSError:
            self.close()
            hung = time.monotonic() - began >= timeout
            what = f"ran past {timeout:g} s" if hung else "crashed"
            raise ModelFailureError(f"{self._job.name} {what}") from None

    def close(self) -> None:
        self._channel.close()
        self._child.kill()
        self._child.wait()

    def _start(self) -> None:
        self._channel, theirs = SharedMemoryChannel.pair()
        command = [
            self._job.python,
            "-P",
            "-m",
            "patentstream_models.serving.child",
            self._job.name,
        ]
        threads = {} if self._job.takes_all_cores else {"OMP_NUM_THREADS": "1"}
        try:
            self._child = subprocess.Popen(
                [*command, *map(str, theirs)],
                stdin=subprocess.DEVNULL,
                pass_fds=theirs,
                env=ONE_BLAS_THREAD | threads | dict(os.environ),
            )
        finally:
            for descriptor in theirs:
                os.close(descriptor)
        try:
            self.loaded: Loaded = self._exchange(self._job, {}, LOAD_SECONDS)[0]
        except OSError:
            self.close()
            raise ModelFilesError(f"{self._job.name} crashed or hung while loading") from None
        except ModelFilesError:
            self.close()
            raise
        except PatentstreamError as error:
            self.close()
            raise ModelFilesError(str(error)) from None

    def _restart(self) -> None:
        self.close()
        self._job = self._job._replace(selection=self.loaded.selection, runs_canaries=True)
        try:
            self._start()
        except ModelFilesError as error:
            raise ModelFailureError(f"{self._job.name} cannot restart: {error}") from None

    def _exchange(
        self, header: object, tensors: OutgoingTensors, seconds: float
    ) -> tuple[Any, Tensors]:
        """Sends a message, and does what the child asks until it replies or reports an error."""
        self._channel.send(header, tensors)
        network_error: PatentstreamError | None = None
        while True:
            reply, received = self._channel.receive(seconds)
            if isinstance(reply, NetworkCall):
                network_error = self._pass_on(reply, received)
            elif isinstance(reply, LogWarning):
                log.warning("%s", reply.message)
            elif isinstance(reply, PatentstreamError):
                if isinstance(reply, GpuFaultError):  # later calls would fail on it too
                    self.close()
                raise network_error or reply  # the child knows only that the network failed
            else:
                return reply, received

    def _pass_on(self, call: NetworkCall, inputs: Tensors) -> PatentstreamError | None:
        try:
            outputs = self._call_network(call, inputs)
        except PatentstreamError as error:
            self._channel.send(error)
            return error
        self._channel.send(None, outputs)
        return None

"""Runs a model in a process of its own.

Triton does not restart a Python backend that has crashed, nor interrupt one that hangs. One bad
filing would take the model away from every worker.
"""

import subprocess
import sys
import time
from contextlib import suppress
from multiprocessing import Pipe

from patentstream_models.errors import ModelFailureError, ModelFilesError

_LOAD_SECONDS = 300.0


class ModelProcess:
    def __init__(self, name: str, root: str, timeout_seconds: float) -> None:
        self._name = name
        self._root = root
        self._timeout_seconds = timeout_seconds
        self._start()

    def answer(self, columns: list[list[bytes]]) -> list[bytes]:
        """Raises ModelFailureError only for what happened while the model had these very inputs."""
        if self._child.poll() is not None:
            self.close()
            self._start()
        began = time.monotonic()
        reply = self._exchange(columns, self._timeout_seconds + 1)
        if reply is None:
            hung = time.monotonic() - began >= self._timeout_seconds
            reply = f"{self._name} " + (
                f"ran past {self._timeout_seconds:g} s" if hung else "crashed"
            )
        if isinstance(reply, str):
            raise ModelFailureError(reply)
        return reply

    def close(self) -> None:
        self._connection.close()
        self._child.kill()
        self._child.wait()

    def _start(self) -> None:
        self._connection, theirs = Pipe()
        with theirs:
            arguments = [str(theirs.fileno()), self._name, self._root, str(self._timeout_seconds)]
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-m", "patentstream_models.serving.child", *arguments],
                pass_fds=[theirs.fileno()],
            )
        reply = self._exchange(None, _LOAD_SECONDS)
        if reply != []:
            self.close()
            raise ModelFilesError(reply or f"{self._name} ended while loading")

    def _exchange(
        self, request: list[list[bytes]] | None, seconds: float
    ) -> list[bytes] | str | None:
        """The child's reply. Where none comes, the child is gone afterwards."""
        with suppress(EOFError, ConnectionError):
            if request is not None:
                self._connection.send(request)
            if self._connection.poll(seconds):
                reply: list[bytes] | str = self._connection.recv()
                return reply
        self.close()
        return None

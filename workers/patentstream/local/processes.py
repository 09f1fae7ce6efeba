"""Child processes that never outlive the command that started them."""

import ctypes
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from patentstream.errors import SetupError
from patentstream.settings import LOOPBACK

_STOP_SECONDS = 20.0
_PR_SET_PDEATHSIG = 1
_LOG_LINES_SHOWN = 15


@dataclass
class Child:
    name: str
    process: subprocess.Popen[bytes]
    log: Path

    def require_running(self) -> None:
        if self.process.poll() is not None:
            raise self._failure(f"ended with status {self.process.returncode}")

    def wait_until(
        self,
        ready: Callable[[], bool],
        seconds: float = 360,
        meanwhile: Callable[[], None] = lambda: None,
    ) -> None:
        deadline = time.monotonic() + seconds
        while True:
            is_ready = ready()
            meanwhile()
            if is_ready:
                return
            self.require_running()
            if time.monotonic() > deadline:
                raise self._failure(f"was not ready after {seconds:.0f} s")
            time.sleep(0.1)

    def _failure(self, what: str) -> SetupError:
        tail = self.log.read_text(errors="replace").splitlines()[-_LOG_LINES_SHOWN:]
        return SetupError("\n".join([f"{self.name} {what}. The end of its log:", *tail]))


@contextmanager
def running(
    name: str, command: Sequence[str | Path], log: Path, env: Mapping[str, str] | None = None
) -> Iterator[Child]:
    """Call it from the main thread: on Linux the child ends with the thread that started it."""
    with log.open("ab") as output:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=env,
            start_new_session=True,  # Ctrl-C reaches only us, and we stop the children in order
            preexec_fn=_ending_with_parent(),
        )
    try:
        yield Child(name, process, log)
    finally:
        try:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(_STOP_SECONDS)
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)  # with whatever it started in turn
            process.wait()


def _ending_with_parent() -> Callable[[], object] | None:
    """Has the kernel kill the child when this process dies, even by SIGKILL."""
    if sys.platform != "linux":
        return None
    prctl = ctypes.CDLL(None).prctl
    return lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def free_port() -> int:
    """It is left in TIME_WAIT: a server can bind it, but for a minute no other call gets it."""
    with socket.create_server((LOOPBACK, 0)) as probe:
        with socket.create_connection(probe.getsockname()):
            probe.accept()[0].close()
        return int(probe.getsockname()[1])


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        probe.settimeout(1)
        return probe.connect_ex((LOOPBACK, port)) == 0


def require_free(port: int, flag: str = "--port") -> None:
    if is_listening(port):
        raise SetupError(f"Port {port} is in use. Choose another with {flag}.")

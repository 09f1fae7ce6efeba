"""The real tritonserver from NVIDIA's nvidia-pytriton wheel, on loopback."""

import os
import re
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import psutil

from patentstream.errors import SetupError
from patentstream.local.log_relay import TRITON_WARNINGS, LogRelay, Say
from patentstream.local.processes import Child, require_free, running
from patentstream.local.triton_install import TritonInstall, installed_triton
from patentstream.settings import LOOPBACK, Settings
from patentstream_models.process_tuning import KEEP_FREED_MEMORY, ONE_BLAS_THREAD
from patentstream_models.serving.copy_triton_repo import write_repository
from patentstream_models.serving.process import LOAD_SECONDS

_REFUSAL = re.compile(r"UNAVAILABLE: Internal: ModelFilesError: (.+?) *\|$", re.MULTILINE)


@contextmanager
def triton_server(
    port: int,
    folder: Path,
    settings: Settings,
    arguments: Sequence[str] = (),
    metrics_port: int | None = None,
    say: Say | None = None,
) -> Iterator[Child]:
    """Serves triton_repo over gRPC. `arguments` go to tritonserver, after ours.

    `say` is told why a start takes long.
    """
    triton = installed_triton(say)
    require_free(port)
    if metrics_port:
        require_free(metrics_port, "--metrics-port")
    write_repository(repository := folder / "repository", settings.triton_configuration)
    log = folder / "triton.log"
    end_of_earlier_runs = log.stat().st_size if log.exists() else 0
    warnings = LogRelay(log, TRITON_WARNINGS, say, start=end_of_earlier_runs)
    shared_memory = f"patentstream_{uuid.uuid4().hex[:8]}_"
    command = [
        str(triton.server),
        f"--model-repository={repository}",
        f"--backend-directory={triton.backends}",
        f"--backend-config=python,shm-region-prefix-name={shared_memory}",
        f"--grpc-address={LOOPBACK}",
        f"--grpc-port={port}",
        f"--http-address={LOOPBACK}",
        f"--metrics-address={LOOPBACK}",
        "--allow-http=false",
        f"--metrics-port={metrics_port}" if metrics_port else "--allow-metrics=false",
        "--allow-gpu-metrics=false",
        "--exit-timeout-secs=5",
        *arguments,
    ]
    try:
        with running("Triton", command, log, _environment(triton)) as server:
            _wait_for_models(server, port, warnings)
            if metrics_port:
                server.wait_until(lambda: _listens_on(server, metrics_port))
            yield server
    finally:
        for region in Path("/dev/shm").glob(shared_memory + "*"):  # a killed backend leaves its own
            region.unlink(missing_ok=True)


def _wait_for_models(server: Child, port: int, warnings: LogRelay) -> None:
    """Triton listens only once every model has loaded, and exits if one fails to."""
    try:
        server.wait_until(lambda: _listens_on(server, port), 2 * LOAD_SECONDS, warnings.pass_on)
    except SetupError:
        # The reason stands far above the end of the log.
        if reasons := _REFUSAL.findall(server.log.read_text(errors="replace")):
            raise SetupError(f"Triton refuses a model: {reasons[-1]}") from None
        raise


def _listens_on(server: Child, port: int) -> bool:
    """Checks the process's sockets, because the user's arguments may name another address."""
    try:
        sockets = psutil.Process(server.process.pid).net_connections("tcp")
    except psutil.Error:
        return False
    return any(s.status == psutil.CONN_LISTEN and s.laddr and s.laddr.port == port for s in sockets)


def _environment(triton: TritonInstall) -> dict[str, str]:
    def in_front(variable: str, folder: Path) -> dict[str, str]:
        return {variable: os.pathsep.join(filter(None, [str(folder), os.environ.get(variable)]))}

    paths = in_front("PATH", triton.programs) | in_front("LD_LIBRARY_PATH", triton.libraries)
    return KEEP_FREED_MEMORY | ONE_BLAS_THREAD | dict(os.environ) | paths

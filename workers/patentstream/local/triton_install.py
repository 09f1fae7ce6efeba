"""Has uv fetch a real tritonserver once, with the older Python that its backend needs."""

import logging
import platform
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_cache_path

from patentstream.errors import SetupError
from patentstream.local.log_relay import Say

log = logging.getLogger(__name__)

BACKEND_REQUIREMENTS = ["numpy<2", "pydantic>=2.14,<3"]
"""With numpy 2, the backend reports ready and returns empty tensors."""

_WHEEL, _WHEEL_VERSION = "nvidia-pytriton", "0.7.0"
_MIN_GLIBC = (2, 35)
_PYTHONS = "cpython>=3.11,<3.13"  # numpy 1 has no build for a newer one
_PRINT_LIBPYTHON = (
    "import sysconfig as s; print(*s.get_config_vars('LIBDIR', 'INSTSONAME'), sep='/')"
)


class TritonInstall(NamedTuple):
    """A virtual environment that holds NVIDIA's wheel."""

    root: Path

    @property
    def server(self) -> Path:
        return _wheel_in(self.root) / "bin" / "tritonserver"

    @property
    def backends(self) -> Path:
        return _wheel_in(self.root) / "backends"

    @property
    def programs(self) -> Path:
        """The backend takes the first python3 on PATH, so this folder must come first."""
        return self.root / "bin"

    @property
    def libraries(self) -> Path:
        return _wheel_in(self.root).parents[1] / "nvidia_pytriton.libs"


def why_no_triton() -> str | None:
    library, version = platform.libc_ver()
    is_supported = (sys.platform, platform.machine(), library) == ("linux", "x86_64", "glibc")
    if is_supported and tuple(map(int, version.split("."))) >= _MIN_GLIBC:
        return None
    return "Triton needs Linux on x86-64 with glibc {}.{} or newer.".format(*_MIN_GLIBC)


def installed_triton(say: Say | None = None) -> TritonInstall:
    """Raises SetupError, with the reason, where Triton cannot run or be fetched."""
    if reason := why_no_triton():
        raise SetupError(reason)
    root = user_cache_path("patentstream", ensure_exists=True) / f"triton-{_WHEEL_VERSION}"
    # This link breaks if its Python is uninstalled, and Triton is then fetched again.
    if (root / "bin" / "python").exists():
        return TritonInstall(root)
    (say or log.info)(f"Fetching Triton, once, into {root}")
    with tempfile.TemporaryDirectory(dir=root.parent) as scratch:
        _install(new := Path(scratch, "new"))
        # The folder appears whole or not at all. Another command may just have made it.
        if not (root / "bin" / "python").exists():
            with suppress(OSError):
                root.rename(Path(scratch, "old"))
            with suppress(OSError):
                new.rename(root)
    return TritonInstall(root)


def _install(root: Path) -> None:
    python = root / "bin" / "python"
    # Where this machine's Python has no shared library, uv downloads one that has.
    for preference in "system", "only-managed":
        _uv("venv", "--clear", f"--python={_PYTHONS}", f"--python-preference={preference}", root)
        found = subprocess.check_output([python, "-I", "-c", _PRINT_LIBPYTHON], text=True)
        if ".so" in (libpython := Path(found.strip())).suffixes and libpython.exists():
            break
    install = "pip", "install", f"--python={python}", "--only-binary=:all:", "--compile-bytecode"
    _uv(*install, *BACKEND_REQUIREMENTS)
    _uv(*install, "--no-deps", f"{_WHEEL}=={_WHEEL_VERSION}")  # its own Python code is not used

    triton = TritonInstall(root)
    (triton.libraries / libpython.name).symlink_to(libpython)
    version = triton.libraries.parents[1].name.removeprefix("python")
    stub = _wheel_in(root) / "python_backend_stubs" / version / "triton_python_backend_stub"
    stub.move_into(triton.backends / "python")


def _wheel_in(root: Path) -> Path:
    return next(root.glob("lib/python*/site-packages/pytriton/tritonserver"))


def _uv(*arguments: str | Path) -> None:
    # The root folder has no project, whose settings and .python-version uv would follow.
    command = [sys.executable, "-m", "uv", "--directory=/", "--system-certs", "--no-cache"]
    result = subprocess.run([*command, "-q", *arguments], capture_output=True, text=True)
    if result.returncode:
        raise SetupError(
            "uv could not fetch Triton, which needs PyPI, and Python 3.11 or 3.12 with its shared "
            f"library. uv downloads such a Python if none is on PATH. It said:\n{result.stderr}"
        )

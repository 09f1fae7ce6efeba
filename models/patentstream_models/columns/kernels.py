"""Compiles with Numba the few loops that array operations cannot express.

A kernel is a pure function: its arrays are read-only and contiguous, and have the types of its
annotations. It is compiled for those types alone, so no filing can cause a compilation. Kernels do
not check their bounds, except under NUMBA_BOUNDSCHECK=1, which the tests set.

Numba is imported on the first call, so a process that runs no model never pays for it.
"""

import atexit
import hashlib
import inspect
import logging
import os
import shutil
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial, wraps
from pathlib import Path
from pickle import UnpicklingError
from typing import Annotated, Any, cast, get_args, get_origin

import numpy as np
from platformdirs import user_cache_path

log = logging.getLogger(__name__)


_KERNELS: list[Callable[[], object]] = []
_HELPERS: list[Callable[..., Any]] = []
_COMPILING = threading.Lock()


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Its constants must come from its own file or a helper's: the cache watches no other."""
    return cast(Function, _compiled_on_first_call(function, fastmath=False))


def summing_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel whose sums may be reordered, which lets the compiler use vector instructions."""
    return cast(Function, _compiled_on_first_call(function, fastmath={"reassoc", "contract"}))


def kernel_helper[Function: Callable[..., Any]](function: Function) -> Function:
    """Lets kernels call this function. It remains an ordinary function for everyone else."""
    _HELPERS.append(function)
    return function


def compile_kernels() -> None:
    """Loads from the cache, or else compiles, every kernel of the modules imported so far."""
    for each in _KERNELS:
        each()


def _compiled_on_first_call(function: Callable[..., Any], fastmath: bool | set[str]) -> object:
    @cache
    def compiled() -> Callable[..., Any]:
        with _COMPILING:
            return _compile(function, fastmath)

    _KERNELS.append(compiled)
    return wraps(function)(lambda *arguments: compiled()(*arguments))


def _compile(function: Callable[..., Any], fastmath: bool | set[str]) -> Callable[..., Any]:
    folder = _cache_folder() / _fingerprint(function)
    try:
        return _compile_with_cache(function, fastmath, folder)
    except EOFError, OSError, UnpicklingError:  # a power cut can leave a cached file cut short
        for file in folder.rglob(f"*.{function.__name__}-*.nb[ic]"):
            file.unlink(missing_ok=True)
        return _compile_with_cache(function, fastmath, folder)


def _compile_with_cache(
    function: Callable[..., Any], fastmath: bool | set[str], folder: Path
) -> Callable[..., Any]:
    import numba
    from numba.core import event

    for helper in _HELPERS:
        _register(helper)
    parameters = inspect.signature(function).parameters.values()
    signature = tuple(_numba_type(each.annotation) for each in parameters)
    # The setting is read when a function is decorated. Other users of Numba get theirs back.
    config: Any = numba.config
    theirs = config.CACHE_DIR
    config.CACHE_DIR = str(folder)
    try:
        compiled = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=fastmath)(
            function
        )
    finally:
        config.CACHE_DIR = theirs
    with event.install_listener("numba:compile", _announcer()):
        compiled.compile(signature)
    compiled.disable_compile()
    return cast(Callable[..., Any], compiled)


@cache
def _register(helper: Callable[..., Any]) -> None:
    from numba.extending import register_jitable

    register_jitable(error_model="numpy", forceinline=True)(helper)


def _numba_type(annotation: Any) -> Any:
    import numba

    if annotation in (int, float, bool):
        return numba.from_dtype(np.dtype(annotation))
    array, dimensions = (
        get_args(annotation) if get_origin(annotation) is Annotated else (annotation, 1)
    )
    element = get_args(array)[-1]
    element = numba.from_dtype(np.dtype((get_args(element) or [element])[0]))
    return numba.types.Array(element, dimensions, "C", readonly=True)


def _fingerprint(function: Callable[..., Any]) -> str:
    """Covers what Numba's cache does not notice: the helpers' files, and bounds checks."""
    visible = function.__globals__
    files = {inspect.getfile(each) for each in _HELPERS if visible.get(each.__name__) is each}
    digest = hashlib.sha256(os.environ.get("NUMBA_BOUNDSCHECK", "").encode())
    for file in sorted(files - {inspect.getfile(function)}):
        digest.update(Path(file).read_bytes())
    return digest.hexdigest()[:8]


@cache
def _cache_folder() -> Path:
    """Numba reads no cache that it cannot write to, so a read-only one is copied."""
    folder = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("patentstream") / "kernels")
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        for each, _, _ in os.walk(folder):
            tempfile.TemporaryFile(dir=each).close()
        return folder
    copy = Path(tempfile.mkdtemp(prefix="patentstream-kernels-"))
    atexit.register(partial(shutil.rmtree, copy, ignore_errors=True))
    for part in folder.glob("*"):
        with suppress(OSError):  # kernels whose files cannot be read are compiled again
            part.copy_into(copy)
    return copy


@cache
def _announcer() -> Any:
    """A listener that explains the wait when the first kernel turns out not to be in the cache."""
    from numba.core.event import Listener

    class Announcer(Listener):
        has_spoken = False

        def on_start(self, event: object) -> None:
            if not self.has_spoken:
                self.has_spoken = True
                log.warning("Compiling for this processor. That takes under a minute, once.")

        def on_end(self, event: object) -> None:
            """There is nothing to add."""

    return Announcer()

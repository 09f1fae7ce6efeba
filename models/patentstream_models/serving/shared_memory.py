"""Messages between a process and its child: a header on a socket, tensors in shared memory."""

import ctypes
import mmap
import os
import pickle
import socket
import sys
import tempfile
from typing import Any, Self

import numpy as np

from patentstream_models.networks import Tensors
from patentstream_models.serving.enrich_tensors import OutgoingTensors, size_in_bytes

_ALIGNMENT = 64
_CLOSE_ON_EXEC = 1  # MFD_CLOEXEC

Layout = list[tuple[str, str, tuple[int, ...], int]]
"""Each tensor's name, type, shape and offset."""


class SharedMemoryChannel:
    """The two ends take turns. Received tensors are views, valid until this end sends again."""

    def __init__(self, link: int, outbox: int, inbox: int) -> None:
        """Takes over these file descriptors."""
        self._link = socket.socket(fileno=link)
        self._headers = self._link.makefile("rb")
        self._outbox, self._inbox = _Region(outbox), _Region(inbox)

    @classmethod
    def pair(cls) -> tuple[Self, list[int]]:
        """Returns one end, and the file descriptors from which the child makes the other."""
        ours, theirs = (each.detach() for each in socket.socketpair())
        there, back = _nameless_file(), _nameless_file()
        return cls(ours, there, back), [theirs, os.dup(back), os.dup(there)]

    def send(self, header: object, tensors: OutgoingTensors | None = None) -> None:
        self._link.sendall(pickle.dumps((header, self._outbox.write(tensors) if tensors else [])))

    def receive(self, seconds: float | None = None) -> tuple[Any, Tensors]:
        """Raises OSError if the other end is gone, or says nothing in time."""
        self._link.settimeout(seconds)
        try:
            header, layout = pickle.load(self._headers)
        except (EOFError, pickle.UnpicklingError):
            raise ConnectionResetError from None
        return header, self._inbox.read(layout) if layout else {}

    def close(self) -> None:
        for each in self._headers, self._link, self._outbox.file, self._inbox.file:
            each.close()


class _Region:
    """Shared memory that grows. An outgrown mapping stays open for as long as arrays view it."""

    def __init__(self, descriptor: int) -> None:
        self.file = os.fdopen(descriptor, "r+b", buffering=0)
        self._memory = mmap.mmap(descriptor, 0)

    def write(self, tensors: OutgoingTensors) -> Layout:
        sizes = list(map(size_in_bytes, tensors.values()))
        if (needed := sum(sizes) + _ALIGNMENT * len(sizes)) > len(self._memory):
            self.file.truncate(2 * needed)  # pages that are never written take no memory
            self._memory = mmap.mmap(self.file.fileno(), 0)
        layout: Layout = []
        memory, offset = self._memory, 0
        for (name, tensor), size in zip(tensors.items(), sizes, strict=True):
            if isinstance(tensor, list):
                layout.append((name, "u1", (size,), offset))
                memory.seek(offset)
                for chunk in tensor:
                    memory.write(chunk)
            else:
                layout.append((name, tensor.dtype.str, tensor.shape, offset))
                np.ndarray(tensor.shape, tensor.dtype, memory, offset)[...] = tensor
            offset += size + -size % _ALIGNMENT
        return layout

    def read(self, layout: Layout) -> Tensors:
        if self._memory.size() > len(self._memory):
            self._memory = mmap.mmap(self.file.fileno(), 0)
        return {
            name: np.ndarray(shape, dtype, self._memory, offset)
            for name, dtype, shape, offset in layout
        }


def _nameless_file() -> int:
    """No other process can open it, and nothing is left behind after a crash."""
    if sys.platform == "linux":
        # Some builds of Python, such as conda-forge's, lack `os.memfd_create`.
        descriptor: int = ctypes.CDLL(None).memfd_create(b"patentstream", _CLOSE_ON_EXEC)
    else:
        with tempfile.TemporaryFile() as file:
            descriptor = os.dup(file.fileno())
    os.ftruncate(descriptor, mmap.PAGESIZE)
    return descriptor

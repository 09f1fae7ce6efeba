"""Converts Triton's tensors to NumPy arrays, and back.

Each tensor has a leading batch axis of size one. Triton thus counts and merges whole requests,
whose other axes may differ.
"""

from typing import Any

import triton_python_backend_utils as backend

from patentstream_models.errors import PatentstreamError
from patentstream_models.networks import Tensors
from patentstream_models.serving.backend.dynamic_batching import Reply
from patentstream_models.serving.failures import as_message


def arrays_of(tensors: list[Any]) -> Tensors:
    return {each.name(): each.as_numpy()[0] for each in tensors}


def tensors_of(arrays: Tensors) -> list[Any]:
    return [backend.Tensor(name, each[None]) for name, each in arrays.items()]


def response_of(reply: Reply) -> Any:
    if isinstance(reply, PatentstreamError):
        return backend.InferenceResponse(error=backend.TritonError(as_message(reply)))
    return backend.InferenceResponse(tensors_of(reply))

"""The tensors of a call to `enrich`, and how those of several calls are merged and split.

Events lie end to end in one buffer, beside their sizes. Triton's string tensors would cost several
more copies, and a Python object for each event in the backend.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from patentstream_models.networks import Tensors

ByteChunks = list[Any]
"""Buffers that together form one UINT8 tensor. Joining them only as they are sent saves a copy."""
OutgoingTensors = Mapping[str, NDArray[Any] | ByteChunks]

EVENTS, EVENT_SIZES = "events", "event_sizes"
RESULTS, RESULT_SIZES, READINGS, VERSIONS = "results", "result_sizes", "readings", "versions"
REFERENCE_SHARES = "reference_shares"
IGNORED_FIELDS, IGNORED_SIZES = "ignored_fields", "ignored_sizes"

INPUTS = {EVENTS, EVENT_SIZES}
OUTPUTS = {
    RESULTS,
    RESULT_SIZES,
    READINGS,
    VERSIONS,
    REFERENCE_SHARES,
    IGNORED_FIELDS,
    IGNORED_SIZES,
}


def sizes_fit_events(tensors: Tensors) -> bool:
    """Wrong sizes would shift the events of every request that is merged behind this one."""
    sizes = tensors[EVENT_SIZES].tolist()
    return bool(sizes) and min(sizes) >= 0 and sum(sizes) == len(tensors[EVENTS])


def merge_events(requests: Sequence[Tensors]) -> OutgoingTensors:
    return {
        EVENTS: [each[EVENTS] for each in requests],
        EVENT_SIZES: np.concatenate([each[EVENT_SIZES] for each in requests]),
    }


def split_enriched(merged: Tensors, requests: Sequence[Tensors]) -> Iterator[Tensors]:
    """Each request's share of the reply to `merge_events(requests)`."""
    row = byte = char = 0
    for request in requests:
        rows = slice(row, row := row + len(request[EVENT_SIZES]))
        sizes, ignored_sizes = merged[RESULT_SIZES][rows], merged[IGNORED_SIZES][rows]
        yield merged | {
            RESULTS: merged[RESULTS][byte : (byte := byte + int(sizes.sum()))],
            RESULT_SIZES: sizes,
            READINGS: merged[READINGS][rows],
            IGNORED_FIELDS: merged[IGNORED_FIELDS][
                char : (char := char + int(ignored_sizes.sum()))
            ],
            IGNORED_SIZES: ignored_sizes,
        }


def size_in_bytes(tensor: NDArray[Any] | ByteChunks) -> int:
    return sum(map(len, tensor)) if isinstance(tensor, list) else tensor.nbytes

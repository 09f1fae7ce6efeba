"""The tensors of a call to `enrich`. The worker and the server both pack and unpack them here.

Events lie end to end in one buffer, beside their sizes. Triton's string tensors would cost several
more copies, and a Python object for each event in the backend.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from patentstream_models.events.results import Enriched, Event, Rejection
from patentstream_models.networks import Tensors

Pieces = list[Any]
"""Buffers of bytes that form one UINT8 tensor. They are joined only as they are sent."""
Outgoing = Mapping[str, NDArray[Any] | Pieces]

EVENTS, EVENT_SIZES = "events", "event_sizes"
RESULTS, RESULT_SIZES, READINGS, VERSIONS = "results", "result_sizes", "readings", "versions"
REFERENCES_OF, REFERENCES = "references_of", "references"

INPUTS = {EVENTS, EVENT_SIZES, REFERENCES_OF}
OUTPUTS = {RESULTS, RESULT_SIZES, READINGS, VERSIONS, REFERENCES}

# A result has the three pieces of an Event. A rejection has only the last, which is its reason.
_PIECES = len(Event._fields)


def pack_events(events: Sequence[bytes]) -> Outgoing:
    return {EVENTS: list(events), EVENT_SIZES: _sizes(events)}


def unpack_events(tensors: Tensors) -> list[bytes]:
    return _cut(tensors[EVENTS], tensors[EVENT_SIZES])


def holds_events(tensors: Tensors) -> bool:
    """Wrong sizes would shift the events of every request that is merged behind this one."""
    if tensors.keys() != {EVENTS, EVENT_SIZES}:
        return False
    sizes = tensors[EVENT_SIZES].tolist()
    return bool(sizes) and min(sizes) >= 0 and sum(sizes) == len(tensors[EVENTS])


def merge_events(requests: Sequence[Tensors]) -> Outgoing:
    return {
        EVENTS: [each[EVENTS] for each in requests],
        EVENT_SIZES: np.concatenate([each[EVENT_SIZES] for each in requests]),
    }


def pack_enriched(enriched: Enriched) -> Outgoing:
    rows = (
        (b"", b"", each.reason.encode()) if isinstance(each, Rejection) else each
        for each in enriched.results
    )
    pieces = list(chain.from_iterable(rows))
    return {
        RESULTS: pieces,
        RESULT_SIZES: _sizes(pieces).reshape(-1, _PIECES),
        READINGS: enriched.readings,
        VERSIONS: pack_json(enriched.versions),
    }


def unpack_enriched(tensors: Tensors) -> Enriched:
    """Keeps no view of the tensors, whose memory may be used again."""
    pieces = iter(_cut(tensors[RESULTS], tensors[RESULT_SIZES]))
    results = [
        Event(key, event_id, text) if event_id else Rejection(text.decode())
        for key, event_id, text in zip(*[pieces] * _PIECES, strict=True)
    ]
    return Enriched(results, tensors[READINGS].copy(), unpack_json(tensors[VERSIONS]))


def join_enriched(parts: Sequence[Enriched]) -> Enriched:
    """If a rollout came between the parts, their readings count towards the later versions."""
    if len(parts) == 1:
        return parts[0]
    results = [result for part in parts for result in part.results]
    return Enriched(results, np.concatenate([part.readings for part in parts]), parts[-1].versions)


def split_enriched(merged: Tensors, requests: Sequence[Tensors]) -> Iterator[Tensors]:
    """Each request's share of the reply to `merge_events(requests)`."""
    row = byte = 0
    for request in requests:
        rows = slice(row, row := row + len(request[EVENT_SIZES]))
        sizes = merged[RESULT_SIZES][rows]
        yield {
            RESULTS: merged[RESULTS][byte : (byte := byte + int(sizes.sum()))],
            RESULT_SIZES: sizes,
            READINGS: merged[READINGS][rows],
            VERSIONS: merged[VERSIONS],
        }


def pack_json(value: object) -> NDArray[np.uint8]:
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def unpack_json(tensor: NDArray[np.uint8]) -> Any:
    return json.loads(tensor.tobytes())


def size_in_bytes(tensor: NDArray[Any] | Pieces) -> int:
    return sum(map(len, tensor)) if isinstance(tensor, list) else tensor.nbytes


def _sizes(pieces: Sequence[bytes]) -> NDArray[np.int64]:
    return np.fromiter(map(len, pieces), np.int64, len(pieces))


def _cut(buffer: NDArray[np.uint8], sizes: NDArray[np.int64]) -> list[bytes]:
    view, edges = buffer.data, accumulate(sizes.ravel().tolist(), initial=0)
    return [view[start:end].tobytes() for start, end in pairwise(edges)]

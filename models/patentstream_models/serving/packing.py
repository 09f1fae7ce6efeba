"""Packs events and their results into the tensors of a call to `enrich`, and unpacks them."""

import json
from collections.abc import Sequence
from itertools import accumulate, chain, pairwise

import numpy as np
from numpy.typing import NDArray

from patentstream_models.columns.types import Doubles
from patentstream_models.events.results import Enriched, Event, Rejection
from patentstream_models.networks import Tensors
from patentstream_models.serving.enrich_tensors import (
    EVENT_SIZES,
    EVENTS,
    IGNORED_FIELDS,
    IGNORED_SIZES,
    READINGS,
    REFERENCE_SHARES,
    RESULT_SIZES,
    RESULTS,
    VERSIONS,
    OutgoingTensors,
)

# Each result is packed as the fields of an Event. A rejection fills only the last, with its reason.
_CHUNKS_PER_RESULT = len(Event._fields)


def pack_events(events: Sequence[bytes]) -> OutgoingTensors:
    return {EVENTS: list(events), EVENT_SIZES: _sizes(events)}


def unpack_events(tensors: Tensors) -> list[bytes]:
    return _cut(tensors[EVENTS], tensors[EVENT_SIZES])


def pack_enriched(enriched: Enriched, reference_shares: Doubles) -> OutgoingTensors:
    rows = (
        (b"", b"", each.reason.encode()) if isinstance(each, Rejection) else each
        for each in enriched.results
    )
    chunks = list(chain.from_iterable(rows))
    return {
        RESULTS: chunks,
        RESULT_SIZES: _sizes(chunks).reshape(-1, _CHUNKS_PER_RESULT),
        READINGS: enriched.readings,
        VERSIONS: [json.dumps(enriched.versions).encode()],
        REFERENCE_SHARES: reference_shares,
        IGNORED_FIELDS: list(filter(None, enriched.ignored_fields)),
        IGNORED_SIZES: _sizes(enriched.ignored_fields),
    }


def unpack_enriched(tensors: Tensors) -> Enriched:
    """Copies all that it returns, because the tensors' memory may be reused."""
    chunks = iter(_cut(tensors[RESULTS], tensors[RESULT_SIZES]))
    results = [
        Event(key, event_id, text) if event_id else Rejection(text.decode())
        for key, event_id, text in zip(*[chunks] * _CHUNKS_PER_RESULT, strict=True)
    ]
    versions = json.loads(tensors[VERSIONS].tobytes())
    readings, shares = tensors[READINGS].copy(), tensors[REFERENCE_SHARES].copy()
    ignored = [b""] * len(results)
    if len(tensors[IGNORED_FIELDS]):
        ignored = _cut(tensors[IGNORED_FIELDS], tensors[IGNORED_SIZES])
    return Enriched(results, readings, versions, shares, ignored)


def join_enriched(parts: Sequence[Enriched]) -> Enriched:
    """If a rollout came between the parts, their readings count towards the later versions."""
    if len(parts) == 1:
        return parts[0]
    results = [result for part in parts for result in part.results]
    readings = np.concatenate([part.readings for part in parts])
    ignored = [report for part in parts for report in part.ignored_fields]
    return parts[-1]._replace(results=results, readings=readings, ignored_fields=ignored)


def _sizes(chunks: Sequence[bytes]) -> NDArray[np.int64]:
    return np.fromiter(map(len, chunks), np.int64, len(chunks))


def _cut(buffer: NDArray[np.uint8], sizes: NDArray[np.int64]) -> list[bytes]:
    view, edges = buffer.data, accumulate(sizes.ravel().tolist(), initial=0)
    return [view[start:end].tobytes() for start, end in pairwise(edges)]

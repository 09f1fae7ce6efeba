"""Remembers the newest source of each filing, so that a stale event can be told after a restart.

Every event appends an entry to a ring of segments in the state topic, so a batch rewrites only the
few segments at its end. An index in memory finds a filing's newest entry. Both are packed bytes: a
dictionary of Python objects would be several times as large.
"""

import hashlib
import struct
import zlib
from collections import defaultdict
from typing import NamedTuple

from patentstream.alerts.state import StateTable
from patentstream_models.events.source import AnySource, is_stale

SEGMENTS = 2**13
ENTRIES_PER_SEGMENT = 2**7
_HASH_BYTES = 8
_NUMBER_BYTES = 8
_ENTRY = struct.Struct(f">{_HASH_BYTES}sIqq")
"""The id's hash, the checksum of topic and partition, the offset and the timestamp."""


class _Place(NamedTuple):
    """A source with its topic and partition as one number, which only needs to be compared."""

    partition: int
    offset: int
    timestamp_ms: int
    topic: str = ""

    @classmethod
    def of(cls, source: AnySource) -> _Place:
        checksum = zlib.crc32(f"{source.topic}/{source.partition}".encode())
        return cls(checksum, source.offset, source.timestamp_ms)


class LatestSources:
    """Entries are numbered as they come. A segment starts with the number of its first."""

    def __init__(self, table: StateTable) -> None:
        self._table = table
        self._index: dict[int, bytearray] = defaultdict(bytearray)
        """For the first bits of a hash: each such hash, followed by its newest entry's number."""
        self._next = 0
        for segment in sorted(filter(None, table.values.values())):
            self._next = int.from_bytes(segment[:_NUMBER_BYTES])
            for id_hash in _hashes_in(segment):
                self._index_next(id_hash)

    def admit(self, filing_id: bytes, source: AnySource | None) -> bool:
        """Notes an event or a tombstone, and returns False if it is stale."""
        if source is None:
            return True
        id_hash = hashlib.blake2b(filing_id, digest_size=_HASH_BYTES).digest()
        arriving, held = _Place.of(source), self._held(id_hash)
        if held and is_stale(arriving, held):
            self._append(id_hash, held)  # a filing that still gets stale events is kept longer
            return False
        self._append(id_hash, arriving)
        return True

    def _held(self, id_hash: bytes) -> _Place | None:
        bucket, at = self._find(id_hash)
        if at < 0:
            return None
        number = int.from_bytes(bucket[at + _HASH_BYTES : at + _HASH_BYTES + _NUMBER_BYTES])
        start = _NUMBER_BYTES + number % ENTRIES_PER_SEGMENT * _ENTRY.size
        return _Place(*_ENTRY.unpack_from(self._table.get(_segment_key(number)), start)[1:])

    def _append(self, id_hash: bytes, place: _Place) -> None:
        key = _segment_key(self._next)
        segment = self._table.get(key)
        if self._next % ENTRIES_PER_SEGMENT == 0:
            self._forget(segment)
            segment = self._next.to_bytes(_NUMBER_BYTES)
        entry = _ENTRY.pack(id_hash, place.partition, place.offset, place.timestamp_ms)
        self._table.put(key, segment + entry)
        self._index_next(id_hash)

    def _index_next(self, id_hash: bytes) -> None:
        bucket, at = self._find(id_hash)
        at = len(bucket) if at < 0 else at
        bucket[at : at + _HASH_BYTES + _NUMBER_BYTES] = id_hash + self._next.to_bytes(_NUMBER_BYTES)
        self._next += 1

    def _forget(self, segment: bytes) -> None:
        """Drops the filings whose newest entry is in the segment."""
        first = int.from_bytes(segment[:_NUMBER_BYTES])
        for number, id_hash in enumerate(_hashes_in(segment), first):
            bucket, at = self._find(id_hash + number.to_bytes(_NUMBER_BYTES))
            if at >= 0:
                del bucket[at : at + _HASH_BYTES + _NUMBER_BYTES]

    def _find(self, item: bytes) -> tuple[bytearray, int]:
        bucket = self._index[int.from_bytes(item[:2]) % SEGMENTS]
        return bucket, bucket.find(item)


def _segment_key(number: int) -> str:
    return str(number // ENTRIES_PER_SEGMENT % SEGMENTS)


def _hashes_in(segment: bytes) -> list[bytes]:
    return [entry[0] for entry in _ENTRY.iter_unpack(segment[_NUMBER_BYTES:])]

"""Writes the history: the latest event of each of the latest filings, and the read positions."""

import sqlite3
import time
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from patentstream.dashboard.database import KEYS_PER_MS, RATE_SECONDS, TICK_SECONDS
from patentstream.dashboard.entries import Entry, entry_of, parse_event, searched_text
from patentstream.kafka.records import Record
from patentstream_models.events.structs import EVENT_DECODER, EventStruct

_COLUMNS = ("key", "lane", *Entry._fields)
_INSERT = f"INSERT INTO filings ({', '.join(_COLUMNS)}) VALUES ({', '.join('?' * len(_COLUMNS))})"


class _Version(NamedTuple):
    time_ms: int
    lane: str
    event_id: str

    def supersedes(self, other: _Version) -> bool:
        """Within a partition, Kafka's order decides. Across partitions, the timestamps do."""
        is_later = self.lane == other.lane or self.time_ms >= other.time_ms
        return is_later and self.event_id != other.event_id


class _Arrival(NamedTuple):
    version: _Version
    offset: int
    entry: Entry
    text: str
    packed: bytes


def _lane(instance: str, partition: int) -> str:
    """A lane is one partition of one `TopicFollower.instance`, so its offsets only ever grow."""
    return f"{instance}:{partition}"


def decompress_event(packed: bytes) -> EventStruct:
    return EVENT_DECODER.decode(zlib.decompress(packed))


class History:
    """Several dashboards may share a file: the first to reach a record is the one to store it."""

    def __init__(self, database: sqlite3.Connection, window: int) -> None:
        self._database = database
        self._window = window

    def position(self, instance: str, partition: int) -> int | None:
        return self._positions().get(_lane(instance, partition))

    def reset_position(self, instance: str, partition: int, old: int | None, new: int) -> None:
        """Leaves a position alone that another dashboard has moved in the meantime."""
        update = "UPDATE positions SET next_offset = ? WHERE lane = ? AND next_offset = ?"
        self._database.execute(update, [new, _lane(instance, partition), old])

    def add(self, instance: str, records: Sequence[Record]) -> list[Record]:
        """Stores events and positions in one transaction. Returns the unreadable records."""
        arrivals, foreign = [], []
        for record in records:
            if arrival := _arrival(instance, record):
                arrivals.append(arrival)
            else:
                foreign.append(record)
        with self._database as database:
            database.execute("BEGIN IMMEDIATE")
            positions = self._positions()
            self._store(a for a in arrivals if a.offset >= positions.get(a.version.lane, 0))
            self._trim()
            database.executemany(
                "INSERT INTO positions VALUES (?, ?) ON CONFLICT DO UPDATE "
                "SET next_offset = max(next_offset, excluded.next_offset)",
                {_lane(instance, each.partition): each.offset + 1 for each in records}.items(),
            )
        return foreign

    def _positions(self) -> dict[str, int]:
        return dict(self._database.execute("SELECT lane, next_offset FROM positions"))

    def _store(self, arrivals: Iterable[_Arrival]) -> None:
        latest: dict[str, _Arrival] = {}
        superseded = []
        for arrival in arrivals:
            name = arrival.entry.id
            if name in latest:
                if not arrival.version.supersedes(latest[name].version):
                    continue
            elif stored := self._database.execute(
                "SELECT key, lane, event_id FROM filings WHERE id = ?", [name]
            ).fetchone():
                key, lane, event_id = stored
                if not arrival.version.supersedes(_Version(key // KEYS_PER_MS, lane, event_id)):
                    continue
                superseded.append(key)
            latest[name] = arrival
        # FTS5 writes a new segment whenever a rowid is below the last, so both go in key order.
        self._remove(sorted(superseded))
        self._insert(sorted(latest.values(), key=lambda arrival: arrival.version.time_ms))

    def _insert(self, arrivals: list[_Arrival]) -> None:
        execute = self._database.execute
        for version, _, entry, text, packed in arrivals:
            key = self._free_key(version.time_ms)
            execute(_INSERT, [key, version.lane, *entry])
            execute("INSERT INTO events VALUES (?, ?)", [key, packed])
            execute("INSERT INTO words (rowid, text) VALUES (?, ?)", [key, text])
        self._database.executemany(
            "INSERT INTO arrivals VALUES (?, ?) "
            "ON CONFLICT DO UPDATE SET filings = filings + excluded.filings",
            Counter(each.version.time_ms // (1000 * TICK_SECONDS) for each in arrivals).items(),
        )

    def _free_key(self, time_ms: int) -> int:
        while True:
            first, last = time_ms * KEYS_PER_MS, (time_ms + 1) * KEYS_PER_MS - 1
            [taken] = self._database.execute(
                "SELECT max(key) FROM filings WHERE key BETWEEN ? AND ?", [first, last]
            ).fetchone()
            if taken != last:
                return first if taken is None else int(taken) + 1
            time_ms += 1

    def _trim(self) -> None:
        execute = self._database.execute
        [count] = execute("SELECT count(*) FROM filings").fetchone()
        oldest = execute(
            "SELECT key FROM filings ORDER BY key LIMIT max(0, ?)", [count - self._window]
        )
        self._remove([key for (key,) in oldest])
        execute(
            "DELETE FROM arrivals WHERE tick < ?", [(time.time() - RATE_SECONDS) // TICK_SECONDS]
        )

    def _remove(self, keys: list[int]) -> None:
        execute = self._database.execute
        for key in keys:
            [packed] = execute("SELECT packed FROM events WHERE key = ?", [key]).fetchone()
            text = searched_text(decompress_event(packed))
            execute("INSERT INTO words (words, rowid, text) VALUES ('delete', ?, ?)", [key, text])
            execute("DELETE FROM events WHERE key = ?", [key])
            execute("DELETE FROM filings WHERE key = ?", [key])


def _arrival(instance: str, record: Record) -> _Arrival | None:
    if not record.value or not (event := parse_event(record.value)):
        return None
    # A producer's wrong clock must not pin a filing to the top of the feed.
    now_ms = int(time.time() * 1000)
    time_ms = record.timestamp if 0 <= record.timestamp <= now_ms else now_ms
    version = _Version(time_ms, _lane(instance, record.partition), event.event_id)
    packed = zlib.compress(record.value, 1)
    return _Arrival(version, record.offset, entry_of(event), searched_text(event), packed)

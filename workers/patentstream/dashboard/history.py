"""Writes the history: the newest event of each of the latest filings, and the read positions."""

import sqlite3
import time
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from patentstream.dashboard.database import KEYS_PER_MS, RATE_SECONDS, TICK_SECONDS
from patentstream.dashboard.departures import Departures
from patentstream.dashboard.entries import Entry, entry_of, parse_event, searched_text
from patentstream.dashboard.versions import Version, input_of
from patentstream.kafka.gaps import Gap
from patentstream.kafka.records import Record
from patentstream.kafka.sources import source_in
from patentstream_models.events.structs import EVENT_DECODER, EventStruct

_COLUMNS = ("key", "lane", *Entry._fields)
_INSERT = f"INSERT INTO filings ({', '.join(_COLUMNS)}) VALUES ({', '.join('?' * len(_COLUMNS))})"


class _Content(NamedTuple):
    entry: Entry
    text: str
    packed: bytes


class _Arrival(NamedTuple):
    id: str
    version: Version
    offset: int
    content: _Content | None
    """None for a tombstone."""


class _Stored(NamedTuple):
    key: int
    lane: str
    event: EventStruct

    @property
    def version(self) -> Version:
        return Version(self.key // KEYS_PER_MS, self.lane, input_of(self.event.source))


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
        self._deleted = Departures(database, "deleted")
        self._aged_out = Departures(database, "aged_out")

    def position(self, instance: str, partition: int) -> int | None:
        return self._positions().get(_lane(instance, partition))

    def reset_position(self, instance: str, partition: int, old: int | None, new: int) -> None:
        """Leaves a position alone that another dashboard has moved in the meantime."""
        self._database.execute(
            "INSERT INTO positions VALUES (?, ?) ON CONFLICT DO UPDATE "
            "SET next_offset = excluded.next_offset WHERE next_offset = ?",
            [_lane(instance, partition), new, old],
        )

    def last_instance(self, topic: str) -> str:
        """Older releases did not record it, but the lane that they began last gives it away."""
        execute = self._database.execute
        recorded = execute("SELECT instance FROM instances WHERE topic = ?", [topic]).fetchone()
        lanes = execute("SELECT lane FROM positions ORDER BY rowid DESC").fetchall()
        begun = (lane.rpartition(":")[0] for (lane,) in lanes if lane.startswith(f"{topic}:"))
        return str(recorded[0] if recorded else next(begun, ""))

    def record_instance(self, topic: str, instance: str) -> None:
        self._database.execute("REPLACE INTO instances VALUES (?, ?)", [topic, instance])

    def record_gap(self, gap: Gap, offsets: int | None) -> None:
        row = [gap.name.lower(), time.time(), offsets]
        self._database.execute("REPLACE INTO gaps VALUES (?, ?, ?)", row)

    def add(self, instance: str, records: Sequence[Record]) -> list[Record]:
        """Applies records and positions in one transaction. Returns the unreadable records."""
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
        by_id: dict[str, list[_Arrival]] = {}
        for arrival in arrivals:
            by_id.setdefault(arrival.id, []).append(arrival)
        removed, inserted = [], []
        for name, candidates in by_id.items():
            stored = self._stored(name)
            held = stored.version if stored else self._departed(name)
            if not (newest := _newest(candidates, held)):
                continue
            if held and not stored:
                self._deleted.forget(name)
                self._aged_out.forget(name)
            if stored and newest.content and self._absorb(stored, newest.version, newest.content):
                continue
            if stored:
                removed.append(stored)
            if newest.content:
                inserted.append((newest.version, newest.content))
            else:
                self._note_deletion(name, newest.version, stored)
        # FTS5 writes a new segment whenever a rowid is below the last, so both go in key order.
        self._remove(sorted(removed, key=lambda stored: stored.key))
        self._insert(sorted(inserted, key=lambda pair: pair[0].time_ms))

    def _stored(self, filing_id: str) -> _Stored | None:
        select = "SELECT key, lane, packed FROM filings JOIN events USING (key) WHERE id = ?"
        found = self._database.execute(select, [filing_id]).fetchone()
        return _Stored(found[0], found[1], decompress_event(found[2])) if found else None

    def _departed(self, filing_id: str) -> Version | None:
        return self._deleted.version(filing_id) or self._aged_out.version(filing_id)

    def _absorb(self, stored: _Stored, version: Version, content: _Content) -> bool:
        """Returns whether the content repeats what is stored, which then keeps its place."""
        if content.entry.event_id != stored.event.event_id:
            return False
        if (version.lane, version.source) == (stored.lane, stored.version.source):
            return True
        if content.text != searched_text(stored.event):  # the index must agree with the event
            return False
        # After edits A, B, A, the first A must take the source of the last, or a late B would win.
        execute = self._database.execute
        execute("UPDATE events SET packed = ? WHERE key = ?", [content.packed, stored.key])
        execute("UPDATE filings SET lane = ? WHERE key = ?", [version.lane, stored.key])
        return True

    def _note_deletion(self, filing_id: str, version: Version, stored: _Stored | None) -> None:
        self._deleted.remember(filing_id, version)
        if stored:
            uncount = "UPDATE arrivals SET filings = max(0, filings - 1) WHERE tick = ?"
            self._database.execute(uncount, [_tick(stored.version)])

    def _insert(self, versions: list[tuple[Version, _Content]]) -> None:
        execute = self._database.execute
        for version, (entry, text, packed) in versions:
            key = self._free_key(version.time_ms)
            execute(_INSERT, [key, version.lane, *entry])
            execute("INSERT INTO events VALUES (?, ?)", [key, packed])
            execute("INSERT INTO words (rowid, text) VALUES (?, ?)", [key, text])
        self._database.executemany(
            "INSERT INTO arrivals VALUES (?, ?) "
            "ON CONFLICT DO UPDATE SET filings = filings + excluded.filings",
            Counter(_tick(version) for version, _ in versions).items(),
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
        select = "SELECT id FROM filings ORDER BY key LIMIT max(0, ?)"
        for (name,) in execute(select, [count - self._window]).fetchall():
            if stored := self._stored(name):
                self._aged_out.remember(name, stored.version)
                self._remove([stored])
        self._deleted.trim(self._window)
        self._aged_out.trim(self._window)
        execute(
            "DELETE FROM arrivals WHERE tick < ?", [(time.time() - RATE_SECONDS) // TICK_SECONDS]
        )

    def _remove(self, filings: list[_Stored]) -> None:
        execute = self._database.execute
        for key, _, event in filings:
            text = searched_text(event)
            execute("INSERT INTO words (words, rowid, text) VALUES ('delete', ?, ?)", [key, text])
            execute("DELETE FROM events WHERE key = ?", [key])
            execute("DELETE FROM filings WHERE key = ?", [key])


def _newest(arrivals: list[_Arrival], held: Version | None) -> _Arrival | None:
    """The arrival that ends up in place of `held`, if any."""
    newest = None
    for arrival in arrivals:
        if held is None or arrival.version.supersedes(held):
            newest, held = arrival, arrival.version
    return newest


def _tick(version: Version) -> int:
    return version.time_ms // (1000 * TICK_SECONDS)


def _arrival(instance: str, record: Record) -> _Arrival | None:
    # A producer's wrong clock must not pin a filing to the top of the feed.
    now_ms = int(time.time() * 1000)
    time_ms = record.timestamp if 0 <= record.timestamp <= now_ms else now_ms
    lane = _lane(instance, record.partition)
    if record.value is None and record.key:
        try:
            name = record.key.decode()
        except UnicodeDecodeError:
            return None
        version = Version(time_ms, lane, input_of(source_in(record.headers)))
        return _Arrival(name, version, record.offset, None)
    if not record.value or not (event := parse_event(record.value)):
        return None
    content = _Content(entry_of(event), searched_text(event), zlib.compress(record.value, 1))
    version = Version(time_ms, lane, input_of(event.source))
    return _Arrival(event.id, version, record.offset, content)

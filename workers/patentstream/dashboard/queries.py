"""Queries the history. Each transaction is short, so that none delays SQLite's WAL checkpoints."""

import sqlite3
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from patentstream.dashboard.database import KEYS_PER_MS, RATE_SECONDS, TICK_SECONDS, connected
from patentstream.dashboard.departures import Departures
from patentstream.dashboard.entries import Entry
from patentstream.dashboard.filters import Filter
from patentstream.dashboard.history import decompress_event
from patentstream_models.events.structs import EventStruct

PAGE_SIZE = 50
# Filings come weekly, so somebody who looks at each week's still sees the notice.
GAP_NOTICE_SECONDS = 8 * 24 * 3600
_ORDER = {"newest": "key DESC", "value": "coalesce(value, -1) DESC, key DESC"}


class ListedFiling(NamedTuple):
    key: int
    entry: Entry

    @property
    def arrived(self) -> datetime:
        return _time_of(self.key)


class Listing(NamedTuple):
    rows: list[ListedFiling]
    has_more: bool
    by_subclass: Counter[str | None]
    """Counts every filing that matches, not only those on this page."""


class NoticedGap(NamedTuple):
    cause: str
    noticed: datetime
    offsets: int | None


class Totals(NamedTuple):
    filings: int
    oldest: datetime | None
    newest: datetime | None
    per_minute: list[int]
    """The filings of each minute of the last hour. The last minute ends now."""


def listing(path: Path, chosen: Filter) -> Listing:
    """Cached until the history changes: pages poll every two seconds, but filings come weekly."""
    with connected(path) as database:
        read = database.execute("SELECT *, (SELECT max(key) FROM filings) FROM positions")
        revision = tuple(read)
    return _listing(path, chosen, revision)


@lru_cache(maxsize=64)
def _listing(path: Path, chosen: Filter, _revision: object) -> Listing:
    condition, values = chosen.condition()
    with connected(path) as database:
        database.execute("BEGIN")  # the counts and the rows come from one snapshot
        # The unary plus keeps SQLite from scanning an index that lacks the columns to be tested.
        grouping = "+subclass" if chosen.company or chosen.cpc else "subclass"
        count = f"SELECT subclass, count(*) FROM filings WHERE {condition} GROUP BY {grouping}"
        by_subclass = Counter(dict(database.execute(count, values)))
        keys = _keys(database, chosen, PAGE_SIZE + 1) if by_subclass else []
        select = f"SELECT {', '.join(Entry._fields)} FROM filings WHERE key = ?"
        rows = [
            ListedFiling(key, Entry(*database.execute(select, [key]).fetchone())) for key in keys
        ]
    return Listing(rows[:PAGE_SIZE], len(rows) > PAGE_SIZE, by_subclass)


def _keys(database: sqlite3.Connection, chosen: Filter, limit: int = -1) -> list[int]:
    condition, values = chosen.condition()
    if chosen.before is not None and chosen.order == "value":
        condition += " AND (coalesce(value, -1), key) < (?, ?)"
        values += [-1 if chosen.below is None else chosen.below, chosen.before]
    elif chosen.before is not None:
        condition += " AND key < ?"
        values += [chosen.before]
    select = f"SELECT key FROM filings WHERE {condition} ORDER BY {_ORDER[chosen.order]} LIMIT ?"
    return [key for (key,) in database.execute(select, [*values, limit])]


def matching_events(path: Path, chosen: Filter) -> Iterator[EventStruct]:
    """The filings that match now, each in its latest version. No yield holds a connection open."""
    with connected(path) as database:
        database.execute("BEGIN")
        select = "SELECT id FROM filings WHERE key = ?"
        ids = [database.execute(select, [key]).fetchone()[0] for key in _keys(database, chosen)]
    for start in range(0, len(ids), PAGE_SIZE):
        with connected(path) as database:
            found = [_packed(database, each) for each in ids[start : start + PAGE_SIZE]]
        yield from map(decompress_event, filter(None, found))


def find_event(path: Path, filing_id: str) -> EventStruct | None:
    with connected(path) as database:
        packed = _packed(database, filing_id)
    return decompress_event(packed) if packed else None


def _packed(database: sqlite3.Connection, filing_id: str) -> bytes | None:
    select = "SELECT packed FROM filings JOIN events USING (key) WHERE id = ?"
    found = database.execute(select, [filing_id]).fetchone()
    return found[0] if found else None


def deleted_among(path: Path, filing_ids: Iterable[str]) -> list[str]:
    with connected(path) as database:
        return list(filter(Departures(database, "deleted").version, filing_ids))


def deletions_so_far(path: Path) -> int:
    with connected(path) as database:
        return Departures(database, "deleted").total()


def recent_gaps(path: Path) -> list[NoticedGap]:
    """The latest gap of each cause."""
    select = "SELECT cause, noticed_at, offsets FROM gaps WHERE noticed_at > ? ORDER BY 2 DESC"
    with connected(path) as database:
        rows = database.execute(select, [time.time() - GAP_NOTICE_SECONDS]).fetchall()
    return [NoticedGap(cause, datetime.fromtimestamp(at, UTC), lost) for cause, at, lost in rows]


def totals(path: Path) -> Totals:
    now = int(time.time() // TICK_SECONDS)
    per_minute = [0] * (RATE_SECONDS // 60)
    with connected(path) as database:
        count, oldest, newest = database.execute(
            "SELECT (SELECT count(*) FROM filings), (SELECT min(key) FROM filings), "
            "(SELECT max(key) FROM filings)"
        ).fetchone()
        for minutes_ago, filings in database.execute(
            "SELECT max(0, ? - tick) / ?, sum(filings) FROM arrivals WHERE tick > ? GROUP BY 1",
            [now, 60 // TICK_SECONDS, now - RATE_SECONDS // TICK_SECONDS],
        ):
            per_minute[-1 - minutes_ago] = filings
    if not count:
        return Totals(0, None, None, per_minute)
    return Totals(count, _time_of(oldest), _time_of(newest), per_minute)


def _time_of(key: int) -> datetime:
    return datetime.fromtimestamp(key // KEYS_PER_MS / 1000, UTC)

"""Remembers the last version of filings that have left, so that a stale event cannot return."""

import hashlib
import json
import sqlite3
from typing import Literal

from patentstream.dashboard.versions import Input, Version

MIN_REMEMBERED = 100_000


class Departures:
    """Keeps a digest of each id, since nothing readable should stay of a deleted filing."""

    def __init__(self, database: sqlite3.Connection, table: Literal["deleted", "aged_out"]) -> None:
        self._execute, self._table = database.execute, table

    def version(self, filing_id: str) -> Version | None:
        select = f"SELECT time_ms, lane, source FROM {self._table} WHERE digest = ?"
        if not (found := self._execute(select, [_digest(filing_id)]).fetchone()):
            return None
        time_ms, lane, source = found
        return Version(time_ms, lane, source and Input(*json.loads(source)))

    def remember(self, filing_id: str, version: Version) -> None:
        self._execute(
            f"REPLACE INTO {self._table} (digest, time_ms, lane, source) VALUES (?, ?, ?, ?)",
            [_digest(filing_id), *version[:2], version.source and json.dumps(version.source)],
        )

    def forget(self, filing_id: str) -> None:
        self._execute(f"DELETE FROM {self._table} WHERE digest = ?", [_digest(filing_id)])

    def total(self) -> int:
        """Counts every departure so far, including the forgotten."""
        found = self._execute("SELECT seq FROM sqlite_sequence WHERE name = ?", [self._table])
        return sum(count for (count,) in found)

    def trim(self, window: int) -> None:
        oldest_kept = self.total() - max(window, MIN_REMEMBERED) + 1
        self._execute(f"DELETE FROM {self._table} WHERE number < ?", [oldest_kept])


def _digest(filing_id: str) -> bytes:
    return hashlib.blake2b(filing_id.encode(errors="surrogatepass"), digest_size=16).digest()

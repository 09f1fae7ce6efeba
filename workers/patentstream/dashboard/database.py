"""Creates and opens the SQLite file of the history, which is filled from the enriched topic."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from patentstream.errors import SetupError

FORMAT = 1
FILE_NAME = f"history-{FORMAT}.sqlite"
KEYS_PER_MS = 1_000
TICK_SECONDS = 5
RATE_SECONDS = 3_600

# A filing's `key` is the timestamp of its Kafka record, with room for ties. So the order of the
# feed page, and which filings are dropped as oldest, do not depend on the order of reading.
# Releases only add tables to a format, so running this also migrates an older file.
_SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS filings (
    key INTEGER PRIMARY KEY, lane TEXT NOT NULL, id TEXT NOT NULL UNIQUE, event_id TEXT NOT NULL,
    title TEXT, company TEXT, subclass TEXT, subclass_label TEXT, subclass_probability REAL,
    value REAL, value_low REAL, value_high REAL, grant_date TEXT,
    claim_types TEXT NOT NULL, companies TEXT NOT NULL, cpc TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS by_subclass ON filings (subclass, value, claim_types);
CREATE TABLE IF NOT EXISTS events (key INTEGER PRIMARY KEY, packed BLOB NOT NULL);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (
    text, content = '', columnsize = 0, tokenize = "ascii tokenchars '|'"
);
CREATE TABLE IF NOT EXISTS positions (lane TEXT PRIMARY KEY, next_offset INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS arrivals (tick INTEGER PRIMARY KEY, filings INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS deleted {departures};
CREATE TABLE IF NOT EXISTS aged_out {departures};
CREATE TABLE IF NOT EXISTS gaps (cause TEXT PRIMARY KEY, noticed_at REAL NOT NULL, offsets INTEGER);
CREATE TABLE IF NOT EXISTS instances (topic TEXT PRIMARY KEY, instance TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS owner (
    only_row INTEGER PRIMARY KEY, cluster TEXT NOT NULL, topic TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS addresses (address TEXT PRIMARY KEY, reached_at REAL NOT NULL);
""".format(
    departures="""(
    number INTEGER PRIMARY KEY AUTOINCREMENT, digest BLOB NOT NULL UNIQUE,
    time_ms INTEGER NOT NULL, lane TEXT NOT NULL, source TEXT
)"""
)


def prepare_history(path: Path) -> Path:
    """Makes the file, which only its owner may read: filings can be confidential."""
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)  # SQLite gives its side files the same mode
        with connected(path) as database:
            database.executescript(_SCHEMA)
    except OSError as error:
        raise SetupError(
            f"Cannot keep the history in {path.parent}: {error.strerror}. Set --dashboard-data-dir."
        ) from error
    except sqlite3.Error as error:
        raise SetupError(
            f"Cannot open {path}: {error}. If it is damaged, delete it: the dashboard then reads "
            "again what the topic still holds."
        ) from error
    return path


@contextmanager
def connected(path: Path) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(path, timeout=30, isolation_level=None)) as database:
        # A power cut may lose the last commits, but it loses filings and their positions together.
        database.execute("PRAGMA synchronous = NORMAL")
        database.execute(f"PRAGMA journal_size_limit = {2**26}")
        yield database

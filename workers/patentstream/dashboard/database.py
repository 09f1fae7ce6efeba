"""Creates and opens the SQLite file of the history, which is filled from the enriched topic."""

import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from platformdirs import user_data_path

from patentstream.errors import SetupError
from patentstream.settings import Settings

FORMAT = 1
KEYS_PER_MS = 1_000
TICK_SECONDS = 5
RATE_SECONDS = 3_600

# A filing's `key` is the timestamp of its Kafka record, with room for ties. So the order of the
# feed page, and which filings are dropped as oldest, do not depend on the order of reading.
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
"""


def prepare_history(settings: Settings) -> Path:
    """Makes the file, which only its owner may read: filings can be confidential."""
    source = f"{settings.kafka_bootstrap_servers}/{settings.enriched_topic}"
    name = f"dashboard-{hashlib.sha256(source.encode()).hexdigest()[:12]}"
    folder = settings.dashboard_data_dir or user_data_path("patentstream") / name
    path = folder.expanduser() / f"history-{FORMAT}.sqlite"
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)  # SQLite gives its side files the same mode
        with connected(path) as database:
            database.executescript(_SCHEMA)
    except OSError as error:
        raise SetupError(
            f"Cannot keep the history in {folder}: {error.strerror}. Set --dashboard-data-dir."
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

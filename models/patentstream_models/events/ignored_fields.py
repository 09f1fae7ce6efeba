"""The names of an input's ignored fields, as `enrich` reports them for the worker's metrics."""

import re
from collections.abc import Collection, Iterable
from itertools import islice

from patentstream_models.events.filing import TrainingRow

UNKNOWN, INVALID = "unknown", "invalid"
OTHER = "(other)"
"""Stands for the names that there is no room for, and for keys that do not look like a name."""
KNOWN_FIELDS = frozenset(TrainingRow.model_fields)

MAX_NAME_CHARS = 40
MAX_NAMES_PER_EVENT = 32
# A key can be data, such as a docket number, an address or a title, which no metric may show.
_FIELD_NAME = re.compile(r"[_@$]{0,2}[A-Za-z]++(?:[_. -][A-Za-z]++){0,5}_?\d{0,2}")
_FIELD_WORDS = {word for name in KNOWN_FIELDS for word in name.split("_")}


def report(unknown: Collection[str], invalid: Iterable[str]) -> bytes:
    """A line for each field, with the reason and the name. It is empty for a clean input."""
    names = {_as_label(name) for name in islice(unknown, MAX_NAMES_PER_EVENT)}
    if len(unknown) > MAX_NAMES_PER_EVENT:
        names.add(OTHER)
    lines = [f"{UNKNOWN} {name}" for name in sorted(names)]
    return "\n".join(lines + [f"{INVALID} {name}" for name in invalid]).encode()


def read_report(lines: bytes) -> list[tuple[str, str]]:
    """The name and the reason of each field."""
    parts = (line.partition(" ") for line in lines.decode().splitlines())
    return [(name, reason) for reason, _, name in parts]


def _as_label(key: str) -> str:
    if len(key) > MAX_NAME_CHARS or not _FIELD_NAME.fullmatch(key):
        return OTHER
    # "Filing Date" is a heading, but "Ann Smith" is not.
    is_prose = " " in key and _FIELD_WORDS.isdisjoint(key.lower().split())
    return OTHER if is_prose else key

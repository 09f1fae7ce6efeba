"""The real filings that the benchmarks send."""

import json
from itertools import cycle, islice

from tests.support import real_rows

_WARM_UP_FILINGS = 6_000


def held_out():
    """No contender's models have seen these, in training or in any choice."""
    return real_rows("applications-2023/test")


def applications():
    """A week's applications with all their claims. No two are the same."""
    return held_out() + real_rows("applications-2023/train")


def warm_up():
    """Other filings than those that are timed, with applications' ids, so that all models run.

    They go round until every contender has had several full batches, and its buffers have grown.
    """
    rows = islice(cycle(real_rows("grants-2007/train")), _WARM_UP_FILINGS)
    return [row | {"id": f"US2007{number:07}A1"} for number, row in enumerate(rows)]


def as_event(row):
    """Without `outcome`, which holds answers."""
    filing = {name: value for name, value in row.items() if name != "outcome"}
    return json.dumps(filing, ensure_ascii=False, separators=(",", ":")).encode()


def write_lines(path, rows):
    path.write_bytes(b"".join(as_event(row) + b"\n" for row in rows))
    return path

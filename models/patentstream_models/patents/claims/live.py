"""The live claims of a batch of filings, as columns: those that have text and are not cancelled."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, compress

import numpy as np

from patentstream_models.columns.nested import Choices, Labels
from patentstream_models.columns.ragged import places_within, rows_of, sizes_of
from patentstream_models.columns.spans import Spans
from patentstream_models.columns.types import Ints
from patentstream_models.patents.claims.numbering import (
    MAX_DIGITS,
    NOT_READ_STARTS,
    PLAIN_STARTS,
    as_read,
    read_start,
)

_PLAIN_STARTS = tuple(map(str.lower, PLAIN_STARTS))


@dataclass(frozen=True)
class LiveClaims:
    sizes: Ints
    """How many each filing has. All other columns have an entry for each claim."""
    filing: Ints
    index: Ints
    """The index in the filing's list of claims."""
    number: Ints
    status: Labels
    text: list[str]
    """As it was given."""
    body: Spans
    """The text without its number, its status marker and what an amendment deletes."""


def read_claims(filings: Sequence[Sequence[str] | None]) -> LiveClaims:
    lists = [claims or () for claims in filings]
    texts = list(chain.from_iterable(lists))
    given = sizes_of(lists)
    index = places_within(given)
    number, status, body = _read_starts(_as_read(texts), index)

    is_live = body.start < body.end
    filing = rows_of(given)[is_live]
    return LiveClaims(
        sizes=np.bincount(filing, minlength=len(lists)),
        filing=filing,
        index=index[is_live],
        number=number[is_live],
        status=status.choices[status.places[is_live]],
        text=list(compress(texts, is_live.tolist())),
        body=body.rows(is_live),
    )


def _as_read(texts: list[str]) -> Spans:
    spans = Spans.of(map(str.strip, texts))
    suspects = (spans.contains("[") | ~spans.is_ascii()).nonzero()[0]
    changed = suspects[spans.rows(suspects).contains(*NOT_READ_STARTS)]
    return spans.replaced(changed, [as_read(texts[row]) for row in changed.tolist()])


def _read_starts(texts: Spans, index: Ints) -> tuple[Ints, Labels, Spans]:
    """Each text's number, status and body. Patterns read only what does not start plainly."""
    number, after = texts.leading_number(MAX_DIGITS)
    statuses: dict[str, int] = {}
    status = np.full(len(index), -1)
    body_start = after.start + len(". ")
    others = ((number < 0) | ~after.starts_with(_PLAIN_STARTS)).nonzero()[0]
    for row, text in zip(others.tolist(), texts.rows(others).strings(), strict=True):
        start = read_start(text)
        if start.number is None:
            number[row] = (number[row - 1] if index[row] else 0) + start.takes_a_number
        else:
            number[row] = start.number
        if start.status:
            status[row] = statuses.setdefault(start.status, len(statuses))
        body_start[row] = texts.end[row] - len(start.body.encode())
    return number, Choices(list(statuses))[status], Spans(texts.data, body_start, texts.end)

"""Claim numbers and cancelled ranges. A claim's place in the list is not its number."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

# "1.", "1:", "(1)", "[Claim 1]", "1-18.", "1 .- 15 .", "1 A method"; not "1,3-diene" or "2.5".
LABEL = re.compile(
    r"""
    [(\[]?(?:claims?\s{1,3})?
    (?P<first>\d{1,5})
    (?:\s{0,3}\.?\s{0,3}(?:[-\u2013\u2014]|to)\s{0,3}(?P<last>\d{1,5}))?
    (?:\s{0,3}(?P<mark>[.:)\]]|-(?=\s))(?:-(?=\s))?(?![\d-]) | (?=\s{0,3}\(|\s{1,3}(?-i:[A-Z])) | $)
    """,
    re.IGNORECASE | re.VERBOSE,
)
_CANCELLED = re.compile(
    r"[(\[]{1,2}\s?(?:previously )?(?:cancell?ed|deleted)|(?:cancell?ed|deleted)?\W{0,9}$",
    re.IGNORECASE,
)
_STATUS = re.compile(
    r"[(\[](?:original|new|currently|previously|withdrawn|amended)[^()\[\]]{0,30}[)\]][\s.:]*",
    re.IGNORECASE,
)


class LiveClaim(NamedTuple):
    position: int
    number: int
    body: str
    """The text without its number and status marker."""


def last_number(label: re.Match[str]) -> int:
    return int(label["last"] or label["first"])


def live_claims(texts: Iterable[str]) -> Iterator[LiveClaim]:
    """The claims that are not cancelled. One without a number follows the one before it."""
    number = 0
    for position, text in enumerate(texts):
        body = text.strip()
        if label := LABEL.match(body):
            number, body = last_number(label), body[label.end() :].lstrip()
        elif body:
            number += 1
        if _CANCELLED.match(body):
            continue
        if status := _STATUS.match(body):
            body = body[status.end() :]
        yield LiveClaim(position, number, body)

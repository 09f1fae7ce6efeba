"""Splits a claim set that arrives as one text."""

import re
from itertools import pairwise

from patentstream_models.claims.numbering import LABEL, last_number
from patentstream_models.limits import MAX_CLAIMS

_CANDIDATE = re.compile(r"(?<!\S)(?=\d|claims? \d)", re.IGNORECASE)
_OPENING = re.compile(
    r"\s{0,9}(?:(?:An?|The|Use)\s|[(\[](?i:cancel|deleted|original|new|currently|previously|withdr))"
)
_HEADING = re.compile(r"\b(?:claims?|claimed(?: is)?)\W{0,9}$", re.IGNORECASE)
_CONTEXT_CHARS = 40


def split_claims(text: str) -> list[str]:
    """One text per claim, without a heading such as "What is claimed is:"."""
    starts: list[int] = []
    number = 0
    for candidate in _CANDIDATE.finditer(text):
        label = LABEL.match(text, candidate.start())
        if label and _starts_claim(text, label, previous=number if starts else None):
            starts.append(label.start())
            number = last_number(label)
            if len(starts) > MAX_CLAIMS:  # enough for the filing to be refused
                break
    if not starts:
        return [text.strip()]
    return [text[start:end].strip() for start, end in pairwise([*starts, len(text)])]


def _starts_claim(text: str, label: re.Match[str], previous: int | None) -> bool:
    """Tells a claim's number from a quantity, a reference or an item of a list inside a claim."""
    context = text[max(0, label.start() - _CONTEXT_CHARS) : label.start()]
    before = context.rstrip()
    starts_line = not before or "\n" in context[len(before) :]
    opens_like_claim = bool(_OPENING.match(text, label.end()))
    if previous is None:
        return not before or bool(_HEADING.search(before)) or (starts_line and opens_like_claim)
    number = int(label["first"])
    if number <= previous or before.endswith((":", ";", ",", " and", " or")):
        return False
    after_full_stop = before.endswith(".") or before.lower().endswith(("celed)", "celled)"))
    if opens_like_claim:
        return starts_line or after_full_stop
    return number == previous + 1 and after_full_stop and bool(label["mark"])

"""Splits a claim set that arrives as one text."""

import re
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from patentstream_models.claims.numbering import LABEL, last_number
from patentstream_models.limits import MAX_CLAIMS

_CANDIDATE = re.compile(r"(?<!\S)(?=[(\[]?(?:claims? )?\d)", re.IGNORECASE)
_OPENING = re.compile(
    r"\s{0,9}(?:(?:An?|AN|The|THE|Use)\s"
    r"|[(\[](?i:cancel|deleted|original|new|currently|previously|withdr))"
)
_SENTENCE_ENDS = (".", "celed)", "celled)")
_CONTEXT_CHARS = 40


class _Label(NamedTuple):
    start: int
    first: int
    last: int
    bracketed: bool
    marked: bool
    starts_line: bool
    before: str
    opens_like_claim: bool


def split_claims(text: str) -> list[str]:
    """One text per claim. Only a heading before claim 1, such as "We claim:", is left out."""
    # One more than the limit is enough for the filing to be refused.
    labels = list(islice(_claim_labels(text), MAX_CLAIMS + 1))
    starts = [label.start for label in labels]
    if not labels:
        return [text.strip()]
    lead = text[: starts[0]].strip()
    if lead and labels[0].first > 1 and not lead.endswith(":"):
        starts.insert(0, 0)
    return [text[start:end].strip() for start, end in pairwise([*starts, len(text)])]


def _claim_labels(text: str) -> Iterator[_Label]:
    """Tells a claim's number from a quantity, a reference or an item of a list inside a claim."""
    previous: _Label | None = None
    next_item = 1
    for label in _labels(text):
        after_sentence = label.before.endswith(_SENTENCE_ENDS)
        at_break = label.starts_line or after_sentence
        if previous is None:
            after_heading = label.before.endswith(":") or at_break
            is_claim = not label.before or (
                after_heading and (label.opens_like_claim or (label.marked and label.first == 1))
            )
        elif label.bracketed != previous.bracketed:
            continue
        elif label.first == next_item and not (after_sentence and label.first > previous.last):
            is_claim = False
            next_item += label.marked and (at_break or label.before.endswith((":", ";", " and")))
        elif label.first == previous.last + 1:
            is_claim = at_break + label.marked + label.opens_like_claim >= 2
        else:  # a gap in the numbers, or a typing mistake
            plausible = label.first > previous.last or (label.starts_line and after_sentence)
            is_claim = at_break and label.opens_like_claim and plausible
        if is_claim:
            previous, next_item = label, 1
            yield label


def _labels(text: str) -> Iterator[_Label]:
    for candidate in _CANDIDATE.finditer(text):
        if match := LABEL.match(text, start := candidate.start()):
            context = text[max(0, start - _CONTEXT_CHARS) : start]
            before = context.rstrip()
            yield _Label(
                start=start,
                first=int(match["first"]),
                last=last_number(match),
                bracketed=text[start] in "([",
                marked=bool(match["mark"]),
                starts_line=not before or "\n" in context[len(before) :],
                before=before.lower(),
                opens_like_claim=bool(_OPENING.match(text, match.end())),
            )

"""Splits a claim set that arrives as one text."""

from collections.abc import Iterable
from itertools import islice, pairwise
from typing import NamedTuple

from patentstream_models.limits import MAX_CLAIMS
from patentstream_models.patents.claims.boundaries import (
    Boundary,
    is_heading,
    numbered_boundaries,
    plain_starts,
    unnumbered_starts,
)
from patentstream_models.patents.claims.numbering import HEADING
from patentstream_models.text.invisible import INVISIBLE

# The penalty for a gap in the numbers or a mistyped one, in the units of `Boundary.evidence`.
_OUT_OF_SEQUENCE = 2.75


class _Reading(NamedTuple):
    """One way to divide the text so far: the boundaries taken, as a list linked backwards."""

    score: float
    claims: int
    boundary: Boundary | None
    before: _Reading | None


def split_claims(text: str) -> list[str]:
    """One text per claim. Only a heading before claim 1, such as "We claim:", is left out."""
    text = text.lstrip(INVISIBLE).strip()
    if len(text) > MAX_CLAIMS and len(plain := plain_starts(text)) > MAX_CLAIMS:
        starts = [0, *plain[:MAX_CLAIMS]]  # enough for the filing to be refused
    elif boundaries := _likeliest(numbered_boundaries(text)):
        starts = [boundary.start for boundary in boundaries]
        if starts[0] and boundaries[0].first > 1 and not is_heading(text[: starts[0]].strip()):
            starts.insert(0, 0)
    else:
        first = heading.end() if (heading := HEADING.match(text)) else 0
        later = (start for start in unnumbered_starts(text) if start > first)
        starts = [first, *islice(later, MAX_CLAIMS)]
    return [text[start:end].strip() for start, end in pairwise([*starts, len(text)])]


def _likeliest(candidates: Iterable[Boundary]) -> list[Boundary]:
    """The boundaries with the highest total evidence, after a penalty for each break in numbering.

    This is dynamic programming, since only later text tells the "2." of a list inside claim 1 from
    claim 2. A boundary extends either the best reading that ends on the previous number, or the
    best reading of all, which keeps the time linear.
    """
    nothing = _Reading(0, 0, None, None)
    best = nothing
    # A text brackets all its claim numbers or none.
    best_in_style = {False: nothing, True: nothing}
    ending_on = {(False, 0): nothing, (True, 0): nothing}
    for boundary in candidates:
        style = boundary.bracketed
        before = best_in_style[style]
        score = before.score - _OUT_OF_SEQUENCE
        in_sequence = ending_on.get((style, boundary.first - 1))
        if in_sequence and in_sequence.score >= score:
            before, score = in_sequence, in_sequence.score
        reading = _Reading(score + boundary.evidence, before.claims + 1, boundary, before)

        rival = ending_on.get((style, boundary.last))
        if not rival or reading.score >= rival.score:
            ending_on[style, boundary.last] = reading
        if reading.score > best_in_style[style].score:
            best_in_style[style] = reading
        if reading.score > best.score:
            best = reading
        if best.claims > MAX_CLAIMS:
            break  # enough for the filing to be refused

    taken = []
    while best.boundary and best.before:
        taken.append(best.boundary)
        best = best.before
    return taken[::-1]

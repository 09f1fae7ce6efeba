"""Finds where a claim may start in one text, and scores the evidence for each such position."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from patentstream_models.patents.claims.numbering import (
    BEFORE_DIGITS,
    CANCELLED,
    LABEL,
    STATUS,
    last_number,
)
from patentstream_models.text.invisible import INVISIBLE

# After a space, or straight after a full stop where copying has lost the line break.
_BEFORE_NUMBER = re.compile(
    rf"[\s{INVISIBLE}.)]"
    r"(?![a-bd-z]|(?:claim )?\d++,? where)"  # only for speed: most words, and most references
    rf"(?={BEFORE_DIGITS}\d)"
    r"(?:(?<![.)])|(?<=[a-z)]\.)(?=\d{1,5}\.\s)|(?<=led\)))"
)
_ARTICLE = re.compile(r"(?:An?|AN|The|THE|Use|USE)\s")
_PLAIN_BOUNDARY = re.compile(r"\.\s++(?=(\d{1,5})[.:)] [A-Z(])")
_TRANSITION = r"(?:compris|consisting|characteri[sz]ed|wherein|including|steps\b)"
_REFERENCE = r"(?:claims?\s*+\d|(?:preceding|previous|foregoing)\s++claim)"
_FIRST_CLAUSE = r"(?:[^;:.]|\.(?!\s|\d++\.\s)){0,300}?"
_ANY_TRANSITION = re.compile(rf"\b{_TRANSITION}", re.IGNORECASE)
_DEFINES = re.compile(
    rf"{_FIRST_CLAUSE}\b(?:(?P<refers>{_REFERENCE})|{_TRANSITION})", re.IGNORECASE
)
_UNNUMBERED = re.compile(rf"(?<=\.)[ \t]*+[\r\n]\s*+(?={_ARTICLE.pattern})")
_SPACE = re.compile(rf"[\s{INVISIBLE}]*+")

# These read the lower-cased text before a number.
_SENTENCE_ENDS = (".", '."', ".\u201d", ".)", "\u3002", "celed)", "celled)", "deleted)")
_CITES = re.compile(
    r"(?:\b(?:nos?|figs?|eq|ex|approx)\.|\. \."
    r"|\b(?:step|figure|table|example|formula|about|than))$"
)
_LEAD_INS = ("of", "to", "in", "or", "with", "by", "per")
_HEADING = re.compile(r"\bclaim(?:s|ed)?(?: (?:is|are|as|follows|the|following|\(\d+\))){0,3}\W*$")
_CONTEXT_CHARS = 40

# Evidence is counted in points, two for each sign of a claim.
_STARTS_TEXT = 9
_ITEM_AFTER_SENTENCE = 4.5
_ITEM_IN_SENTENCE = 7


class Boundary(NamedTuple):
    start: int
    first: int
    last: int
    bracketed: bool
    evidence: float
    """Above 0, a claim starts here if the number fits those around it."""


@dataclass(slots=True)
class _Signs:
    """What the text around a number shows."""

    marked: bool
    starts_line: bool
    after_sentence: bool
    after_heading: bool
    cited: bool
    """It belongs to the words before it: "SEQ ID No. 4.", or "pH 7." at the end of a line."""
    opens_like_claim: bool
    defines: bool
    """A transition such as "comprising" follows, or a reference to another claim."""
    surely_claim: bool

    def evidence(self) -> float:
        """Positive if a mark follows the number and there is any one other sign."""
        after_end = self.after_sentence or self.after_heading
        at_break = self.starts_line or after_end
        signs = self.marked + at_break + self.opens_like_claim + self.defines
        return 2 * signs + (self.starts_line and after_end) - 4 * self.cited - 3


class _InnerList:
    """Follows the numbered list that the claim being read may hold."""

    def __init__(self) -> None:
        self._items = 0
        self._latest: _Signs | None = None

    def doubt(self, number: int, signs: _Signs, in_claim: bool) -> float:
        """The evidence to subtract because this number may be the list's next item, not a claim."""
        is_item = self._starts(signs, in_claim) if number == 1 else self._goes_on(number, signs)
        if is_item and not signs.surely_claim:
            self._items, self._latest = number, signs
            return _ITEM_AFTER_SENTENCE if signs.after_sentence else _ITEM_IN_SENTENCE
        if signs.surely_claim or signs.opens_like_claim:
            self._latest = None
        return 0

    @staticmethod
    def _starts(signs: _Signs, in_claim: bool) -> bool:
        return in_claim and not signs.after_heading and not (signs.after_sentence and signs.defines)

    def _goes_on(self, number: int, signs: _Signs) -> bool:
        """Items are written alike. In "a pot; 2. a lid. 3. A pan", the third is a claim."""
        if not self._latest or number != self._items + 1:
            return False
        new_ending = number > 2 and not self._latest.after_sentence
        new_opening = signs.opens_like_claim and not self._latest.opens_like_claim
        return not (signs.after_sentence and (new_ending or new_opening))


def numbered_boundaries(text: str) -> Iterator[Boundary]:
    transition = _ANY_TRANSITION.search(text)
    in_claim_from = transition.start() if transition else len(text)
    lists: dict[str, _InnerList] = {}
    read_to = 0
    for start in chain([0], (before.end() for before in _BEFORE_NUMBER.finditer(text))):
        if start < read_to or not (label := LABEL.match(text, start)):
            continue
        read_to, first = label.end(), int(label["first"])
        if _is_reference(text, label):
            continue
        signs = _read_signs(text, label)
        evidence = signs.evidence()
        if start == 0:
            evidence += _STARTS_TEXT
        elif signs.marked and not signs.cited:
            inner = lists.setdefault(label["mark"], _InnerList())
            evidence -= inner.doubt(first, signs, in_claim=start > in_claim_from)
        if evidence > 0:
            in_claim_from = min(in_claim_from, start)
        yield Boundary(start, first, last_number(label), bool(label["bracket"]), evidence)


def plain_starts(text: str) -> list[int]:
    """Starts such as "2. The" after a sentence. A number counts once, as lists repeat theirs."""
    return sorted({gap[1]: gap.end() for gap in _PLAIN_BOUNDARY.finditer(text)}.values())


def unnumbered_starts(text: str) -> Iterator[int]:
    """Copying from a word processor loses automatic numbers. Each paragraph is then a claim."""
    return (gap.end() for gap in _UNNUMBERED.finditer(text) if _DEFINES.match(text, gap.end()))


def is_heading(lead: str) -> bool:
    return lead.endswith(":") or bool(_HEADING.search(lead[-_CONTEXT_CHARS:].lower()))


def _is_reference(text: str, label: re.Match[str]) -> bool:
    """Like the end of "The pot of claim 1.", wherever a line breaks in it."""
    before = text[max(0, label.start() - _CONTEXT_CHARS) : label.start("first")].lower()
    if "claim" not in before:
        return False
    words = [word for word in before.split() if not word.startswith("[[")]
    return len(words) > 1 and words[-1] in ("claim", "claims") and words[-2] in _LEAD_INS


def _read_signs(text: str, label: re.Match[str]) -> _Signs:
    context = text[max(0, label.start() - _CONTEXT_CHARS) : label.start()].lower()
    before = context.rstrip().rstrip(INVISIBLE).rstrip()
    body = space.end() if (space := _SPACE.match(text, label.end())) else label.end()
    has_article = bool(_ARTICLE.match(text, body))
    has_marker = not has_article and bool(STATUS.match(text, body) or CANCELLED.match(text, body))
    definition = _DEFINES.match(text, body)
    refers = bool(definition and definition["refers"])
    cited = not (refers and has_article) and bool(_CITES.search(before[-12:]))
    after_sentence = not cited and (not before or before.endswith(_SENTENCE_ENDS))
    starts_line = not before or _breaks_line(context[len(before) :])
    ends_line = _breaks_line(text[label.end() : body])
    return _Signs(
        marked=bool(label["mark"]),
        starts_line=starts_line,
        after_sentence=after_sentence,
        after_heading=not cited and "claim" in before and bool(_HEADING.search(before)),
        cited=cited or (ends_line and not starts_line and not after_sentence),
        opens_like_claim=has_marker or has_article,
        defines=has_marker or bool(definition),
        surely_claim=has_marker or (refers and (after_sentence or text.startswith("The", body))),
    )


def _breaks_line(space: str) -> bool:
    return "\n" in space or "\r" in space

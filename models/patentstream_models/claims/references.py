"""Finds the phrases by which a claim refers to others."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_THROUGH = r"(?:[-\u2013\u2014]|to|through)"
_JOIN = rf"(?:{_THROUGH}|,\s?(?:and/or|or|and)|,|and/or|or|and)"
# A number before a unit is a quantity: "of claim 1, 5 mg of which".
_NUMBER = r"\d{1,5}(?!\d|\.\d|\s?(?:%|(?:days?|hours?|wt|mol|mg|mm|nm|ml)\b))"
_NUMBERS = re.compile(
    rf"s?\s{{0,3}}(?:nos?\.?\s?)?"
    rf"(?P<list>{_NUMBER}(?:\s{{0,3}}{_JOIN}\s{{0,3}}(?:claims?\s)?{_NUMBER}){{0,200}})"
)
_SPAN = re.compile(rf"(\d+)(?:\s*{_THROUGH}\s*(?:claims?\s)?(\d+))?")

_EARLIER = r"(?:preceding|previous|foregoing|above|aforementioned|prior|earlier)"
_LEAD_IN = re.compile(
    rf"\b(?:of|to|in|with|by|from|per|under|as|according|claimed|any|either|{_EARLIER})"
    r"[\s,]{1,3}(?:the\s)?$"
)
_FOLLOW_UP = re.compile(r"\s{0,3},?\s{0,3}(?:where|further|characteri|in which|comprising)")
_ANY_EARLIER = re.compile(
    rf"\b(?:of|to|in|with|by)\s(?:any|one|either|a|the)\b[a-z\s]{{0,24}}\s{_EARLIER}\s$"
    rf"|\b(?:of|to|in)\s(?:(?:any|the)\s)?{_EARLIER}\s$"
)
_OF_SOMETHING_ELSE = re.compile(r"s?\s(?:of|by|made|filed|submitted|data|history)\b")
_JUST_THE_LAST = re.compile(rf"\bthe\s{_EARLIER}\s$")
_CONTEXT_CHARS = 60


class Span(NamedTuple):
    """Claims `first` to `last`. Where the text gave no numbers, `stated` is false."""

    first: int
    last: int
    stated: bool = True


def find_references(body: str, own_number: int) -> Iterator[Span]:
    """The claims referred to. "An insurance claim 2 days old" refers to none."""
    text = body.lower()
    position = 0
    while (start := text.find("claim", position)) >= 0:
        position = start + len("claim")
        before = text[max(0, start - _CONTEXT_CHARS) : start]
        if numbers := _NUMBERS.match(text, position):
            if _LEAD_IN.search(before) or _FOLLOW_UP.match(text, numbers.end()):
                position = numbers.end()
                for first, last in _SPAN.findall(numbers["list"]):
                    ends = int(first), int(last or first)
                    yield Span(min(ends), max(ends))
        elif _ANY_EARLIER.search(before) and not _OF_SOMETHING_ELSE.match(text, position):
            single = not text.startswith("s", position) and _JUST_THE_LAST.search(before)
            yield Span(own_number - 1 if single else 1, own_number - 1, stated=False)

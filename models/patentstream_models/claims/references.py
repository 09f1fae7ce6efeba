"""Finds the phrases by which a claim refers to others."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from patentstream_models.claims.numbering import DASH

_THROUGH = rf"(?:{DASH}{{1,2}}|(?:up\s++)?to|through(?:\s++to)?|thru)"
_JOIN = rf"(?:{_THROUGH}|(?:,\s*+)?(?:and/or|or|and)|[,/&])"
_AGAIN = r"(?:(?:(?:any\s++)?(?:one\s++)?of\s++)?claims?\s*+)?"
# A number before a unit is a quantity: "of claim 1, 5 mg of which".
_UNIT = r"(?:(?:second|minute|hour|day|week|month|year|time)s|day|hour|wt|mol|mg|mm|nm|ml)\b"
_NUMBER = rf"\d{{1,5}}+(?!\d|\.\d|\s?(?:%|{_UNIT}))"
_NUMBERS = re.compile(
    r"(?:s|\(s\))?\s*+(?:(?:nos?\.?|numbers?|[#(\[])\s*+)?"
    rf"(?P<list>{_NUMBER}(?:\s*+{_JOIN}\s*+{_AGAIN}{_NUMBER}){{0,200}})"
)
_SPAN = re.compile(rf"(\d+)(?:\s*+{_THROUGH}\s*+(?:claims?\s*+)?(\d+))?")
_FOLLOW_UP = re.compile(r"[\s,]*+(?:where|further|characteri|in\s++which|comprising|\.?$)")
# Most references are of this form, which needs no further check.
_PLAIN_NUMBER = re.compile(r" (\d{1,5}),? (?:wherein|further)")
# Scanned text has a letter for the digit.
_MISREAD_ONE = re.compile(rf"\s++[il](?={_FOLLOW_UP.pattern}|,)")

# These read the words before "claim", which single spaces part.
_EARLIER = (
    r"(?:pre?o?ce+ding|precedent|previous|fore?going|above|afore(?:mentioned|said|going)"
    r"|above[- ]?mentioned|prior|earlier)"
)
_LEAD_IN = re.compile(
    rf"\b(?:of|to|in|with|by|from|per|under|as|according|claimed|any|either|one|or|{_EARLIER}"
    r"|dependent (?:up)?on|appended to),?(?: the| said)?(?: patent)?$"
    r"|^the(?: [\w-]+){1,5}$|\b(?:method|process|system|apparatus|device)$"
)
_ANY_EARLIER = re.compile(
    r"\b(?:of|to|in|with|by|per|according)"
    r"(?: (?:any|anyone|one|either|at least|or more|or several|a|the|of|all|immediately)){0,8}"
    rf" {_EARLIER}(?: (?:patent|method|process|system|apparatus|device|product|use))?$"
)
_ANY = re.compile(r"\b(?:of|to|in|with) (?:any|one)(?: one)?(?: of)?(?: the)?$")
_ABOVE = re.compile(r"s?\s++(?:above|herein|preceding)\b")
_OF_SOMETHING_ELSE = re.compile(r"s?\s++(?:of|by|made|filed|submitted|data|history|records?)\b")
_JUST_THE_LAST = re.compile(rf"(?<!one of )(?<!any of )\bthe (?:immediately )?{_EARLIER}$")
_PLAIN_LEAD_INS = (" of ", " to ", " in ")
_CONTEXT_CHARS = 100


class Reference(NamedTuple):
    """To claims `first` to `last`. Where the text gave no numbers, `stated` is false."""

    at: int
    """Where the word "claim" is."""
    first: int
    last: int
    stated: bool = True


def find_references(body: str, own_number: int) -> Iterator[Reference]:
    """The claims referred to. "An insurance claim 2 days old" refers to none."""
    text = body.lower()
    position = 0
    while (at := text.find("claim", position)) >= 0:
        position = at + len("claim")
        if at and text[at - 1].isalpha() and not text.endswith(("of", "to"), 0, at):
            continue  # "reclaim", but not the "ofclaim" of a lost space
        if plain := _PLAIN_NUMBER.match(text, position):
            yield Reference(at, number := int(plain[1]), number)
        elif numbers := _NUMBERS.match(text, position):
            position = numbers.end()
            if _leads_in(text, at) or _FOLLOW_UP.match(text, position):
                for first, last in _SPAN.findall(numbers["list"]):
                    low, high = int(first), int(last or first)
                    yield Reference(at, low, high) if low <= high else Reference(at, high, low)
        elif _MISREAD_ONE.match(text, position) and _leads_in(text, at):
            yield Reference(at, 1, 1)
        elif not _OF_SOMETHING_ELSE.match(text, position):
            before = _words_before(text, at)
            if _ANY_EARLIER.search(before) or (
                _ANY.search(before) and _ABOVE.match(text, position)
            ):
                single = not text.startswith("s", position) and _JUST_THE_LAST.search(before)
                yield Reference(at, own_number - 1 if single else 1, own_number - 1, stated=False)


def _leads_in(text: str, at: int) -> bool:
    return text.endswith(_PLAIN_LEAD_INS, 0, at) or bool(_LEAD_IN.search(_words_before(text, at)))


def _words_before(text: str, at: int) -> str:
    return " ".join(text[max(0, at - _CONTEXT_CHARS) : at].split())

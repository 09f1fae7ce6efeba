"""Finds the phrases by which a claim refers to others."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from patentstream_models.columns.spans import Spans
from patentstream_models.columns.types import Flags, Ints
from patentstream_models.patents.claims.numbering import DASH, MAX_DIGITS

_THROUGH = rf"(?:{DASH}{{1,2}}|(?:up\s++)?to|through(?:\s++to)?|thru)"
_JOIN = rf"(?:{_THROUGH}|(?:,\s*+)?(?:and/or|or|and)|[,/&])"
_AGAIN = r"(?:(?:(?:any\s++)?(?:one\s++)?of\s++)?claims?\s*+)?"
# A number before a unit is a quantity: "of claim 1, 5 mg of which".
_UNIT = r"(?:(?:second|minute|hour|day|week|month|year|time)s|day|hour|wt|mol|mg|mm|nm|ml)\b"
_NUMBER = rf"\d{{1,5}}+(?!\d|\.\d|\s?(?:%|{_UNIT}))"
_ANOTHER = rf"\s*+{_JOIN}\s*+{_AGAIN}{_NUMBER}"
_NUMBERS = re.compile(
    r"(?:s|\(s\))?\s*+(?:(?:nos?\.?|numbers?|from|[#(\[.:])\s*+)?"
    rf"(?P<list>{_NUMBER}(?:{_ANOTHER}){{0,200}})"
)
_SPAN = re.compile(rf"(\d+)(?:\s*+{_THROUGH}\s*+(?:claims?\s*+)?(\d+))?")
_FOLLOW_UP = re.compile(r"[\s,]*+(?:where|further|characteri|in\s++which|comprising|\.?$)")
_PLAIN_LEAD_INS = (" of ", " to ", " in ")
_PLAIN_OPENINGS = tuple(f"{words}claim " for words in (*_PLAIN_LEAD_INS, " by ", " as claimed in "))
# What may follow the number in a plain reference. None of it continues a list or names a unit.
_PLAIN_SEQUELS = (
    "where|further|compris|characteri|in which|the |said |including|having|with|which|also"
    "|additionally|configured|storing|for |or a |and a |and further"
)
_PLAIN_ENDINGS = (
    *(f"{comma} {words}" for words in _PLAIN_SEQUELS.split("|") for comma in (",", "")),
    *(". ", ": ", "; "),
)
_NUMBER_WORDS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
# Scanned text has a letter for the digit 1.
_SPELT_NUMBERS = {"i": 1, "l": 1} | {word: at for at, word in enumerate(_NUMBER_WORDS, 1)}
_SPELT = re.compile(rf"\s++({'|'.join(_SPELT_NUMBERS)})(?={_FOLLOW_UP.pattern}|,)")
# The word is mistyped or left out in "The pot of clam 2, wherein" and "The pot of 2, wherein".
_WITHOUT_WORD = re.compile(
    r"the\s(?:\s*+[\w-]++){1,8}?\s++(?:of|according\s++to|accordance\s++with|as\s++in)\s++"
    r"(?P<word>(?!class)c[laimns]{3,5}\s*+|)(?P<number>\d{1,3}),?\s++(?:wherein|further|characteri)"
)
_WITHOUT_NUMBER = re.compile(
    r"[^,:;]{0,150}\b(?:of|to|in|with)\s++claims?[\s,_]++(?:wherein|further|characteri)"
)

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
    r"(?: (?:any|anyone|one|either|at least|or more|or several|a|the|of|all|immediately"
    r"|two|three)){0,8}"
    rf" {_EARLIER}(?: (?:patent|method|process|system|apparatus|device|product|use))?$"
)
_ANY = re.compile(r"\b(?:of|to|in|with) (?:any|one)(?: one)?(?: of)?(?: the)?$")
_ABOVE = re.compile(r"s?\s++(?:above|herein|preceding)\b")
_OF_SOMETHING_ELSE = re.compile(r"s?\s++(?:of|by|made|filed|submitted|data|history|records?)\b")
_JUST_THE_LAST = re.compile(rf"(?<!one of )(?<!any of )\bthe (?:immediately )?{_EARLIER}$")
_THE_LAST_FEW = re.compile(rf"\b(two|three) {_EARLIER}$")
# Past the opening, "the first claim" is more likely one that an insurer handles.
_THE_FIRST = re.compile(r"(?:[\w()-]+ ){1,6}(?:of|to|in|with) the first")
_EXCEPT = re.compile(r"\b(?:except(?: for)?|excluding|other than|but not)$")
_LINE_END_HYPHEN = re.compile(r"-[ \t]*+[\r\n]\s*+")
_CONTEXT_CHARS = 100


class ClaimReference(NamedTuple):
    """To claims `first` to `last`. Where the text gave no numbers, `stated` is false."""

    at: int
    """Where the word "claim" is."""
    first: int
    last: int
    stated: bool = True
    excepted: bool = False
    """As claim 2 is in "any preceding claim except claim 2"."""


class ClaimReferences(NamedTuple):
    """The fields of `ClaimReference` as columns. Those of one claim are in reading order."""

    claim: Ints
    at: Ints
    """A position in the buffer of the claims' bodies."""
    first: Ints
    last: Ints
    stated: Flags
    excepted: Flags


def read_references(bodies: Spans, numbers: Ints) -> ClaimReferences:
    """Kernels read the 95% of references that say just "of claim 3", and patterns the others."""
    word = bodies.find("claim")
    is_plain, at, number = _plain_references(bodies, word)
    plain = is_plain.nonzero()[0]
    table = np.zeros((len(ClaimReferences._fields), len(plain)), np.int64)
    table[:4] = plain, at[plain], number[plain], number[plain]
    table[ClaimReferences._fields.index("stated")] = True

    # A claim that starts with "The" may have mistyped the word.
    others = (~is_plain & ((word < bodies.end) | bodies.starts_with(("the",)))).nonzero()[0]
    if len(others) and (found := list(_by_patterns(bodies.rows(others), others, numbers[others]))):
        table = np.concatenate([table, np.array(found, np.int64).T], axis=1)
    claim, at, first, last, stated, excepted = np.ascontiguousarray(table)
    return ClaimReferences(claim, at, first, last, stated > 0, excepted > 0)


def _plain_references(bodies: Spans, word: Ints) -> tuple[Flags, Ints, Ints]:
    """Which claims have one reference, to one number; where its "claim" is; and that number."""
    lead_in = bodies.starting_at(word - len(" of "))
    after = lead_in.without_prefix(_PLAIN_OPENINGS)
    number, ending = after.leading_number(MAX_DIGITS)
    is_plain = (after.start > lead_in.start) & (number >= 0) & ending.starts_with(_PLAIN_ENDINGS)
    return is_plain & ~ending.contains("claim"), after.start - len("claim "), number


def _by_patterns(bodies: Spans, rows: Ints, numbers: Ints) -> Iterator[tuple[int, ...]]:
    """The rows of `ClaimReferences`."""
    columns = rows.tolist(), bodies.strings(), bodies.start.tolist(), numbers.tolist()
    for row, body, place, number in zip(*columns, strict=True):
        read_to = 0
        for at, *fields in find_references(body.lower(), number):
            place, read_to = place + len(body[read_to:at].encode()), at
            yield row, place, *fields


def find_references(text: str, own_number: int) -> list[ClaimReference]:
    """The text must be in lower case. Phrases such as "an insurance claim 2 days old" are none."""
    found = list(_after_the_word(text, own_number)) if "claim" in text else []
    slip = None if found else _WITHOUT_WORD.match(text)
    if slip and 0 < (number := int(slip["number"])) < own_number:
        return [ClaimReference(slip.start("word"), number, number)]
    return found


def lack_their_number(bodies: Spans, where: Flags) -> Flags:
    """Flags claims such as "The pot of claim , wherein", where a cross-reference was lost."""
    mentions_claim = where.copy()
    mentions_claim[where] = bodies.rows(where).contains("claim")
    return bodies.passes(lambda body: _WITHOUT_NUMBER.match(body.lower()), mentions_claim)


def _after_the_word(text: str, own_number: int) -> Iterator[ClaimReference]:
    position = 0
    while (at := text.find("claim", position)) >= 0:
        position = at + len("claim")
        if at and text[at - 1].isalpha() and not text.endswith(("of", "to"), 0, at):
            continue  # "reclaim", but not the "ofclaim" of a lost space
        if numbers := _NUMBERS.match(text, position):
            position = numbers.end()
            yield from _numbered(text, at, numbers)
        elif (spelt := _SPELT.match(text, position)) and _leads_in(text, at):
            yield ClaimReference(at, number := _SPELT_NUMBERS[spelt[1]], number)
        elif reference := _unnumbered(text, at, own_number):
            yield reference


def _numbered(text: str, at: int, numbers: re.Match[str]) -> Iterator[ClaimReference]:
    is_plain = text.endswith(_PLAIN_LEAD_INS, 0, at)
    excepted = not is_plain and bool(_EXCEPT.search(_words_before(text, at)))
    if excepted or _leads_in(text, at) or _FOLLOW_UP.match(text, numbers.end()):
        for first, last in _SPAN.findall(numbers["list"]):
            low, high = sorted((int(first), int(last or first)))
            yield ClaimReference(at, low, high, excepted=excepted)


def _unnumbered(text: str, at: int, own_number: int) -> ClaimReference | None:
    after = at + len("claim")
    if _OF_SOMETHING_ELSE.match(text, after):
        return None
    before = _words_before(text, at)
    if _THE_FIRST.fullmatch(before) and _FOLLOW_UP.match(text, after):
        return ClaimReference(at, 1, 1)
    if not (_ANY_EARLIER.search(before) or (_ANY.search(before) and _ABOVE.match(text, after))):
        return None
    first = 1
    if few := _THE_LAST_FEW.search(before):
        first = own_number - _SPELT_NUMBERS[few[1]]
    elif not text.startswith("s", after) and _JUST_THE_LAST.search(before):
        first = own_number - 1
    return ClaimReference(at, first, own_number - 1, stated=False)


def _leads_in(text: str, at: int) -> bool:
    return text.endswith(_PLAIN_LEAD_INS, 0, at) or bool(_LEAD_IN.search(_words_before(text, at)))


def _words_before(text: str, at: int) -> str:
    return " ".join(_LINE_END_HYPHEN.sub("", text[max(0, at - _CONTEXT_CHARS) : at]).split())

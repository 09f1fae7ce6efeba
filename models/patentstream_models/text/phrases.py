"""Finds the words and phrases that a user asks for, in alert rules and in the dashboard's search.

Case, accents, punctuation and a plural make no difference.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from patentstream_models.text.invisible import SOFT_HYPHEN
from patentstream_models.text.plurals import singular_and_plural

_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_ACCENTS = re.compile(f"[\u0300-\u036f{SOFT_HYPHEN}]")
_SEPARATORS = bytes(c if c > 127 or chr(c).isalnum() or c == ord("-") else 32 for c in range(256))
# Unicode normalisation does not decompose these letters, or turn its hyphen into ASCII's.
_PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "æ": "ae", "œ": "oe", "\u2010": "-"})
_CLOSABLE_HYPHEN = re.compile(r"-(?:(?<!\d-)|(?!\d))")  # 1-5 is not 15
_LIST_MARK = re.compile(r"[;|]|, |[^\W\d]{3},[^\W\d]{3}")  # but N,N-dimethyl is one word
_OPERATOR = re.compile(r" (AND|OR|NOT) |^NOT ")
_SHORT_STEM = 3
_LONG_STEM = 5


def compounds_of(text: str) -> list[str]:
    """The words, with hyphens left in."""
    if not text.isascii():
        text = _NOT_ASCII.sub(lambda found: _plain_character(found[0]), text)
    # Bytes are translated several times faster than text.
    return text.encode().lower().translate(_SEPARATORS).decode().split()


@lru_cache(maxsize=4_096)
def _plain_character(character: str) -> str:
    if character == "™":  # which would become the letters TM
        return " "
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", character).casefold())
    return re.sub(r"[^\w-]", " ", plain.translate(_PLAIN))


def words_of(text: str) -> list[str]:
    return _opened(compounds_of(text))


def _opened(compounds: Iterable[str]) -> list[str]:
    return " ".join(compounds).replace("-", " ").split()


def _closed(compounds: Iterable[str]) -> list[str]:
    """Drafters write both non-volatile and nonvolatile."""
    return _CLOSABLE_HYPHEN.sub("", " ".join(compounds)).replace("-", " ").split()


def searchable(compounds: list[str]) -> str:
    """The text twice over: with hyphens as spaces ("non volatile") and without ("nonvolatile")."""
    text = " ".join(compounds)
    if "-" not in text:
        return f" {text} "
    return f" {' '.join(_opened(compounds))} | {' '.join(_closed(compounds))} "


def clues_in(compounds: set[str]) -> set[str]:
    """Keys for looking up phrases: the words, and their first letters for phrases with a star."""
    hyphenated = [each for each in compounds if "-" in each]
    words = compounds.union(_opened(hyphenated), _closed(hyphenated))
    stems = {word[:_LONG_STEM] for word in words}
    words.update(stems, [stem[:_SHORT_STEM] for stem in stems])
    return words


class Phrase(NamedTuple):
    written: str
    forms: tuple[str, ...]
    """One of these is part of the `searchable` text of a claim that has the phrase."""
    clues: tuple[str, ...]
    """One of these is among the `clues_in` such a claim."""


def read_phrase(text: str) -> Phrase:
    written = " ".join(text.split())
    compounds, is_stem = compounds_of(written), written.endswith("*")
    words = _opened(compounds)
    if "*" in written[:-1]:
        raise ValueError("may have a * only at its end")
    if _LIST_MARK.search(written):
        raise ValueError("would be one phrase: write several as a list, such as [anode, cathode]")
    if _OPERATOR.search(written):
        raise ValueError("would be one phrase: use the lists `all`, `any` and `none`")
    if not words or (is_stem and len("".join(words)) < _SHORT_STEM):
        raise ValueError(f"should be a word, a phrase, or at least {_SHORT_STEM} letters and a *")
    if len(words) == 1 and len(words[0]) == 1 and words[0].isascii():
        raise ValueError("would match a lone letter or digit, since punctuation is ignored")
    forms, clues = zip(_spelled(words, is_stem), _spelled(_closed(compounds), is_stem), strict=True)
    return Phrase(written, tuple(sorted({*chain(*forms)})), tuple(sorted({*chain(*clues)})))


def _spelled(words: list[str], is_stem: bool) -> tuple[list[str], list[str]]:
    """The forms and the clues of one spelling."""
    *lead, last = words
    if is_stem:
        forms = [searchable(words).rstrip()]
        clues = [last[: _LONG_STEM if len(last) >= _LONG_STEM else _SHORT_STEM]]
    else:
        clues = singular_and_plural(last)
        forms = [searchable([*lead, each]) for each in clues]
    if lead and (is_stem or max(map(len, lead)) > len(last)):
        clues = [max(lead, key=len)]  # a longer word is rarer
    return forms, clues

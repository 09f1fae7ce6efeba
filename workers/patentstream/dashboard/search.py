"""Parses the search box into a query for SQLite's full-text index, FTS5.

Words are read as watch alerts read them. A stemmer would take "generator" for "general", and
find nothing for "communicat*".
"""

import re
from collections import deque
from typing import NamedTuple

from patentstream.errors import InvalidInputError
from patentstream_models.patents.document_number import TYPED_NUMBER, bare_number
from patentstream_models.text.phrases import compounds_of, read_phrase, words_of

_MINUS = r'(?<![^\s(])(?P<minus>-)(?=[\w"(])'  # and not the hyphen of (4-chloro)-phenyl
_TOKEN = re.compile(
    rf'{_MINUS}|[()]|"[^"]*"?\*?|{TYPED_NUMBER.pattern}(?![^\s()"])|[^\s()"]+', re.IGNORECASE
)
_TYPOGRAPHY = str.maketrans("\u201c\u201d\u201e\u2013\u2212", '"""--')
_MAX_DEPTH = 8


class Search(NamedTuple):
    """FTS5 has only a binary NOT, so a negation is carried up until it can be applied."""

    query: str
    is_negated: bool = False

    def negated(self) -> Search:
        return Search(self.query, not self.is_negated)


def read_search(typed: str) -> Search | None:
    """A dangling operator or bracket is ignored, since the page searches while one types."""
    found = _TOKEN.finditer(typed.translate(_TYPOGRAPHY))
    return _group(deque("NOT" if each["minus"] else each[0] for each in found))


def _group(tokens: deque[str], depth: int = 0) -> Search | None:
    """OR binds more tightly than AND, since `anode OR cathode lithium` is meant so."""
    if depth > _MAX_DEPTH:
        raise InvalidInputError(f"A search can have brackets {_MAX_DEPTH} deep.")
    choices: list[list[Search]] = []
    joins = negates = False
    while tokens and not ((token := tokens.popleft()) == ")" and depth):
        if token.upper() in ("AND", "OR"):
            joins = token.upper() == "OR"
        elif token.upper() == "NOT":
            negates = True
        elif part := _group(tokens, depth + 1) if token == "(" else _term(token):
            if not (joins and choices):
                choices.append([])
            choices[-1].append(part.negated() if negates else part)
            joins = negates = False
    return _all_of(list(map(_any_of, choices))) if choices else None


def _term(token: str) -> Search | None:
    """Only letters and digits reach FTS5, so nothing typed can inject its query syntax."""
    if not (words := " ".join(words_of(token))):
        return None
    star = "*" * token.rstrip('"').endswith("*")
    if len(words) == 1 and not star:  # such as the D of vitamin D, which `read_phrase` rejects
        return Search(f'"{words}"')
    try:
        if re.search(r"[*?]\w", token):
            raise ValueError("may have a * only at its end, and no ?")
        phrase = read_phrase(" ".join(compounds_of(token)) + star)
    except ValueError as error:
        raise InvalidInputError(f"{token} {error}.") from None
    forms = [f'"{form}"{star}' for form in phrase.forms]
    if number := bare_number(token):
        forms.append(f'"{number}"')
    return Search(f"({' OR '.join(forms)})")


def _all_of(parts: list[Search]) -> Search:
    if len(parts) == 1:
        return parts[0]
    wanted = " AND ".join(each.query for each in parts if not each.is_negated)
    unwanted = " OR ".join(each.query for each in parts if each.is_negated)
    if wanted and unwanted:
        return Search(f"(({wanted}) NOT ({unwanted}))")
    return Search(f"({wanted or unwanted})", is_negated=not wanted)


def _any_of(parts: list[Search]) -> Search:
    return _all_of([each.negated() for each in parts]).negated()

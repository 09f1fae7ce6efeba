"""The companies that a rule names, and the keys by which an event's companies are looked up."""

from itertools import accumulate
from typing import NamedTuple

from patentstream_models.patents.companies import is_legal_form, name_words


class Company(NamedTuple):
    written: str
    key: str
    """Ends in a star if it matches any name that starts with these words."""


def read_company(text: str) -> Company:
    written = " ".join(text.split())
    if "*" in written[:-1]:
        raise ValueError("may have a * only at its end")
    if ";" in written or "|" in written or " OR " in written:
        raise ValueError("would be one name: write several as a list, such as [Acme, Bolt]")
    words = name_words(written)
    if not words or is_legal_form(written):
        raise ValueError('is no name. In [brackets], quote one with a comma: ["Acme, Inc."]')
    return Company(written, "".join(words) + ("*" if written.endswith("*") else ""))


def keys_of(name: str) -> list[str]:
    """Every `Company.key` that matches this name."""
    starts = list(accumulate(name_words(name)))
    return [*starts[-1:], *(start + "*" for start in starts)]

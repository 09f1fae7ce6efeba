"""Claim numbers, cancelled ranges and status markers. A claim's index is not its number."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from patentstream_models.text.invisible import INVISIBLE, SOFT_HYPHEN

DASH = r"[-\u2010-\u2015\u2212~]"

# Markdown's bold, the old number of a renumbered claim, a bracket and the word.
BEFORE_DIGITS = (
    r"\*{0,2}(?:\[\[\d{1,5}\.?\]\][ ]?)?(?P<bracket>[(\[])?\u3010?"
    r"(?i:claims?[^\S\r\n]{0,3}|(?<=\[)c)?"
)
_IN_LIST = rf"\s?(?:,(?:\sand)?|{DASH}|to|and|&)\s?"
# "1.", "1:", "(1)", "[Claim 1]", "1-18.", "1 .- 15 .", "4 and 5.", "1, 3 and 5 (canceled)",
# "1 A method". Not "1,3-diene" or "2.5".
LABEL = re.compile(
    rf"""
    {BEFORE_DIGITS}
    (?P<first>\d{{1,5}})
    (?:
        (?:
            (?:{_IN_LIST}\d{{1,5}}+){{0,12}}?{_IN_LIST}(?=\d{{1,5}}[.:\s(\[]{{1,4}}(?:cancel|deleted))
            | \s{{0,3}}\.?\s{{0,3}}(?:{DASH}{{1,2}}|to|through|and|&)\s{{0,3}}
        )
        (?P<last>\d{{1,5}})
    )?
    (?:
        \s{{0,3}}(?P<mark>\.\)|[.:)\]\u3011\uff0e]|(?:{DASH}|/)(?=\s))(?:-(?=\s))?(?![\d-])
        \*{{0,2}}
        | (?=\s*+[(\[]|\s++(?-i:[A-Z])|\s++cancel)
        | $
    )
    """,
    re.IGNORECASE | re.VERBOSE,
)
CANCELLED = re.compile(
    r"[(\[]{1,2}\s*+(?:(?:previously|currently)\s++)?(?:cancell?ed|deleted|cancel\b)"
    r"|(?:(?:is|are)\s)?(?:cancell?ed|deleted)(?:\swithout\s[a-z ]{1,30})?\W{0,9}$",
    re.IGNORECASE,
)
STATUS = re.compile(
    r"[(\[]\s*+(?P<status>(?:original|new|currently|previously|presently|withdrawn|(?:once\s|twice\s)?"
    r"amended|not\sentered|allowed|pending|unchanged|reinstated)\b[^()\[\]]{0,40})[)\]][\s.:]*+",
    re.IGNORECASE,
)
# "CLAIMS", "We claim:", "What is claimed is:". Not "Claims 1-5" or "Claims handling system".
HEADING = re.compile(
    r"[#*\s]*+(?:(?:what|that|which|is|are|we|i|i/we|the|invention|patent|listing|of|in|amended"
    r"|amendments|to)\s++){0,6}claim(?:s|ed)?(?:\s++(?:is|are|as|follows|the|following)){0,3}"
    r"(?:\s\(\d+\))?\**+(?:\s*+:|\.?\s*+$|\s++(?=1\.\s)|[ \t]*+[\r\n]\s*+(?-i:(?![a-z])))[*\s]*+",
    re.IGNORECASE,
)
# After its number, nearly every claim starts so. It is then live, and has no status marker.
PLAIN_STARTS = tuple(f"{mark} {article} " for mark in ".:" for article in ("The", "A", "An"))
MAX_DIGITS = 5
_PLAIN_START = re.compile(rf"\d{{1,{MAX_DIGITS}}}(?:{'|'.join(map(re.escape, PLAIN_STARTS))})")
# An amendment puts what it deletes in double brackets: "The pot of claim [[1]] 2".
# A soft hyphen takes along the line break that it allowed.
_NOT_READ = re.compile(
    rf"\[\[(?!cancel|deleted)[^\[\]]*+\]\]|{SOFT_HYPHEN}[\r\n]\s*+|[{INVISIBLE}]", re.IGNORECASE
)
NOT_READ_STARTS = ("[[", *INVISIBLE)
"""Apart from stripping it, `as_read` changes only a text that contains one of these."""
_NOTHING = re.compile(r"\W{0,9}$")
_LETTERS = re.compile(r"[a-z]+")


class Start(NamedTuple):
    """What stands before a claim's own words."""

    number: int | None
    takes_a_number: bool
    """False for a heading or an empty text. An unnumbered claim follows the last."""
    status: str | None
    body: str
    """The rest of the text. Empty unless the claim is live."""


def last_number(label: re.Match[str]) -> int:
    return int(label["last"] or label["first"])


def live_positions(texts: Iterable[str]) -> Iterator[int]:
    """Where the claims are that have text and are not cancelled. This runs no kernel."""
    for position, text in enumerate(texts):
        if _PLAIN_START.match(text) or read_start(as_read(text)).body:
            yield position


def as_read(text: str) -> str:
    """Without what an amendment deletes, invisible characters and surrounding space."""
    return _NOT_READ.sub("", text).strip()


def read_start(text: str) -> Start:
    """Parses the heading, number and status marker of a claim that `as_read` has cleaned."""
    number = status = None
    body = text[heading.end() :] if (heading := HEADING.match(text)) else text
    takes_a_number = bool(body)
    if label := LABEL.match(body):
        number, body = last_number(label), body[label.end() :].lstrip()
    if CANCELLED.match(body):
        body = ""
    elif marker := STATUS.match(body):
        status = " ".join(_LETTERS.findall(marker["status"].lower()))
        body = body[marker.end() :]
    return Start(number, takes_a_number, status, "" if _NOTHING.match(body) else body)

"""Symbols of the Cooperative Patent Classification (CPC), which the IPC's are spelled like.

H04L47/10 is a subgroup of the main group H04L47, in subclass H04L, class H04 and section H.
"""

import re
from collections.abc import Iterable
from pathlib import Path

# Section Y holds tags and is never a main class.
SECTION_LABELS = {
    "A": "Human necessities",
    "B": "Operations and transport",
    "C": "Chemistry and metallurgy",
    "D": "Textiles and paper",
    "E": "Fixed constructions",
    "F": "Mechanical engineering",
    "G": "Physics",
    "H": "Electricity",
}

_LABELS = Path(__file__).with_name("subclass_labels.tsv").read_text("utf-8")
SUBCLASS_LABELS = dict(line.split("\t") for line in _LABELS.splitlines())
"""Short plain names. They are ours, and not the scheme's titles."""

SUBCLASS = r"[A-H]\d\d[A-Z]"
"""The pattern of a subclass, for readers that look for one among other text."""
SUBCLASS_CHARS = 4
CLIMATE_TAG = "Y02"

# Indexing codes only add detail to a class given elsewhere, so they are never a main class either.
_INDEXING_SCHEME = (
    "A23V|A44D|B29[KL]|B4[12]P|B60Y|C01P|C10N|C12R|D05D|D10B|E05Y|F05[BCD]|F21[WY]|F27M|H04T"
)
_MAIN_SECTION_OR_FINER = re.compile(rf"(?!{_INDEXING_SCHEME})[A-H]($|\d\d)")
_MAIN_SUBCLASS = re.compile(rf"(?!{_INDEXING_SCHEME}){SUBCLASS}")
_PADDED_SYMBOL = re.compile(r"([A-HY])\s?(\d\d)\s?([A-Z])(?:\s*0*(\d+)\s*/\s*(\d+))?(?![A-Za-z])")
_START_OF_SYMBOL = re.compile(
    r"[A-HY](\d(\d([A-Z](?P<group>[1-9]\d{0,3}(?P<subgroup>/\d{0,6})?)?)?)?)?"
)


def levels_of(symbol: str) -> tuple[str, str, str]:
    """Its section, class and subclass: H, H04 and H04L."""
    return symbol[:1], symbol[:3], symbol[:SUBCLASS_CHARS]


def can_be_main(symbol: str) -> bool:
    return bool(_MAIN_SUBCLASS.match(symbol))


def first_main_symbol(symbols: Iterable[str]) -> str:
    """The first symbol that can be a main class, even a bare section or class, or else ""."""
    return next(filter(_MAIN_SECTION_OR_FINER.match, symbols), "")


def symbols_in(texts: Iterable[str]) -> list[str] | None:
    """The symbols in order and each once, however they are padded: A41D001/06, H01M  50/46."""
    symbols = (
        section + number + letter + (f"{group}/{subgroup}" if group else "")
        for text in texts
        for section, number, letter, group, subgroup in _PADDED_SYMBOL.findall(text)
    )
    return list(dict.fromkeys(symbols)) or None


def as_prefix(code: str) -> str | None:
    """What every symbol under this code starts with, or None if no symbol starts like it.

    A main group ends in a slash, since H04L4 does not hold H04L47.
    """
    if not (match := _START_OF_SYMBOL.fullmatch(code)):
        return None
    is_main_group = match["group"] and match["subgroup"] in (None, "/00")
    return code.partition("/")[0] + "/" if is_main_group else code

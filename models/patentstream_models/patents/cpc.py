"""Facts about the Cooperative Patent Classification."""

import re
from collections.abc import Iterable

from patentstream_models.events.filing import FilingFacts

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

# These only add detail to a class given elsewhere, so they too are never a main class.
_INDEXING_SCHEME = (
    "A23V|A44D|B29[KL]|B4[12]P|B60Y|C01P|C10N|C12R|D05D|D10B|E05Y|F05[BCD]|F21[WY]|F27M|H04T"
)
_MAIN_SECTION_OR_FINER = re.compile(rf"(?!{_INDEXING_SCHEME})[A-H]($|\d\d)")
_MAIN_SUBCLASS = re.compile(rf"(?!{_INDEXING_SCHEME})[A-H]\d\d[A-Z]")


def can_be_main(symbol: str) -> bool:
    return bool(_MAIN_SUBCLASS.match(symbol))


def subclasses(symbols: Iterable[str]) -> list[str]:
    """The subclass of each symbol that can be a main class, in order and with repeats."""
    return [symbol[:4] for symbol in symbols if can_be_main(symbol)]


def own_symbols(facts: FilingFacts) -> list[str]:
    """The CPC codes that can be a main class, or else the IPC codes."""
    return [*filter(can_be_main, facts.cpc or ())] or [*filter(can_be_main, facts.ipc or ())]


def subclasses_of(facts: FilingFacts) -> list[str]:
    return subclasses(own_symbols(facts))


def has_climate_tag(facts: FilingFacts) -> bool | None:
    return any(symbol.startswith("Y02") for symbol in facts.cpc) if facts.cpc else None


def first_main_symbol(symbols: Iterable[str]) -> str:
    """The first that can be a main class, though it be a bare section or class. Else empty."""
    return next(filter(_MAIN_SECTION_OR_FINER.match, symbols), "")

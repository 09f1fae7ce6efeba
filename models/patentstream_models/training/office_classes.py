"""The classes that the office gave a training row, which are the classifier's labels."""

from patentstream_models.events.filing import FilingFacts
from patentstream_models.patents.cpc import CLIMATE_TAG, SUBCLASS_CHARS, can_be_main


def own_symbols(facts: FilingFacts) -> list[str]:
    """The CPC codes that can be a main class, or else the IPC codes."""
    return [*filter(can_be_main, facts.cpc or ())] or [*filter(can_be_main, facts.ipc or ())]


def subclasses_of(facts: FilingFacts) -> list[str]:
    """In order, and with repeats."""
    return [symbol[:SUBCLASS_CHARS] for symbol in own_symbols(facts)]


def has_climate_tag(facts: FilingFacts) -> bool | None:
    return any(symbol.startswith(CLIMATE_TAG) for symbol in facts.cpc) if facts.cpc else None

"""CPC codes in rules, and the codes of an event that they stand for."""

from collections import defaultdict

from patentstream_models.events.classification import Classification
from patentstream_models.patents.cpc import CLIMATE_TAG, SUBCLASS_CHARS, as_prefix


def read_code(text: str) -> str:
    """As a prefix of symbols."""
    prefix = as_prefix("".join(text.split()).upper().removesuffix("*"))
    if not prefix or len(prefix) == len("H0"):  # half a class is no level of the scheme
        raise ValueError("should be a CPC code, such as H, H04, H04L, H04L47 or H04L47/10")
    return prefix


def symbols_by_prefix(symbols: list[str]) -> dict[str, str]:
    """Every prefix of the office's symbols, with the first symbol that has it."""
    found = {}
    for symbol in reversed(symbols):
        padded = symbol if "/" in symbol else symbol + "/"
        found.update({padded[:length]: symbol for length in range(1, len(padded) + 1)})
    return found


def predictable_part(code: str) -> str:
    """The classifier names no groups, and of the tags only Y02 as a whole."""
    return CLIMATE_TAG if code == "Y" or code.startswith(CLIMATE_TAG) else code[:SUBCLASS_CHARS]


def chances_by_code(found: Classification) -> dict[str, float]:
    """A class or section has the sum of its listed subclasses, unless the event has its own."""
    chances: dict[str, float] = defaultdict(float)
    for subclass in found.subclasses:
        for length in (1, 3, SUBCLASS_CHARS):
            chances[subclass.code[:length]] += subclass.probability
    chances[found.section.code] = found.section.probability
    if found.climate_probability is not None:
        chances[CLIMATE_TAG] = found.climate_probability
    return {code: round(chance, 6) for code, chance in chances.items()}

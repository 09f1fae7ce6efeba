"""Reads the CPC codes in rules, and lists the codes that an event can match."""

from collections import defaultdict

from patentstream_models.events.classification import Classification
from patentstream_models.patents.cpc import CLIMATE_TAG, SUBCLASS_CHARS, as_prefix, levels_of


def read_code(text: str) -> str:
    """Returns the code as a prefix that matching CPC symbols start with."""
    prefix = as_prefix("".join(text.split()).upper().removesuffix("*"))
    if not prefix or len(prefix) == len("H0"):  # a class has two digits, as in H04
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
    """Cuts a code to what the classifier predicts: a subclass, or the Y02 tag as a whole."""
    return CLIMATE_TAG if code == "Y" or code.startswith(CLIMATE_TAG) else code[:SUBCLASS_CHARS]


def probabilities_by_code(found: Classification) -> dict[str, float]:
    """A class or section gets the sum of its listed subclasses, unless the event states its own."""
    probabilities: dict[str, float] = defaultdict(float)
    for subclass in found.subclasses:
        for code in levels_of(subclass.code):
            probabilities[code] += subclass.probability
    probabilities[found.section.code] = found.section.probability
    if found.climate_probability is not None:
        probabilities[CLIMATE_TAG] = found.climate_probability
    return {code: round(probability, 6) for code, probability in probabilities.items()}

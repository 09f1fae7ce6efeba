"""CPC codes in rules, and the codes of an event that they stand for."""

import re
from collections import defaultdict

from patentstream_models.events.classification import Classification

_CODE = re.compile(r"[A-HY](\d\d([A-Z](?P<group>[1-9]\d{0,3}(?P<subgroup>/\d{0,6})?)?)?)?")
_SUBCLASS_CHARS = 4
_CLIMATE = "Y02"


def read_code(text: str) -> str:
    """As a prefix of symbols. A main group ends in a slash, since H04L4 does not hold H04L47."""
    match = _CODE.fullmatch("".join(text.split()).upper().removesuffix("*"))
    if not match:
        raise ValueError("should be a CPC code, such as H, H04, H04L, H04L47 or H04L47/10")
    if match["group"] and match["subgroup"] in (None, "/00"):
        return match[0].partition("/")[0] + "/"
    return match[0]


def symbols_by_prefix(symbols: list[str]) -> dict[str, str]:
    """Every prefix of the office's symbols, with the first symbol that has it."""
    found = {}
    for symbol in reversed(symbols):
        padded = symbol if "/" in symbol else symbol + "/"
        found.update({padded[:length]: symbol for length in range(1, len(padded) + 1)})
    return found


def predictable_part(code: str) -> str:
    """The classifier names no groups, and of the tags only Y02 as a whole."""
    return _CLIMATE if code == "Y" or code.startswith(_CLIMATE) else code[:_SUBCLASS_CHARS]


def chances_by_code(found: Classification) -> dict[str, float]:
    """A class or section has the sum of its listed subclasses, unless the event has its own."""
    chances: dict[str, float] = defaultdict(float)
    for subclass in found.subclasses:
        for length in (1, 3, _SUBCLASS_CHARS):
            chances[subclass.code[:length]] += subclass.probability
    chances[found.section.code] = found.section.probability
    if found.climate_probability is not None:
        chances[_CLIMATE] = found.climate_probability
    return {code: round(chance, 6) for code, chance in chances.items()}

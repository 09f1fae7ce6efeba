"""The shares of CPC sections and subclasses among the filings that match the filters."""

from collections import Counter
from typing import NamedTuple

from patentstream_models.patents.cpc import SECTION_LABELS, SUBCLASS_LABELS

_TOP_SUBCLASSES = 8


class ClassShare(NamedTuple):
    code: str
    label: str
    filings: int
    share: float


def technology_mix(by_subclass: Counter[str | None]) -> dict[str, list[ClassShare]]:
    subclasses = Counter({code: count for code, count in by_subclass.most_common() if code})
    sections: Counter[str] = Counter()
    for code, count in subclasses.items():
        sections[code[0]] += count

    def shares(counts: list[tuple[str, int]]) -> list[ClassShare]:
        return [
            ClassShare(
                code, SECTION_LABELS.get(code) or SUBCLASS_LABELS.get(code, ""), n, n / total
            )
            for code, n in counts
        ]

    total = by_subclass.total()
    return {
        "Sections": shares(sections.most_common()),
        "Leading subclasses": shares(subclasses.most_common(_TOP_SUBCLASSES)),
    }

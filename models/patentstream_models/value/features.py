"""The value factors of a filing. NaN, or having no terms, stands for unknown."""

import math
import re
from bisect import bisect
from collections.abc import Collection
from typing import NamedTuple

from patentstream_models.cpc import SECTION_LABELS, main_class
from patentstream_models.enrichment.classification import Classification
from patentstream_models.ensemble import Answer
from patentstream_models.filing import FilingFacts, FilingText
from patentstream_models.terms import TEXT, Description, Terms, class_shares, class_terms, passages
from patentstream_models.value.factors import COUNTS, DENSE_FACTORS

SECTIONS = tuple(SECTION_LABELS)

# Fine around the one year that a provisional lasts, and again where the term runs out before a fee.
_PRIORITY_AGE_YEARS = (0, 0.5, 0.95, 1.05, 2, 3, 4, 7, 9, 11)
_NAME_WORD = re.compile(r"[^\W_]+")
_LEGAL_FORMS = re.compile(
    "the|of|and|at|for|in|board|regents|trustees|inc|incorporated|corp|corporation|co|company|"
    "ltd|limited|llc|plc|gmbh|ag|research|foundation"
)


class Features(NamedTuple):
    dense: list[float]
    """The logarithms of the counts, then the section's number."""
    description: Description

    def only(self, factors: Collection[str]) -> "Features":
        text, names = self.description
        dense = zip(DENSE_FACTORS, self.dense, strict=True)
        return Features(
            [value if factor in factors else math.nan for factor, value in dense],
            Description(
                text if TEXT in factors else [],
                {factor: terms for factor, terms in names.items() if factor in factors},
            ),
        )


def features_of(
    text: FilingText, facts: FilingFacts, classified: Answer[Classification]
) -> Features:
    symbol = main_class(facts, classified)
    dense = [
        *(math.nan if count is None else math.log1p(count) for count in counts_of(facts)),
        SECTIONS.index(symbol[0]) if symbol else math.nan,
    ]
    names = {
        "class": class_terms(class_shares(facts, classified)),
        "priority_age": _priority_age(facts),
        "parent_types": _parent_types(facts),
        "owner": _owner(facts),
    }
    return Features(dense, Description(passages(text), names))


def counts_of(facts: FilingFacts) -> list[int | None]:
    countries = facts.family_countries
    derived = {
        "num_cpc_codes": facts.num_cpc_codes or _count_of_full_symbols(facts.cpc),
        "num_ipc_codes": _count_of_full_symbols(facts.ipc),
        "family_countries": len(set(countries)) if isinstance(countries, list) else countries,
    }
    return [derived[name] if name in derived else getattr(facts, name) for name in COUNTS]


def _count_of_full_symbols(symbols: list[str] | None) -> int | None:
    """A list of bare sections or subclasses does not show how many codes there were."""
    return len(set(symbols)) if symbols and all("/" in symbol for symbol in symbols) else None


def _priority_age(facts: FilingFacts) -> Terms:
    """An interval, not a date: in a file selected by grant date, dates tell of the outcome."""
    if not (facts.filing_date and facts.priority_date):
        return {}
    passed = bisect(_PRIORITY_AGE_YEARS, (facts.filing_date - facts.priority_date).days / 365.25)
    return {str(_PRIORITY_AGE_YEARS[passed - 1]): 1.0} if passed else {}


def _parent_types(facts: FilingFacts) -> Terms:
    if facts.parent_types is None:
        return {}
    kinds = sorted(set(facts.parent_types)) or ["none"]
    return dict.fromkeys(kinds, len(kinds) ** -0.5)


def _owner(facts: FilingFacts) -> Terms:
    """One term for the whole name, so that sharing a place name does not make two owners alike."""
    name = facts.assignee or next(iter(facts.applicants or ()), "")
    words = [word for word in _NAME_WORD.findall(name.lower()) if not _LEGAL_FORMS.fullmatch(word)]
    return {" ".join(words): 1.0} if words else {}

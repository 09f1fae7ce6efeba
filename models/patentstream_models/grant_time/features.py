"""What is known at filing about how a case will be examined. NaN stands for unknown."""

import math
from datetime import date
from typing import NamedTuple

from patentstream_models.cpc import main_class
from patentstream_models.enrichment.classification import Classification
from patentstream_models.ensemble import Answer
from patentstream_models.filing import FilingFacts, FilingText
from patentstream_models.terms import Description, Shares, class_shares, class_terms, passages

PARENT_TYPES = ("PRO", "CON", "DIV", "CIP", "NST")
FLAGS = (*PARENT_TYPES, "foreign_priority", "prioritized")
FLAG_GROUPS = ("parent_types", "foreign_priority", "prioritized")
"""The fields behind the flags. A filing states or lacks the flags of one field together."""
GROUP_OF_FLAG = [0, 0, 0, 0, 0, 1, 2]
CLASS = "class"


class Features(NamedTuple):
    flags: tuple[float, ...]
    main_class: Shares
    likely_classes: Shares
    """The main class where the office has named one, and otherwise every candidate."""
    technology: Description


def features_of(
    text: FilingText, facts: FilingFacts, classified: Answer[Classification]
) -> Features:
    shares, symbol = class_shares(facts, classified), main_class(facts, classified)
    main = [(symbol, 1.0)] if symbol else []
    return Features(
        flags_of(facts),
        main,
        main if symbol in (facts.cpc or ()) else shares,
        Description(passages(text), {CLASS: class_terms(shares)}),
    )


def flags_of(facts: FilingFacts) -> tuple[float, ...]:
    parents = None if has_only_strange_parents(facts) else facts.parent_types
    if facts.national_stage_date:
        parents = [*(parents or ()), "NST"]
    flags = [
        *(None if parents is None else kind in parents for kind in PARENT_TYPES),
        facts.foreign_priority,
        facts.prioritized,
    ]
    return tuple(math.nan if flag is None else flag for flag in flags)


def has_only_strange_parents(facts: FilingFacts) -> bool:
    """Such as "continuation", which must not be read as having no parent."""
    return bool(facts.parent_types) and set(PARENT_TYPES).isdisjoint(facts.parent_types or ())


def entry_date(facts: FilingFacts, filed: date) -> date:
    """When the office got the case. A national-stage case bears its international filing date."""
    return max(filed, facts.national_stage_date or filed)

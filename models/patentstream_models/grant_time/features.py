"""What is known at filing about how a case will be examined. NaN stands for unknown."""

import math
from datetime import date

from patentstream_models.filing import FilingFacts

_PARENT_TYPES = ("PRO", "CON", "DIV", "CIP", "NST")
FEATURES = (*_PARENT_TYPES, "foreign_priority", "prioritized")
# Features that a filing states or lacks together, by their columns.
GROUPS = (0, 0, 0, 0, 0, 1, 2)


def feature_row(facts: FilingFacts) -> list[float]:
    parents = facts.parent_types
    if facts.national_stage_date:
        parents = [*(parents or ()), "NST"]
    flags = [
        *(None if parents is None else kind in parents for kind in _PARENT_TYPES),
        facts.foreign_priority,
        facts.prioritized,
    ]
    return [math.nan if flag is None else float(flag) for flag in flags]


def entry_date(facts: FilingFacts, filed: date) -> date:
    """When the office got the case. A national-stage case bears its international filing date."""
    return max(filed, facts.national_stage_date or filed)

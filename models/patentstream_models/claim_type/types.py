"""Claim types and grades of confidence as the integer codes that columns hold."""

from typing import Annotated, Literal, get_args

import numpy as np

from patentstream_models.columns.types import Flags
from patentstream_models.events.claims import ClaimType, Confidence

NONE = -1

TYPES: tuple[ClaimType, ...] = get_args(ClaimType)
METHOD, USE, COMPOSITION, PROCESS, MEDIUM = map(
    TYPES.index, ("method", "use", "composition", "process", "medium")
)
TypeFlags = Annotated[Flags, 2]
"""A row for each claim, and a column for each type."""

ACTIVITIES: tuple[ClaimType, ...] = ("method", "use", "process")
THINGS = tuple(each for each in TYPES if each not in ACTIVITIES)
IS_ACTIVITY = np.array([each in ACTIVITIES for each in TYPES] + [False])
"""Indexed by type. NONE, which is -1, finds the extra last entry."""

CONFIDENCES: tuple[Confidence, ...] = get_args(Confidence)


class Grade:
    HIGH, MEDIUM, LOW = map(CONFIDENCES.index, ("high", "medium", "low"))


Variant = Literal["claim", "title", "abstract"]
"""The last field that the model reads. These are the paper's PCTR_V1, V2 and V3."""

Shares = Literal["natural", "balanced"]
"""How often each type is drawn in training: as often as it occurs, or all equally."""

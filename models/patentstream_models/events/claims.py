"""The claim model's part of the event."""

from typing import Literal

from pydantic import Field

from patentstream_models.events.base import EventPart

ClaimType = Literal["method", "use", "composition", "process", "apparatus", "system", "medium"]
Category = Literal["activity", "product"]
DecidedBy = Literal["rule", "model", "parent"]
Confidence = Literal["high", "medium", "low"]


def _is_absent(value: object) -> bool:
    return value is None


class TypeProbability(EventPart):
    type: ClaimType
    probability: float


class Claim(EventPart):
    number: int
    index: int = Field(description="The place in the filing's list of claims, from 0")
    text: str | None = Field(
        default=None,
        exclude_if=_is_absent,
        description="Unchanged. Events of earlier releases lack it for most dependent claims",
    )
    status: str | None = Field(
        default=None,
        exclude_if=_is_absent,
        description="The claim's status marker in lower case, such as `currently amended`",
    )
    depends_on: list[int]
    decided_by: DecidedBy
    confidence: Confidence | None = Field(
        default=None,
        exclude_if=_is_absent,
        description="Present where a rule decided: how plainly the claim names its type",
    )
    category: Category
    types: list[TypeProbability]


class ClaimSummary(EventPart):
    independent: int = Field(description="Live claims that refer to no other")
    dependent: int
    independent_by_type: dict[ClaimType, int] = Field(
        description="By first type, commonest first. A type without claims is left out"
    )

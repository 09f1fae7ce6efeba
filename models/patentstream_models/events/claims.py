"""The claim model's part of the event."""

from typing import Any, Literal

from pydantic import Field

from patentstream_models.events.base import EventPart

ClaimType = Literal["method", "use", "composition", "process", "apparatus", "system", "medium"]
Category = Literal["activity", "product"]
DecidedBy = Literal["rule", "model", "parent"]
Confidence = Literal["high", "medium", "low"]


def _left_out_if_none(description: str) -> Any:
    return Field(default=None, exclude_if=lambda value: value is None, description=description)


class TypeProbability(EventPart):
    type: ClaimType
    probability: float


class Claim(EventPart):
    number: int
    index: int = Field(description="The place in the filing's list of claims, from 0")
    text: str | None = _left_out_if_none(
        "Unchanged. Events of earlier releases lack it for most dependent claims"
    )
    status: str | None = _left_out_if_none(
        "The claim's status marker in lower case, such as `currently amended`"
    )
    depends_on: list[int]
    decided_by: DecidedBy
    confidence: Confidence | None = _left_out_if_none(
        "Present where a rule decided: how plainly the claim names its type"
    )
    category: Category
    types: list[TypeProbability]


class ClaimSummary(EventPart):
    independent: int = Field(description="Live claims that refer to no other")
    dependent: int
    independent_by_type: dict[ClaimType, int] = Field(
        description="By first type, commonest first. A type without claims is left out"
    )

"""The claim model's part of the event."""

from typing import Literal

from pydantic import Field

from patentstream_models.enrichment.output import Output

ClaimType = Literal["method", "use", "composition", "process", "apparatus", "system", "medium"]
Category = Literal["activity", "product"]
DecidedBy = Literal["rule", "model", "parent"]


class TypeProbability(Output):
    type: ClaimType
    probability: float


class Claim(Output):
    number: int
    index: int = Field(description="The place in the filing's list of claims, from 0")
    text: str | None = Field(
        default=None,
        exclude_if=lambda text: text is None,
        description="Present for independent claims and for those that a word points into",
    )
    depends_on: list[int]
    decided_by: DecidedBy
    category: Category
    types: list[TypeProbability]

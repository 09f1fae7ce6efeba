"""The output event and its four parts."""

from datetime import date
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

ClaimType = Literal["method", "use", "composition", "process", "apparatus", "system", "medium"]
Category = Literal["activity", "product"]
DecidedBy = Literal["rule", "model", "parent"]


class _Output(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, hide_input_in_errors=True)


class Section(_Output):
    code: str
    label: str
    probability: float


class Subclass(_Output):
    code: str
    probability: float


class Word(_Output):
    text: str
    field: str = Field(description="`title`, `abstract` or `claims.N`, N being a claim's `index`")
    start: int = Field(description="`start:end` slices that field, in code points, to `text`")
    end: int
    relevance: float = Field(description="What the word adds to the target's score, in logits")


class Explanation(_Output):
    target: str
    words: list[Word] = Field(description="The words that speak for the target, strongest first")


class Classification(_Output):
    section: Section
    subclasses: list[Subclass] = Field(description="The best five, best first")
    prediction_set: list[str] = Field(description="Holds the main subclass nine times in ten")
    explanation: Explanation


class Factor(_Output):
    name: str
    effect: float = Field(description="The probability with the factor, less that without it")


class Value(_Output):
    probability: float = Field(description="That the owner, after a grant, renews at 7.5 years")
    low: float = Field(description="`low` to `high` is a 90% credible interval")
    high: float
    epistemic: float = Field(description="Uncertainty from limited training data, in nats")
    aleatoric: float = Field(description="Uncertainty that more data would not remove, in nats")
    factors: list[Factor]


class TypeProbability(_Output):
    type: ClaimType
    probability: float


class Claim(_Output):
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


class GrantTime(_Output):
    """Days from `filing_date`, if the application is granted at all."""

    p10_days: int
    median_days: int
    p90_days: int
    expected_date: date


class ModelVersions(_Output):
    classifier: str
    value: str
    claim_type: str
    grant_time: str


class EnrichedFiling(_Output):
    """A filing with what the models say of it. A part that is null has its reason in `warnings`."""

    schema_version: Literal[1] = 1
    event_id: str = Field(description="A hash of the filing's content and the model versions")
    id: str
    application_number: str | None
    title: str | None
    abstract: str | None
    applicants: list[str] | None
    assignee: str | None
    filing_date: date | None
    publication_date: date | None
    cpc: list[str] | None
    metadata: dict[str, Any]
    classification: Classification | None
    value: Value | None
    claims: list[Claim]
    grant_time: GrantTime | None
    models: ModelVersions
    warnings: list[str]

    def to_json(self) -> bytes:
        return self.model_dump_json().encode()

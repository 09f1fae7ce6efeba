"""The value model's part of the event."""

from pydantic import Field

from patentstream_models.enrichment.output import Output


class Factor(Output):
    name: str
    effect: float = Field(description="The probability with the factor, less that without it")


class Value(Output):
    probability: float = Field(description="That the owner, after a grant, renews at 7.5 years")
    low: float = Field(description="`low` to `high` is a 90% credible interval")
    high: float
    epistemic: float = Field(description="Uncertainty from limited training data, in nats")
    aleatoric: float = Field(description="Uncertainty that more data would not remove, in nats")
    factors: list[Factor]

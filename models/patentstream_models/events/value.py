"""The value model's part of the event."""

from pydantic import Field

from patentstream_models.events.base import EventPart

RENEWAL_LABEL = "renewed_8y"
RENEWAL_MEANING = "the owner pays the second maintenance fee, 7.5 years after a grant"


class Factor(EventPart):
    name: str
    effect: float = Field(description="The probability with the factor, less that without it")


class Value(EventPart):
    probability: float = Field(description="The chance of what `meaning` says")
    label: str = Field(default=RENEWAL_LABEL, description="The outcome that the model learned")
    meaning: str = RENEWAL_MEANING
    low: float = Field(description="`low` to `high` is a 90% credible interval")
    high: float
    epistemic: float = Field(
        description="Uncertainty from limited training data and unknown factors, in nats"
    )
    aleatoric: float = Field(description="Uncertainty that more data would not remove, in nats")
    factors: list[Factor] = Field(description="Strongest first")
    unknown_factors: list[str] = Field(
        default_factory=list,
        description="The filing lacks them, or training never met their values",
    )
    unused_factors: list[str] = Field(
        default_factory=list, description="The model was trained without them: they have no effect"
    )

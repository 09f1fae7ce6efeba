"""How the four models connect. Both back ends follow this, and triton_repo mirrors it.

On Triton each tensor holds one JSON document per filing. Tokenising and scaling thus stay with the
weights, and a new model needs no change to a worker.
"""

from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

from pydantic import BaseModel, ConfigDict

from patentstream_models.enrichment.claims import Claim
from patentstream_models.enrichment.classification import Classification
from patentstream_models.enrichment.grant_time import GrantTime
from patentstream_models.enrichment.value import Value
from patentstream_models.filing import FilingFacts, FilingText

Part = TypeVar("Part")


class Answer(BaseModel, Generic[Part]):
    """What one model says of one filing. Without a part, the warnings give the reason."""

    model_config = ConfigDict(hide_input_in_errors=True)

    version: str
    part: Part | None = None
    warnings: Sequence[str] = ()


class Answers(NamedTuple):
    classifier: Answer[Classification]
    value: Answer[Value]
    claim_type: Answer[list[Claim]]
    grant_time: Answer[GrantTime]


ENSEMBLE_NAME = "enrich"
# Starts each cell of a model that failed, or whose input did. A failure travels as data: after an
# error in one step, Triton 2.51's ensemble corrupts the inputs of the steps beside it, or hangs.
FAILURE_MARK = b"model failure: "
DEFAULT_TIMEOUT_SECONDS = 15.0

INPUTS: dict[str, type[BaseModel]] = {"text": FilingText, "facts": FilingFacts}

# A model's output tensor bears the model's name.
OUTPUTS: dict[str, type[BaseModel]] = {
    "classifier": Answer[Classification],
    "value": Answer[Value],
    "claim_type": Answer[list[Claim]],
    "grant_time": Answer[GrantTime],
}

# The tensors that each model reads, in an order in which the models can run.
READS: dict[str, tuple[str, ...]] = {
    "classifier": ("text",),
    "value": ("text", "facts", "classifier"),
    "claim_type": ("text",),
    "grant_time": ("text", "facts", "classifier"),
}

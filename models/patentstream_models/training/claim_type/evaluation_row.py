"""What `evaluate claim-type` reads: filings, and single claims that come with a label."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from patentstream_models.events.claims import ClaimType
from patentstream_models.events.filing import ClaimText, TrainingRow
from patentstream_models.patents.claims.numbering import live_positions


class EvaluationRow(TrainingRow):
    claim: ClaimText | None = None
    types: list[ClaimType] | None = Field(None, min_length=1)
    """Each type that is accepted for `claim`."""
    label: Literal["process", "product"] | None = None
    """The category of `claim`. As in US law, any activity is a process."""

    @model_validator(mode="before")
    @classmethod
    def _labels_need_a_claim(cls, fields: Any) -> Any:
        """On a filing, `types` and `label` are the sender's unrelated fields, and are dropped."""
        if isinstance(fields, dict) and "claim" not in fields:
            return {name: each for name, each in fields.items() if name not in ("types", "label")}
        return fields

    @model_validator(mode="after")
    def _a_claim_needs_a_label(self) -> Self:
        if self.types or self.label:
            if not list(live_positions([self.claim or ""])):
                raise ValueError("claim: is empty or cancelled")
        elif self.claim and not self.claims:
            raise ValueError("claim: needs `types` or `label` beside it")
        return self

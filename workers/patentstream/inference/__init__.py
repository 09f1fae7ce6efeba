"""The way to the models: on Triton, in a child process, or in this process."""

from collections.abc import Sequence
from typing import Protocol

from patentstream_models.drift.reference import DriftReference
from patentstream_models.events.results import Enriched


class Models(Protocol):
    def enrich(self, events: Sequence[bytes]) -> Enriched:
        """Of one or more raw events. Blocks.

        Raises ModelFailureError where a model ran and failed, which does not say whether the model
        or a filing is to blame, and UnavailableError where the models could not be asked.
        """

    def canary(self) -> Enriched:
        """Enriches the known-good filings, so a failure is the models' own. Raises as `enrich`."""


class StoredModels(Models, Protocol):
    """Models that can reach their files."""

    def references(self, versions: Sequence[str]) -> list[DriftReference | None]:
        """None for a version stored without one. Blocks, and raises as `enrich` does."""

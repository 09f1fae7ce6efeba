"""Clients of the models, which run on Triton, in a child process, or in this process."""

from collections.abc import Sequence
from typing import Protocol

from patentstream_models.events.results import Enriched


class Models(Protocol):
    def enrich(self, events: Sequence[bytes]) -> Enriched:
        """Enriches one or more raw events, and blocks until that is done.

        Raises ModelFailureError where a model ran and failed, which does not say whether the model
        or a filing is to blame, and UnavailableError where the models could not be asked.
        """

    def canary(self) -> Enriched:
        """Enriches the known-good filings, so a failure is the models' own. Raises as `enrich`."""

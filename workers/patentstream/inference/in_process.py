"""The four models in this process, for the `enrich` command and the Python API."""

from collections.abc import Sequence

from patentstream.errors import UnavailableError
from patentstream.inference.isolation import isolating_failures
from patentstream_models.enrich.enricher import Enricher
from patentstream_models.enrich.parsing import parse_batch
from patentstream_models.errors import ModelFailureError
from patentstream_models.events.canaries import CANARIES
from patentstream_models.events.filing import Filing
from patentstream_models.events.results import Enriched, Event, Rejection
from patentstream_models.networks.devices import is_gpu_fault
from patentstream_models.repository.selection import DEFAULTS, Selection


class InProcessModels:
    batch_size = 256

    def __init__(self, selection: Selection = DEFAULTS) -> None:
        self.enricher = Enricher.load(selection)

    def enrich(self, events: Sequence[bytes]) -> Enriched:
        filings, ignored = parse_batch(events)
        return self._enrich(filings)._replace(ignored_fields=ignored)

    def canary(self) -> Enriched:
        return self._enrich(CANARIES)

    def enrich_filings(self, filings: Sequence[Filing | Rejection]) -> list[Event | Rejection]:
        """As `enrich_events`, for filings that are parsed already."""
        return isolating_failures(self._enrich, filings, self)

    def _enrich(self, filings: Sequence[Filing | Rejection]) -> Enriched:
        try:
            return self.enricher.enrich(filings)
        except ModelFailureError as failure:
            # After a GPU fault, a batch is retried one filing at a time. If even a single filing
            # does not get through, that is an outage and not the filing's fault.
            cause = failure.__cause__
            if isinstance(cause, Exception) and is_gpu_fault(cause) and len(filings) == 1:
                raise UnavailableError(f"{failure} on the GPU") from cause
            raise

"""Enriches a batch: it becomes a table, each model adds columns, and it is written once."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Self

import numpy as np

from patentstream_models import signals
from patentstream_models.claim_type.serve import ClaimTyper
from patentstream_models.classes import Classes
from patentstream_models.classifier.serve import Classifier
from patentstream_models.enrich.results import Enriched, Rejection
from patentstream_models.enrich.writing import write_events
from patentstream_models.errors import ModelFailureError, blaming
from patentstream_models.filing import Filing
from patentstream_models.grant_time.serve import GrantTimer
from patentstream_models.names import CLAIM_TYPE, CLASSIFIER, GRANT_TIME, MODELS, VALUE
from patentstream_models.part import Part
from patentstream_models.registry import Connect, load_model
from patentstream_models.selection import DEFAULTS, Selection
from patentstream_models.table import Table
from patentstream_models.value.serve import Valuer


class Enricher:
    def __init__(
        self, classifier: Classifier, value: Valuer, claim_type: ClaimTyper, grant_time: GrantTimer
    ) -> None:
        self.classifier = classifier
        self.value = value
        self.claim_type = claim_type
        self.grant_time = grant_time
        self.versions: dict[str, str] = {name: getattr(self, name).version for name in MODELS}

    @classmethod
    def load(
        cls, selection: Selection = DEFAULTS, elsewhere: Mapping[str, Connect] | None = None
    ) -> Self:
        """`elsewhere` names the models whose networks do not run in this process."""
        return cls(*(load_model(name, selection, (elsewhere or {}).get(name)) for name in MODELS))

    @property
    def rows_per_call(self) -> int:
        """So many filings take no more than about a second."""
        return self.classifier.rows_per_call

    def enrich(self, inputs: Sequence[Filing | Rejection]) -> Enriched:
        """Raises ModelFailureError, which does not say whether a model or a filing is at fault."""
        rows = [row for row, each in enumerate(inputs) if isinstance(each, Filing)]
        filings = [each for each in inputs if isinstance(each, Filing)]
        readings = np.full((len(inputs), len(signals.COLUMNS)), np.nan)
        events = iter(())
        if filings:
            table = Table(filings)
            parts, readings[rows] = self._answer(table)
            events = iter(write_events(filings, parts, self.versions))
        results = [each if isinstance(each, Rejection) else next(events) for each in inputs]
        return Enriched(results, readings, self.versions)

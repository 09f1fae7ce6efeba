"""Enriches a batch: it becomes a table, each model adds columns, and it is written once."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Self

import numpy as np

from patentstream_models.claim_type.predict import ClaimTyper
from patentstream_models.classifier.predict import Classifier
from patentstream_models.columns.nested import NotFiniteError
from patentstream_models.columns.types import DoubleMatrix
from patentstream_models.drift import bins
from patentstream_models.enrich.loading import Connect, load_model
from patentstream_models.enrich.parsing import parse_batch
from patentstream_models.enrich.readings import readings_of
from patentstream_models.enrich.writing import write_events
from patentstream_models.errors import (
    ModelFailureError,
    ModelFilesError,
    PatentstreamError,
    without_message,
)
from patentstream_models.events.filing import Filing
from patentstream_models.events.results import Enriched, Event, Rejection
from patentstream_models.features.classes import Classes
from patentstream_models.features.part import Part
from patentstream_models.features.table import Table
from patentstream_models.grant_time.predict import GrantTimer
from patentstream_models.names import CLAIM_TYPE, CLASSIFIER, GRANT_TIME, MODELS, VALUE
from patentstream_models.repository.selection import DEFAULTS, Selection
from patentstream_models.value.predict import Valuer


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
        models = []
        for name in MODELS:
            with _loading(name):
                models.append(load_model(name, selection, (elsewhere or {}).get(name)))
        return cls(*models)

    @property
    def rows_per_call(self) -> int:
        """How many filings can be enriched in about a second."""
        return self.classifier.rows_per_call

    def enrich_raw(self, events: Sequence[bytes]) -> Enriched:
        """As `enrich`, for events that are not parsed yet. It also reports their ignored fields."""
        filings, ignored = parse_batch(events)
        return self.enrich(filings)._replace(ignored_fields=ignored)

    def enrich(self, inputs: Sequence[Filing | Rejection]) -> Enriched:
        """Raises ModelFailureError, which does not say whether a model or a filing is at fault."""
        readings = np.full((len(inputs), len(bins.COLUMNS)), np.nan)
        results: dict[int, Event | Rejection] = {}
        filings: dict[int, Filing] = {}
        for row, each in enumerate(inputs):
            if isinstance(each, Rejection):
                results[row] = each
            else:
                filings[row] = each
        if filings:
            with _running(None), np.errstate(all="ignore"):  # the writer refuses what is not finite
                events, readings[list(filings)] = self._enrich(Table(list(filings.values())))
            results.update(zip(filings, events, strict=True))
        return Enriched([results[row] for row in range(len(inputs))], readings, self.versions)

    def _enrich(self, table: Table) -> tuple[list[Event | Rejection], DoubleMatrix]:
        # 1. Each model adds its columns. The first to need the words or the claims finds them.
        with _running(CLASSIFIER):
            classified = self.classifier.predict(table)
        classes = Classes.of(table, classified.ranking.predicted)
        parts: dict[str, Part] = {CLASSIFIER: classified}
        with _running(VALUE):
            parts[VALUE] = self.value.predict(table, classes)
        with _running(CLAIM_TYPE):
            parts[CLAIM_TYPE] = self.claim_type.predict(table)
        with _running(GRANT_TIME):
            parts[GRANT_TIME] = self.grant_time.predict(table, classes)
        # 2. Arrow writes each model's part, and the parts are joined into events.
        written = {}
        for name, part in parts.items():
            with _running(name):
                written[name] = part.json()
        events = write_events(table, parts, written, self.versions)
        # 3. The worker's metrics need a few numbers of each filing.
        agreement = self.classifier.agreement(classified.ranking, classes.office_subclass)
        return events, readings_of(table, parts, agreement)


@contextmanager
def _loading(model: str) -> Iterator[None]:
    try:
        yield
    except PatentstreamError as error:
        error.model = model
        raise
    except (LookupError, TypeError, ValueError, RuntimeError) as error:
        misfit = ModelFilesError(f"the weights of {model} do not load: {without_message(error)}")
        misfit.model = model
        raise misfit from error


@contextmanager
def _running(model: str | None) -> Iterator[None]:
    """Reports any error as this model's failure, except one of ours, such as an outage."""
    try:
        yield
    except PatentstreamError as error:
        error.model = error.model or model
        raise
    except Exception as error:
        what = f"raised {without_message(error)}"
        if isinstance(error, NotFiniteError):
            what = "gave an invalid answer: a figure is not finite"
        failure = ModelFailureError(f"{model or 'enriching'} {what}")
        failure.model = model
        raise failure from error

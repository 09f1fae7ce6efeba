"""Shadow mode: a candidate sees a share of the filings, and its answers are only counted."""

import logging
import queue
import zlib
from collections.abc import Sequence
from typing import Any

from pydantic_core import from_json

from patentstream.errors import UnavailableError
from patentstream.inference import Models
from patentstream.worker import metrics
from patentstream.worker.metrics import VersionGauge
from patentstream_models.errors import PatentstreamError, without_message
from patentstream_models.events.results import Enriched, Event, Rejection
from patentstream_models.names import CLAIM_TYPE, CLASSIFIER, GRANT_TIME, MODELS, VALUE

log = logging.getLogger(__name__)

MAX_WAITING_BATCHES = 4
VALUE_TOLERANCE = 0.05
GRANT_TOLERANCE_DAYS = 90

_PART = {
    CLASSIFIER: "classification",
    VALUE: "value",
    CLAIM_TYPE: "claims",
    GRANT_TIME: "grant_time",
}


def agree(model: str, live: dict[str, Any], candidate: dict[str, Any]) -> bool:
    """Whether this model gave the same top answer in both events, or figures within tolerance."""
    ours, theirs = live.get(_PART[model]), candidate.get(_PART[model])
    if not (ours and theirs):
        return not (ours or theirs)
    if model == CLASSIFIER:
        return bool(ours["subclasses"][0]["code"] == theirs["subclasses"][0]["code"])
    if model == CLAIM_TYPE:
        return [c["types"][0]["type"] for c in ours] == [c["types"][0]["type"] for c in theirs]
    if model == VALUE:
        return bool(abs(ours["probability"] - theirs["probability"]) <= VALUE_TOLERANCE)
    return bool(abs(ours["median_days"] - theirs["median_days"]) <= GRANT_TOLERANCE_DAYS)


class Shadowed:
    """Answers as `live` does, and never waits for `candidate`."""

    def __init__(self, live: Models, candidate: Models, share: float) -> None:
        self._live = live
        self._candidate = candidate
        self._threshold = share * 2**32
        self._waiting: queue.Queue[list[tuple[bytes, Event]]] = queue.Queue(MAX_WAITING_BATCHES)
        self._versions = VersionGauge(metrics.SHADOW_MODEL_INFO, "shadow model versions")
        self._failing = False
        for model in MODELS:
            for outcome in ("agree", "disagree"):
                metrics.SHADOW_COMPARISONS.labels(model, outcome)
        for reason in ("queue_full", "unavailable", "failed"):
            metrics.SHADOW_SKIPPED.labels(reason)

    def enrich(self, events: Sequence[bytes]) -> Enriched:
        enriched = self._live.enrich(events)
        # Chosen by id, so that every worker and every retry takes the same filings.
        sample = [
            (event, result)
            for event, result in zip(events, enriched.results, strict=True)
            if isinstance(result, Event) and zlib.crc32(result.id) < self._threshold
        ]
        if sample:
            try:
                self._waiting.put_nowait(sample)
            except queue.Full:
                metrics.SHADOW_SKIPPED.labels("queue_full").inc(len(sample))
        return enriched

    def canary(self) -> Enriched:
        return self._live.canary()

    def compare_for_ever(self) -> None:
        while True:
            self.compare_next()

    def compare_next(self) -> None:
        events, ours = zip(*self._waiting.get(), strict=True)
        try:
            theirs = self._candidate.enrich(events)
            pairs = zip(map(_decoded, ours), map(_decoded, theirs.results), strict=True)
            verdicts = [(model, agree(model, *pair)) for pair in pairs for model in MODELS]
        except Exception as error:  # whatever a candidate does, it is only counted
            self._skip(len(events), error)
            return
        self._failing = False
        self._versions.show(theirs.versions)
        for model, agreed in verdicts:
            metrics.SHADOW_COMPARISONS.labels(model, "agree" if agreed else "disagree").inc()

    def _skip(self, filings: int, error: Exception) -> None:
        reason = "unavailable" if isinstance(error, UnavailableError) else "failed"
        metrics.SHADOW_SKIPPED.labels(reason).inc(filings)
        if not self._failing:
            cause = str(error) if isinstance(error, PatentstreamError) else without_message(error)
            log.warning("the shadow candidate does not answer", extra={"cause": cause})
        self._failing = True


def _decoded(result: Event | Rejection) -> dict[str, Any]:
    """A filing that the candidate rejects counts as one for which none of its models answers."""
    return from_json(result.json) if isinstance(result, Event) else {}

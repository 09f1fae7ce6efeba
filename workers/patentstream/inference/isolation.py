"""Finds out whether a failed batch has a poison filing in it, or the models are broken."""

from collections.abc import Callable, Sequence

from patentstream.errors import UnavailableError
from patentstream.inference import Models
from patentstream_models.errors import ModelFailureError
from patentstream_models.events.results import Enriched, Event, Rejection

ATTEMPTS_ALONE = 2


def enrich_events(events: Sequence[bytes], models: Models) -> list[Event | Rejection]:
    """One result per event, in order. Raises UnavailableError while the models cannot serve."""
    return isolating_failures(models.enrich, events, models)


def isolating_failures[T](
    enrich: Callable[[Sequence[T]], Enriched], inputs: Sequence[T], models: Models
) -> list[Event | Rejection]:
    """Blames a filing only when it fails twice alone, and the canary passes after each failure."""
    if not inputs:
        return []
    try:
        return enrich(inputs).results
    except ModelFailureError:
        ask_canary(models)
    # Bisecting would take fewer calls, but would wait for a hang's time-out at every level.
    return [_alone(enrich, each, models) for each in inputs]


def ask_canary(models: Models) -> None:
    try:
        models.canary()
    except ModelFailureError as failure:
        raise UnavailableError(f"a model fails on a known-good filing: {failure}") from failure


def _alone[T](
    enrich: Callable[[Sequence[T]], Enriched], one: T, models: Models
) -> Event | Rejection:
    failures: list[ModelFailureError] = []
    while len(failures) < ATTEMPTS_ALONE:
        try:
            return enrich([one]).results[0]
        except ModelFailureError as failure:
            failures.append(failure)
        ask_canary(models)
    return Rejection(f"a model fails on this filing and not on others: {failures[-1]}")

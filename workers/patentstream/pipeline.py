"""From raw events to results, where a filing that trips a model costs no other."""

from collections.abc import Sequence

from patentstream.inference import Models
from patentstream.inference.isolation import isolating_failures
from patentstream_models.enrich.results import Event, Rejection


def enrich_events(events: Sequence[bytes], models: Models) -> list[Event | Rejection]:
    """One result per event, in order. Raises UnavailableError while the models cannot serve."""
    return isolating_failures(models.enrich, events, models)

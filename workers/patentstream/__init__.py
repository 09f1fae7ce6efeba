"""Enriches patent filings with their class, value, claim types and grant time."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["EnrichedFiling", "Filing", "Rejection", "enrich", "read"]

if TYPE_CHECKING:
    from patentstream.api import enrich, read
    from patentstream_models.events.enriched import EnrichedFiling
    from patentstream_models.events.filing import Filing
    from patentstream_models.events.results import Rejection
else:
    # The names are imported on first use, since `patentstream --help` passes through here too.
    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module("patentstream.api"), name)

    def __dir__():
        return [*globals(), *__all__]

"""Enriches a pasted draft, which goes to the models and never to a topic, file or log."""

import asyncio
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

from patentstream.errors import InvalidInputError, UnavailableError
from patentstream.inference import Models
from patentstream.inference.connecting import connect_models
from patentstream.inference.isolation import enrich_events
from patentstream.settings import Settings
from patentstream_models.enrich.parsing import parse_filing
from patentstream_models.errors import PatentstreamError
from patentstream_models.events.enriched import EnrichedFiling
from patentstream_models.events.results import Rejection
from patentstream_models.text.invisible import INVISIBLE

_FIELDS = ("title", "abstract", "claims", "assignee", "filing_date")
_MAX_WAITING = 8
# Converts Microsoft Word's breaks and hyphens, and drops invisible marks that would split a word.
_PASTED = str.maketrans("\v\f\x1e", "\n\n-", "\x1f" + INVISIBLE)


def draft_of(form: Mapping[str, str]) -> dict[str, str]:
    return {name: form.get(name, "").replace("\r\n", "\n").translate(_PASTED) for name in _FIELDS}


class Drafts:
    """Enriches one draft at a time in its own thread, so that slow models delay no other page."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._thread = ThreadPoolExecutor(1, "draft")
        self._waiting = 0

    async def enrich(self, fields: Mapping[str, str]) -> EnrichedFiling:
        if not any(fields[name].strip() for name in ("title", "abstract", "claims")):
            raise InvalidInputError("Paste a title, an abstract or claims.")
        if self._waiting >= _MAX_WAITING:
            raise UnavailableError("The models are busy with other drafts. Try again shortly.")
        self._waiting += 1
        try:
            return await asyncio.wrap_future(self._thread.submit(self._enrich, fields))
        finally:
            self._waiting -= 1

    @cached_property
    def _models(self) -> Models:
        return connect_models(self._settings)

    def _enrich(self, fields: Mapping[str, str]) -> EnrichedFiling:
        filing = parse_filing({"id": "Draft", **fields})
        if isinstance(filing, Rejection):
            raise InvalidInputError(filing.reason)
        if fields["filing_date"].strip() and not filing.filing_date:
            raise InvalidInputError("Give the filing date as in 2024-05-31, or leave it empty.")
        try:
            [event] = enrich_events([filing.to_json()], self._models)
        except PatentstreamError as error:
            raise UnavailableError(
                "The models do not answer. Start them with `patentstream triton`, or start the "
                f"dashboard with --triton-url or --inference in-process. ({error})"
            ) from error
        if isinstance(event, Rejection):
            raise InvalidInputError(event.reason)
        return event.read()

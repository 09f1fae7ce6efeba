"""The Python API: reads and enriches filings with the models in this process, and no servers."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from itertools import batched
from pathlib import Path
from typing import TYPE_CHECKING, Any

from patentstream_models.enrich.parsing import parse_filing
from patentstream_models.events.enriched import EnrichedFiling
from patentstream_models.events.filing import Filing
from patentstream_models.events.results import Event, Rejection
from patentstream_models.names import ClassifierName
from patentstream_models.process_tuning import collection_paused, settle_for_serving
from patentstream_models.repository.selection import Selection

if TYPE_CHECKING:
    from patentstream.files.readers.records import DateOrder, Found
    from patentstream.inference.in_process import InProcessModels


def enrich(
    filings: Iterable[Filing | Mapping[str, Any]],
    *,
    models_dir: str | Path | None = None,
    classifier: ClassifierName | None = None,
    encoder_dir: str | Path | None = None,
    device: str | None = None,
) -> list[EnrichedFiling | Rejection]:
    """One result per filing, in order. A bad filing gives a Rejection and affects no other.

    Models are loaded on the first call and kept. The options are the settings of the same names.
    """
    if isinstance(filings, Mapping | Filing | str | Path):
        raise TypeError("enrich takes a list of filings: enrich([filing]) or enrich(read(path))")
    if hasattr(filings, "columns"):
        raise TypeError('enrich takes a data frame\'s rows: enrich(frame.to_dict("records"))')
    models = _load_models(
        Selection(
            models_dir=_resolved(models_dir),
            classifier=classifier,
            encoder_dir=_resolved(encoder_dir),
            device=device,
        )
    )
    batches = batched(map(_as_filing, filings), models.batch_size)
    results = [result for batch in batches for result in models.enrich_filings(batch)]
    # The garbage collector would otherwise scan the growing list of events again and again.
    with collection_paused():
        return [each if isinstance(each, Rejection) else each.read() for each in results]


def enrich_lazily(
    filings: Iterable[Found[Filing]], selection: Selection, on_failure: Callable[[str, str], None]
) -> Iterator[Event]:
    """Yields events batch by batch. It tunes the whole process, so it is for commands only."""
    with collection_paused():
        models = _load_models(selection)
        settle_for_serving()
    for batch in batched(filings, models.batch_size):
        enriched = models.enrich_filings([found.filing for found in batch])
        for found, event in zip(batch, enriched, strict=True):
            if isinstance(event, Rejection):
                on_failure(found.place, event.reason)
            else:
                yield event


def _as_filing(given: Filing | Mapping[str, Any]) -> Filing | Rejection:
    """A Filing's metadata may hold any Python value, so it is validated again as a mapping."""
    if isinstance(given, Filing):
        return parse_filing(dict(given)) if given.metadata else given
    return parse_filing(given)


def read(
    *paths: str | Path, date_order: DateOrder | None = None, encoding: str | None = None
) -> Iterator[Filing]:
    """The filings in files or folders. A record that cannot be read is skipped with a warning.

    `date_order` and `encoding` are for tables in which they cannot be detected.
    """
    from patentstream.files.readers import Hints, Note, read_filings

    for path in paths:
        Path(path).stat()  # a mistyped path is an error, not an empty result
    for item in read_filings(map(str, paths), Filing, Hints(date_order, encoding)):
        if not isinstance(item, Note):
            yield item.filing
        elif item.kind != "passed over":
            warnings.warn(str(item), stacklevel=2)


def _resolved(folder: str | Path | None) -> Path | None:
    return Path(folder).resolve() if folder else None


@cache
@collection_paused()
def _load_models(selection: Selection) -> InProcessModels:
    from patentstream.inference.in_process import InProcessModels  # `read` needs no model

    return InProcessModels(selection)

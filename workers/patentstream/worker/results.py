"""Turns records into the messages for their results, and isolates a failure of this very code.

It does so as `inference/isolation.py` does for a model: a record is blamed only if it fails twice
alone, and known-good records pass after each failure.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from patentstream.inference import Models
from patentstream.inference.isolation import ATTEMPTS_ALONE, enrich_events
from patentstream.kafka.records import Headers, Record
from patentstream.settings import Settings
from patentstream.worker.result_message import Deletion, ResultMessage
from patentstream_models.errors import PatentstreamError, without_message
from patentstream_models.events.canaries import CANARY_EVENTS
from patentstream_models.events.filing import id_in_key
from patentstream_models.events.results import Rejection

_Convert = Callable[[Sequence[Record]], list[ResultMessage]]


class _PlainRecord(NamedTuple):
    topic: str
    partition: int
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: Headers = ()


# Filings, a tombstone and an invalid event, so that each kind of result is made.
_KNOWN_GOOD = [
    _PlainRecord("canary", 0, 0, 1, b"canary", value, [("traceparent", b"00")])
    for value in (*CANARY_EVENTS, None, b"not JSON")
]


def results_of(
    records: Sequence[Record], models: Models, settings: Settings
) -> list[ResultMessage]:
    """One for each record, in order, except for a tombstone without a usable key.

    Raises UnavailableError while the models cannot serve, and whatever known-good records raise.
    """
    convert = partial(_convert, models=models, settings=settings)
    try:
        return convert(records)
    except PatentstreamError:
        raise
    except Exception:
        convert(_KNOWN_GOOD)
    return [result for record in records for result in _alone(record, convert, settings)]


def _convert(records: Sequence[Record], models: Models, settings: Settings) -> list[ResultMessage]:
    results = iter(enrich_events([r.value for r in records if r.value is not None], models))
    return [
        ResultMessage(record, result, settings)
        for record in records
        if (result := _deletion(record.key) if record.value is None else next(results))
    ]


def _deletion(key: bytes | None) -> Deletion | None:
    """The key is spelt as a filing's id would be, so that it reaches that filing's partition."""
    filing_id = id_in_key(key)
    return Deletion(filing_id.encode()) if filing_id else None


def _alone(record: Record, convert: _Convert, settings: Settings) -> list[ResultMessage]:
    for _ in range(ATTEMPTS_ALONE):
        try:
            return convert([record])
        except PatentstreamError:
            raise
        except Exception as error:
            cause = without_message(error)
        convert(_KNOWN_GOOD)
    rejection = Rejection(f"the worker fails on this record and not on others: {cause}")
    try:
        return [ResultMessage(record, rejection, settings)]
    except Exception:  # its headers are all that a dead letter has to interpret
        place = record.topic, record.partition, record.offset, record.timestamp
        return [ResultMessage(_PlainRecord(*place, record.key, record.value), rejection, settings)]

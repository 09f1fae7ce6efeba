"""The Kafka message for an input's result, and smaller ones to send if the broker refuses it."""

import secrets
from itertools import count
from typing import NamedTuple

from patentstream.errors import UnavailableError
from patentstream.kafka.records import Message, Record, cloud_event_headers
from patentstream.kafka.sources import SOURCE_HEADER, source_in
from patentstream.settings import Settings
from patentstream.worker.dead_letter import DeadLetter
from patentstream_models.events.results import Event, Rejection
from patentstream_models.limits import MAX_EVENT_BYTES

_TRACE_HEADERS = ("traceparent", "tracestate")
_MAX_TRACE_HEADER_BYTES = 512
_SOURCE = b'{"topic":"%b","partition":%d,"offset":%d,"timestamp_ms":%d}'  # topics need no escapes

# After a rewind, an event can equal one that was superseded in between. So nothing in an event can
# serve as its ce_id, by which consumers drop duplicates.
_CE_ID = secrets.token_hex(12).encode() + b"-%d"
_serials = count()


class Deletion(NamedTuple):
    """The result of a tombstone."""

    id: bytes


class ResultMessage:
    """`message` is the fullest form not yet refused. `rejection` is set if it is a dead letter."""

    __slots__ = ("_settings", "_truncated", "message", "record", "rejection")

    def __init__(
        self, record: Record, result: Event | Deletion | Rejection, settings: Settings
    ) -> None:
        self.record = record
        self.rejection: Rejection | None = None
        self._settings = settings
        if isinstance(result, Event):
            if not result.json.endswith(b'"source":null}'):
                raise UnavailableError(
                    "the models run an older release, whose events lack `source`"
                )
            headers = _headers(record, b"patentstream.filing.enriched", _CE_ID % next(_serials))
            value = result.with_source(_source_of(record))
            self.message = Message(settings.enriched_topic, result.id, value, headers)
        elif isinstance(result, Deletion):
            headers = _headers(record, b"patentstream.filing.deleted", _CE_ID % next(_serials))
            headers.append((SOURCE_HEADER, _source_of(record)))
            self.message = Message(settings.enriched_topic, result.id, None, headers)
        else:
            self._reject(result)

    def take_new_ce_id(self) -> None:
        """A message that is sent again may supersede one that has landed behind its first copy."""
        if not self.rejection:
            new = _CE_ID % next(_serials)
            headers = [(name, new if name == "ce_id" else v) for name, v in self.message.headers]
            self.message = self.message._replace(headers=headers)

    def shrink(self) -> bool:
        """Moves on to a smaller form, if there is one: a dead letter, and then a truncated one."""
        if not self.rejection:
            size, topic = len(self.message.value or b""), self.message.topic
            self._reject(Rejection(f"the enriched event has {size:,} bytes, too many for {topic}"))
        elif not self._truncated:
            self._reject(self.rejection, truncated=True)
        else:
            return False
        return True

    def _reject(self, rejection: Rejection, truncated: bool = False) -> None:
        record = self.record
        self.rejection = rejection
        self._truncated = truncated or len(record.value or b"") > MAX_EVENT_BYTES
        letter = DeadLetter.of(record, rejection.reason, self._truncated)
        place = f"{record.topic}:{record.partition}:{record.offset}"
        self.message = Message(
            self._settings.dead_letter_topic,
            letter.key.raw() if letter.key else None,
            letter.model_dump_json().encode(),
            _headers(record, b"patentstream.filing.rejected", place.encode()),
        )


def _source_of(record: Record) -> bytes:
    """The JSON of a `Source`. A replayed dead letter names its original in a header."""
    if record.headers and (named := source_in(record.headers)) and named.topic == record.topic:
        return named.model_dump_json().encode()
    return _SOURCE % (record.topic.encode(), record.partition, record.offset, record.timestamp)


def _headers(record: Record, event_type: bytes, ce_id: bytes) -> list[tuple[str, bytes | None]]:
    """CloudEvents 1.0 in binary mode, and the input's W3C trace context."""
    headers = cloud_event_headers(event_type, ce_id)
    if record.headers:
        headers += {
            name.lower(): value
            for name, value in record.headers
            if name.lower() in _TRACE_HEADERS and value and len(value) <= _MAX_TRACE_HEADER_BYTES
        }.items()
    return headers

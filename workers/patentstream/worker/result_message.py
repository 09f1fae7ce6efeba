"""The Kafka message for an input's result, and smaller ones to send if the broker refuses it."""

from patentstream.kafka.records import Headers, Message, Record, cloud_event_headers
from patentstream.settings import Settings
from patentstream.worker.dead_letter import DeadLetter
from patentstream_models.events.results import Event, Rejection
from patentstream_models.limits import MAX_EVENT_BYTES

_TRACE_HEADERS = ("traceparent", "tracestate")
_MAX_TRACE_HEADER_BYTES = 512


class ResultMessage:
    """`message` is the fullest form not yet refused. `rejection` is set if it is a dead letter."""

    __slots__ = ("_settings", "_truncated", "message", "record", "rejection")

    def __init__(self, record: Record, result: Event | Rejection, settings: Settings) -> None:
        self.record = record
        self.rejection: Rejection | None = None
        self._settings = settings
        if isinstance(result, Rejection):
            self._reject(result)
        else:
            headers = _headers(record, b"patentstream.filing.enriched", result.event_id)
            self.message = Message(settings.enriched_topic, result.id, result.json, headers)

    def shrink(self) -> bool:
        """Moves on to a smaller form, if there is one: a dead letter, and then a truncated one."""
        if not self.rejection:
            size, topic = len(self.message.value), self.message.topic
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


def _headers(record: Record, event_type: bytes, event_id: bytes) -> Headers:
    """CloudEvents 1.0 in binary mode, and the input's W3C trace context."""
    headers = cloud_event_headers(event_type, event_id)
    if record.headers:
        headers += {
            name.lower(): value
            for name, value in record.headers
            if name.lower() in _TRACE_HEADERS and value and len(value) <= _MAX_TRACE_HEADER_BYTES
        }.items()
    return headers

"""Delivers the alerts topic to each webhook in order, with retries.

The topic is the queue, and an outbox holds only its webhook's next few messages. So a webhook that
is down for a month costs no memory, and does not delay the others.
"""

import logging
import random
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence

from pydantic import BaseModel, TypeAdapter, ValidationError

from patentstream.alerts import metrics
from patentstream.alerts.events import Alert, Digest
from patentstream.alerts.firing import WEBHOOK_HEADER
from patentstream.alerts.webhook import PostResult
from patentstream.kafka.records import Record

log = logging.getLogger(__name__)

Read = Callable[[int], tuple[Sequence[Record], int]]
"""Reads some records from an offset on, and returns them with the offset that follows them."""

MAX_WAITING = 100
_MAX_WAITING_BYTES = 2**19
_MAX_REFUSED = 1_000
_FIRST_RETRY_SECONDS = 1.0
_MAX_RETRY_SECONDS = 60.0
_EVENT = TypeAdapter[Alert | Digest](Alert | Digest)


class Progress(BaseModel):
    offset: int
    """Every message before this offset was delivered or refused."""
    refused: list[int] = []


class Outbox:
    """The webhook's thread calls `send_next`, and the Kafka loop calls everything else."""

    def __init__(
        self,
        name: str,
        post: Callable[[Alert | Digest], PostResult],
        saved: Progress,
        resend_refused: bool = False,
    ) -> None:
        self.name = name
        self._post = post
        self._start = saved.offset
        self._refused = set(saved.refused)
        self.scanned = min([saved.offset, *saved.refused]) if resend_refused else saved.offset
        """The next offset to look at."""
        self._waiting: deque[Record] = deque()
        self._waiting_bytes = 0
        self._retry_seconds = _FIRST_RETRY_SECONDS
        self._changed = threading.Condition()
        for outcome in ("delivered", "refused", "failed"):
            metrics.POSTS.labels(name, outcome)
        metrics.WEBHOOK_DELAY.labels(name).set_function(self._delay_seconds)

    @property
    def progress(self) -> Progress:
        with self._changed:
            offset = self._waiting[0].offset if self._waiting else self.scanned
            return Progress(offset=max(offset, self._start), refused=sorted(self._refused))

    @property
    def runs_low(self) -> bool:
        return not self._is_fuller_than(MAX_WAITING // 2)

    def _is_fuller_than(self, messages: int) -> bool:
        return len(self._waiting) > messages or self._waiting_bytes >= _MAX_WAITING_BYTES

    def offer(self, records: Sequence[Record], following: int) -> None:
        """Queues this webhook's records while there is room. They must start by `scanned`."""
        address = WEBHOOK_HEADER, self.name.encode()
        with self._changed:
            for record in records:
                is_due = record.offset >= self._start or record.offset in self._refused
                if record.offset >= self.scanned and is_due and address in record.headers:
                    if self._is_fuller_than(MAX_WAITING - 1):
                        following = record.offset
                        break
                    self._waiting.append(record)
                    self._waiting_bytes += len(record.value or b"")
                    self._changed.notify()
            self.scanned = max(self.scanned, following)

    def send_next(self, timeout_seconds: float) -> float:
        """Posts the oldest message, if one comes in time. Returns the seconds to pause after it."""
        with self._changed:
            if not self._changed.wait_for(lambda: self._waiting, timeout_seconds):
                return 0.0
            record = self._waiting[0]
        try:
            result = self._post(_EVENT.validate_json(record.value or b""))
        except ValidationError:
            result = PostResult("refused", "not an alert")
        metrics.POSTS.labels(self.name, result.outcome).inc()
        about = {"webhook": self.name, "offset": record.offset, "cause": result.cause}
        if result.outcome == "failed":
            log.warning("trying again", extra=about)
            seconds = self._retry_seconds
            self._retry_seconds = min(2 * seconds, _MAX_RETRY_SECONDS)
            return max(result.wait_seconds, random.uniform(seconds / 2, seconds))
        if result.outcome == "refused":
            log.error("a webhook refused a message: --resend-refused tries it again", extra=about)
        self._settle(record, was_refused=result.outcome == "refused")
        return result.wait_seconds

    def _settle(self, record: Record, was_refused: bool) -> None:
        self._retry_seconds = _FIRST_RETRY_SECONDS
        with self._changed:
            self._waiting.popleft()
            self._waiting_bytes -= len(record.value or b"")
            (self._refused.add if was_refused else self._refused.discard)(record.offset)
            if len(self._refused) > _MAX_REFUSED:
                self._refused.remove(min(self._refused))

    def _delay_seconds(self) -> float:
        with self._changed:
            return time.time() - self._waiting[0].timestamp / 1000 if self._waiting else 0.0


def refill(outboxes: Sequence[Outbox], read: Read, end: int) -> None:
    """Reads for the outbox furthest ahead and for a random one: two reads, however many lag."""
    low = [outbox for outbox in outboxes if outbox.runs_low and outbox.scanned < end]
    places = [outbox.scanned for outbox in low]
    for start in {max(places), random.choice(places)} if places else ():
        records, following = read(start)
        for outbox in low:
            if start <= outbox.scanned < following:
                outbox.offer(records, following)

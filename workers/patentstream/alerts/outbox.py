"""Each webhook's own way through the alerts topic.

The topic is the queue. An outbox holds only the next few messages of its webhook, so one that is
down for a month costs no memory, and the others go past it.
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
from patentstream.alerts.webhook import Answer
from patentstream.kafka.records import Record

log = logging.getLogger(__name__)

Read = Callable[[int], tuple[Sequence[Record], int]]
"""Some records from an offset on, and the offset that follows them."""

MAX_WAITING = 100
_MAX_WAITING_BYTES = 2**19
_MAX_REFUSED = 1_000
_FIRST_RETRY_SECONDS = 1.0
_MAX_RETRY_SECONDS = 60.0
_EVENT = TypeAdapter[Alert | Digest](Alert | Digest)


class Progress(BaseModel):
    offset: int
    """All before it was delivered or refused."""
    refused: list[int] = []


class Outbox:
    """One thread calls `send_next`, and another all the rest."""

    def __init__(
        self,
        name: str,
        post: Callable[[Alert | Digest], Answer],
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
        return len(self._waiting) <= MAX_WAITING / 2 and self._waiting_bytes < _MAX_WAITING_BYTES

    def offer(self, records: Sequence[Record], following: int) -> None:
        """Takes its own messages for as long as it has room. None before these may be unseen."""
        address = WEBHOOK_HEADER, self.name.encode()
        with self._changed:
            for record in records:
                is_due = record.offset >= self._start or record.offset in self._refused
                if record.offset >= self.scanned and is_due and address in record.headers:
                    if (
                        len(self._waiting) >= MAX_WAITING
                        or self._waiting_bytes >= _MAX_WAITING_BYTES
                    ):
                        following = record.offset
                        break
                    self._waiting.append(record)
                    self._waiting_bytes += len(record.value or b"")
                    self._changed.notify()
            self.scanned = max(self.scanned, following)

    def send_next(self, patience_seconds: float) -> float:
        """Posts the oldest message, if one comes in time. Gives the seconds to wait after that."""
        with self._changed:
            if not self._changed.wait_for(lambda: self._waiting, patience_seconds):
                return 0.0
            record = self._waiting[0]
        try:
            answer = self._post(_EVENT.validate_json(record.value or b""))
        except ValidationError:
            answer = Answer("refused", "not an alert")
        metrics.POSTS.labels(self.name, answer.outcome).inc()
        about = {"webhook": self.name, "offset": record.offset, "cause": answer.cause}
        if answer.outcome == "failed":
            log.warning("trying again", extra=about)
            seconds = self._retry_seconds
            self._retry_seconds = min(2 * seconds, _MAX_RETRY_SECONDS)
            return max(answer.wait_seconds, random.uniform(seconds / 2, seconds))
        if answer.outcome == "refused":
            log.error("a webhook refused a message: --resend-refused tries it again", extra=about)
        self._settle(record, was_refused=answer.outcome == "refused")
        return answer.wait_seconds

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
    """Reads for those furthest on, and for one other: however many lag, it takes two reads."""
    low = [outbox for outbox in outboxes if outbox.runs_low and outbox.scanned < end]
    places = [outbox.scanned for outbox in low]
    for start in {max(places), random.choice(places)} if places else ():
        records, following = read(start)
        for outbox in low:
            if start <= outbox.scanned < following:
                outbox.offer(records, following)

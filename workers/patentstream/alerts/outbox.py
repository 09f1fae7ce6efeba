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
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ValidationError

from patentstream.alerts import metrics
from patentstream.alerts.events import ALERT_OR_DIGEST, Alert, Digest
from patentstream.alerts.firing import WEBHOOK_HEADER
from patentstream.alerts.refusals import Refusals, Run
from patentstream.alerts.webhook import PostResult
from patentstream.kafka.records import Record

log = logging.getLogger(__name__)

Read = Callable[[int], tuple[Sequence[Record], int]]
"""Reads some records from an offset on, and returns them with the offset that follows them."""

MAX_WAITING = 100
_MAX_WAITING_BYTES = 2**19
_TRIES_BEFORE_PROBE = 3
_FIRST_RETRY_SECONDS = 1.0
_MAX_RETRY_SECONDS = 60.0


def _as_run(stored: object) -> object:
    """Earlier releases stored single offsets."""
    return (stored, stored + 1) if isinstance(stored, int) else stored


class Progress(BaseModel):
    offset: int
    """Every message before this offset was delivered or refused."""
    refused: list[Annotated[Run, BeforeValidator(_as_run)]] = []
    instance: str | None = None
    """The name and id of the alerts topic that the offsets belong to."""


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
        self._start, self._instance = saved.offset, saved.instance
        self._refused = Refusals(saved.refused)
        self.scanned = saved.refused[0][0] if resend_refused and saved.refused else saved.offset
        """The next offset to look at."""
        self._settled = self.scanned
        """The offset after the last message that was delivered or refused."""
        self._waiting: deque[Record] = deque()
        self._waiting_bytes = 0
        self._retry_seconds = _FIRST_RETRY_SECONDS
        self._doubtful_tries = 0
        self._has_just_taken_probe = False
        self._delivered_early: set[int] = set()
        self._changed = threading.Condition()
        for outcome in ("delivered", "refused", "failed"):
            metrics.POSTS.labels(name, outcome)
        metrics.WEBHOOK_DELAY.labels(name).set_function(self._delay_seconds)

    @property
    def progress(self) -> Progress:
        with self._changed:
            offset = self._waiting[0].offset if self._waiting else self.scanned
            return Progress(
                offset=max(offset, self._start), refused=self._refused.runs, instance=self._instance
            )

    @property
    def runs_low(self) -> bool:
        return not self._is_fuller_than(MAX_WAITING // 2)

    def _is_fuller_than(self, messages: int) -> bool:
        return len(self._waiting) > messages or self._waiting_bytes >= _MAX_WAITING_BYTES

    def offer(self, records: Sequence[Record], following: int) -> None:
        """Queues this webhook's records while there is room. They must start by `scanned`."""
        address = WEBHOOK_HEADER, self.name.encode()
        with self._changed:
            # What retention has removed can never be sent again.
            self._refused.remove(self.scanned, records[0].offset if records else following)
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
            oldest, probe = self._waiting[0], self._next_probe()
        if oldest.offset in self._delivered_early:
            self._settle(oldest, was_refused=False)
            return 0.0
        result = self._try(probe or oldest)
        self._has_just_taken_probe = bool(probe) and result.outcome == "delivered"
        is_in_doubt = result.may_be_refusal and not probe
        self._doubtful_tries = self._doubtful_tries + 1 if is_in_doubt else 0
        if probe and result.outcome == "delivered":
            self._delivered_early.add(probe.offset)
            return result.wait_seconds
        if not probe and result.outcome != "failed":
            self._settle(oldest, was_refused=result.outcome == "refused")
            return result.wait_seconds
        seconds = self._retry_seconds
        self._retry_seconds = min(2 * seconds, _MAX_RETRY_SECONDS)
        return max(result.wait_seconds, random.uniform(seconds / 2, seconds))

    def _next_probe(self) -> Record | None:
        """A later message, which tells if a status such as 403 is about the oldest one alone."""
        if self._doubtful_tries < _TRIES_BEFORE_PROBE:
            return None
        later = [r for r in list(self._waiting)[1:] if r.offset not in self._delivered_early]
        return random.choice(later) if later else None

    def _try(self, record: Record) -> PostResult:
        try:
            result = self._post(ALERT_OR_DIGEST.validate_json(record.value or b""))
        except ValidationError:
            result = PostResult("refused", "not an alert")
        if result.may_be_refusal and self._has_just_taken_probe:
            result = PostResult("refused", result.cause, result.wait_seconds)
        metrics.POSTS.labels(self.name, result.outcome).inc()
        about = {"webhook": self.name, "offset": record.offset, "cause": result.cause}
        if result.outcome == "failed":
            log.warning("trying again", extra=about)
        elif result.outcome == "refused":
            log.error("a webhook refused a message: --resend-refused tries it again", extra=about)
        return result

    def _settle(self, record: Record, was_refused: bool) -> None:
        self._retry_seconds = _FIRST_RETRY_SECONDS
        self._delivered_early.discard(record.offset)
        with self._changed:
            self._waiting.popleft()
            self._waiting_bytes -= len(record.value or b"")
            if not was_refused:
                self._refused.remove(self._settled, record.offset + 1)
            elif record.offset >= self._start:  # an earlier one is among the refusals already
                self._refused.append(record.offset, max(self._settled, self._start))
            self._settled = record.offset + 1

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

"""How much longer the worker's partitions are certain to be its own.

A worker that was frozen or cut off learns only later that the group has given its partitions to
another. But Kafka accepts a commit only from a member, and then keeps that member for a whole
session time-out. So each accepted commit is a lease, which runs from when it was sent.
"""

import threading
import time
from collections.abc import Callable

from patentstream.worker.transport.config import SESSION_SECONDS


class Lease:
    """The consumer's thread renews and ends it, and the producer's thread waits for it."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.clock = clock
        self.term = 0
        """Changes whenever the partitions are given up, so that old work gets no later lease."""
        self._term_began = self._expiry = clock()
        self._renewed = threading.Condition()

    def renew(self, commit_sent_at: float) -> None:
        with self._renewed:
            if commit_sent_at >= self._term_began:
                self._expiry = max(self._expiry, commit_sent_at + SESSION_SECONDS)
                self._renewed.notify_all()

    def end(self) -> None:
        with self._renewed:
            self.term += 1
            self._term_began = self._expiry = self.clock()

    def lasts(self, seconds: float, term: int) -> bool:
        return self._expiry - self.clock() > seconds and term == self.term

    def wait_until_it_lasts(self, seconds: float, term: int, timeout: float) -> bool:
        with self._renewed:
            return self._renewed.wait_for(lambda: self.lasts(seconds, term), timeout)

"""A batch of input records, which the consumer's thread hands to the Faust agent."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Sequence

from patentstream.kafka.records import Record

Offsets = dict[int, int]
"""The next offset to read, by partition."""


class Batch:
    """Only `acknowledged` may be used outside the event loop."""

    def __init__(self, records: Sequence[Record], next_offsets: Offsets) -> None:
        self.records = records
        self.next_offsets = next_offsets
        self.acknowledged = threading.Event()
        self._abandoned = False
        self._work: asyncio.Timeout | None = None

    def acknowledge(self) -> None:
        """Allows `next_offsets` to be committed, once all earlier batches are acknowledged too."""
        self.records = ()  # frees them now: the consumer may keep the batch a while longer
        self.acknowledged.set()

    def abandon(self) -> None:
        """Cancels the work on this batch. The partitions' next owner reads it again."""
        self._abandoned = True
        if self._work:
            self._work.reschedule(0)

    async def unless_abandoned[T](self, work: Callable[[], Awaitable[T]]) -> T | None:
        """The result of `work`, or None if the batch is abandoned before it ends."""
        if self._abandoned:
            return None
        try:
            async with asyncio.timeout(None) as self._work:  # cancels without needing a task
                return await work()
        except TimeoutError:
            if not self._abandoned:
                raise
            return None
        finally:
            self._work = None

"""Keeps an outbox for each webhook, and their progress in step with the alerts topic."""

import logging
from collections.abc import Callable, Mapping

from patentstream.alerts.events import Alert, Digest
from patentstream.alerts.outbox import Outbox, Progress, Read, refill
from patentstream.alerts.state import StateTable
from patentstream.alerts.webhook import PostResult
from patentstream.kafka.gaps import Gap, report_gap
from patentstream.kafka.offset_range import OffsetRange

log = logging.getLogger(__name__)


class Outboxes:
    def __init__(
        self,
        posts: Mapping[str, Callable[[Alert | Digest], PostResult]],
        table: StateTable,
        topic: str,
    ) -> None:
        self._posts, self._table, self._topic = posts, table, topic
        self.by_name: dict[str, Outbox] = {}
        """An outbox is replaced when the topic is recreated, so look it up for each use."""
        self._instance, self._end = "", 0

    def open(self, instance: str, offsets: OffsetRange, first: int, resend_refused: bool) -> None:
        """A webhook without stored progress starts at `first`."""
        self._instance, self._end = instance, offsets.end
        was_recreated = False
        for name, post in self._posts.items():
            stored = self._table.get(name)
            saved = Progress.model_validate_json(stored) if stored else Progress(offset=first)
            if saved.instance not in (None, instance) or offsets.was_recreated_since(saved.offset):
                saved, was_recreated = Progress(offset=0), True
            saved.instance = instance
            if saved.refused and not resend_refused:
                log.warning("refused messages wait for --resend-refused", extra={"webhook": name})
            self.by_name[name] = Outbox(name, post, saved, resend_refused)
        if was_recreated:
            report_gap(Gap.RECREATED, self._topic)
        self.save()  # or a crash would make a new webhook skip its first alerts

    def follow(self, instance: str, offsets: OffsetRange) -> None:
        if instance != self._instance or offsets.was_recreated_since(self._end):
            report_gap(Gap.RECREATED, self._topic)
            for name, post in self._posts.items():
                self.by_name[name] = Outbox(name, post, Progress(offset=0, instance=instance))
        self._instance, self._end = instance, offsets.end

    def refill(self, read: Read) -> None:
        refill(list(self.by_name.values()), read, self._end)

    def save(self) -> None:
        for name, outbox in self.by_name.items():
            self._table.put(name, outbox.progress.model_dump_json().encode())
        self._table.save()

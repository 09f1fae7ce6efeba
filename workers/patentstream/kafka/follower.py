"""Reads every partition of a topic from stored positions, without a consumer group.

The dashboard and `alerts` store their positions together with what they made of the records, so
that the two cannot disagree after a crash. This file decides where reading resumes, and reports
each gap: records that expired unread, and a topic that was recreated or has lost its newest.

To use it:

- Read with `TopicFollower.poll`. A client that is polled directly skips a gap in silence.
- Handle what it returns, and advance the store under `TopicFollower.instance`, before the next
  call of `poll` or `refresh`.
- Store that instance, and pass it as `last_instance` after a restart. Without it, a topic that was
  recreated in the meantime looks like a first start.
"""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

from kafka import TopicPartition

from patentstream.kafka.gaps import Gap, report_gap, start_counting_gaps
from patentstream.kafka.offset_range import OffsetRange
from patentstream.kafka.reading import REQUEST_TIMEOUT_MS, offset_ranges, poll
from patentstream.kafka.records import Record
from patentstream.kafka.topics import MissingTopicError

_Offsets = Mapping[TopicPartition, int | None]


class PositionStore(Protocol):
    """Keeps the next offset of each partition. Its owner advances it after handling records."""

    def position(self, instance: str, partition: int) -> int | None:
        """None for a partition that was never read under this `TopicFollower.instance`."""

    def reset_position(self, instance: str, partition: int, old: int | None, new: int) -> None:
        """Stores `new` in place of `old`, which may be None.

        A move need not mean a loss, since the position also steps over transaction markers. The
        follower reports the gaps, so a store does not.
        """


class TopicFollower:
    """Call `refresh` before the first `poll`, and then about once a second."""

    def __init__(
        self,
        topic: str,
        admin: Any,
        consumer: Any,
        store: PositionStore,
        last_instance: str = "",
        on_gap: Callable[[Gap, int | None], None] = lambda _gap, _offsets: None,
    ) -> None:
        """`on_gap` hears of each gap before the store moves, with the lost offsets if known."""
        self._topic, self._admin, self._consumer, self._store = topic, admin, consumer, store
        self._on_gap = on_gap
        self.instance = last_instance
        """The topic's name and id. A recreated topic has a new id, and its offsets restart at 0."""
        self.partitions: list[TopicPartition] = []
        self._next: dict[TopicPartition, int] = {}
        """Where each partition goes on if there is no gap. The client's own position may jump."""
        self._of_other_topics: list[Record] = []
        start_counting_gaps(topic)

    def refresh(self, skip_existing: bool = False) -> int:
        """Takes up new partitions, reports gaps, and returns the consumer lag.

        With `skip_existing`, a first start begins at the end of the topic.
        """
        ranges, _ = self._settle(None, skip_existing)
        return sum(ranges[each].lag(self._next[each]) for each in self.partitions)

    def poll(self) -> list[Record]:
        """The next records, with those of any other topic that the consumer is assigned."""
        records = self._poll_own()
        firsts = {each.partition: each.offset for each in reversed(records)}
        reached = {each: firsts[each.partition] for each in self._next if each.partition in firsts}
        if any(offset != self._next[each] for each, offset in reached.items()):
            try:
                _, has_moved = self._settle(reached)
            except BaseException:
                self._seek()  # or the next poll would go on after records that nobody got
                raise
            if has_moved:
                records = []
        for partition, offset in {each.partition: each.offset for each in records}.items():
            self._next[TopicPartition(self._topic, partition)] = offset + 1
        others, self._of_other_topics = self._of_other_topics, []
        return others + records

    def _poll_own(self) -> list[Record]:
        records = poll(self._consumer)
        self._of_other_topics += [each for each in records if each.topic != self._topic]
        return [each for each in records if each.topic == self._topic]

    def _settle(
        self, reached: _Offsets | None, skip_existing: bool = False
    ) -> tuple[dict[TopicPartition, OffsetRange], bool]:
        """Compares where the client has got to with what the topic holds, and seeks if need be.

        Returns the topic's offsets, and whether the client was moved.
        """
        instance, partitions = describe_topic(self._admin, self._topic)
        is_first_start = not self.instance.startswith(f"{self._topic}:")
        is_recreated = not is_first_start and instance != self.instance
        own = self._next if instance == self.instance else {}
        # Positions are read before the ranges, since the client or another process may move them.
        if reached is None:
            reached = {each: self._consumer.position(each, REQUEST_TIMEOUT_MS) for each in own}
        stored = {each: self._store.position(instance, each.partition) for each in partitions}
        ranges = offset_ranges(self._consumer, partitions, REQUEST_TIMEOUT_MS)

        due = {
            each: max(own.get(each, 0), stored[each] or 0)
            for each in partitions
            if each in own or stored[each] is not None
        }
        cut = {each for each in due if ranges[each].was_recreated_since(due[each])}
        cut |= {each for each in own if (at := reached.get(each)) is not None and at < own[each]}
        if cut and not has_topic_id(instance):
            cut = set(partitions)  # without an id, a recreated topic may show in only one partition
        resumed, expired = {}, 0
        for each in partitions:
            start, end = ranges[each]
            if each in cut or (each not in due and (is_first_start or is_recreated)):
                resumed[each] = end if skip_existing and is_first_start and not cut else start
            else:
                # Compaction and transaction markers also leave holes, but never before the start.
                expired += max(0, start - due.get(each, 0))
                resumed[each] = max(start, due.get(each, 0))

        if is_recreated or cut:
            self._report(Gap.RECREATED, None)
        if expired:
            self._report(Gap.EXPIRED, expired)
        for each, position in resumed.items():
            if position != stored[each] and (each in cut or position != due.get(each)):
                self._store.reset_position(instance, each.partition, stored[each], position)
        # A client at a position that has expired would jump by itself, whoever read up to there.
        is_adrift = any(position < ranges[each].start for each, position in own.items())
        has_moved = bool(cut) or is_adrift or list(own) != partitions
        if has_moved:
            self._start_at(instance, resumed, forget_fetched=is_recreated or bool(cut))
        else:
            self._step_over_holes(reached, stored)
        return ranges, has_moved

    def _step_over_holes(self, reached: _Offsets, stored: _Offsets) -> None:
        """A position that stayed before a transaction marker would show a gap once that expires."""
        for each, position in reached.items():
            if position is not None and position > self._next[each]:
                if stored[each] == self._next[each]:
                    self._store.reset_position(
                        self.instance, each.partition, stored[each], position
                    )
                self._next[each] = position

    def _start_at(
        self, instance: str, positions: dict[TopicPartition, int], forget_fetched: bool
    ) -> None:
        others = [each for each in self._consumer.assignment() if each.topic != self._topic]
        if forget_fetched and self._next:
            # What the client has fetched from offset 0 of the old topic would pass for the new
            # one's. A poll drops what it holds for partitions that are not assigned.
            self._consumer.assign(others)
            try:
                self._poll_own()
            finally:
                self._consumer.assign(others + self.partitions)
                self._seek()
        self.instance, self.partitions, self._next = instance, list(positions), positions
        self._consumer.assign(others + self.partitions)
        self._seek()

    def _seek(self) -> None:
        for each, position in self._next.items():
            self._consumer.seek(each, position)

    def _report(self, gap: Gap, offsets: int | None) -> None:
        report_gap(gap, self._topic, **({"offsets": offsets} if offsets else {}))
        self._on_gap(gap, offsets)


def describe_topic(admin: Any, topic: str) -> tuple[str, list[TopicPartition]]:
    """Returns what `TopicFollower.instance` would be, and the partitions."""
    [found] = admin.describe_topics([topic])
    if found["error_code"] or not found["partitions"]:
        raise MissingTopicError(topic)
    partitions = [TopicPartition(topic, number) for number in range(len(found["partitions"]))]
    return f"{topic}:{found.get('topic_id')}", partitions


def has_topic_id(instance: str) -> bool:
    """Brokers before Kafka 2.8 give topics no id."""
    return not instance.endswith(f":{None}")

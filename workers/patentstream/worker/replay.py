"""Lists dead letters, and sends their originals to the input topic again."""

import hashlib
from collections.abc import Callable, Collection, Iterator
from typing import Any

from kafka import OffsetAndMetadata, TopicPartition
from kafka.errors import CorruptRecordError
from pydantic import ValidationError

from patentstream.errors import InvalidInputError
from patentstream.kafka import connection
from patentstream.kafka.reading import partitions_of, until_present_end
from patentstream.kafka.records import Message, Record
from patentstream.kafka.sending import Sender
from patentstream.settings import Settings
from patentstream.worker.dead_letter import DeadLetter

OnFailure = Callable[[str, str], None]


def name_of(letter: DeadLetter) -> str:
    """A dead letter is named by the partition and offset of its original in the input topic."""
    return f"{letter.partition}:{letter.offset}"


def list_dead_letters(settings: Settings, on_failure: OnFailure) -> Iterator[DeadLetter]:
    with connection.consumer(settings) as consumer:
        consumer.assign(partitions_of(consumer, settings.dead_letter_topic))
        for record in until_present_end(consumer):
            if letter := _parse(record, on_failure):
                yield letter


def replay(
    settings: Settings, names: Collection[str], everything: bool, on_failure: OnFailure
) -> int:
    """Sends the named letters, or all, or else those since the last replay. Returns their number.

    Progress is kept as the offsets of a consumer group. A letter that cannot be sent is reported,
    and stays in its topic to be replayed by name.
    """
    resumes = not names and not everything
    group = None if names else f"{settings.consumer_group}.replay"
    with (
        connection.consumer(settings, group) as letters,
        connection.consumer(settings) as originals,
        connection.producer(settings) as producer,
    ):
        letters.assign(partitions_of(letters, settings.dead_letter_topic))
        if not resumes:
            letters.seek_to_beginning()
        failed: set[str] = set()

        def fail(name: str, reason: str) -> None:
            failed.add(name)
            on_failure(name, reason)

        sender, seen, reached = Sender(producer, fail), set(), {}
        for record in until_present_end(letters):
            reached[TopicPartition(record.topic, record.partition)] = record.offset + 1
            letter = _parse(record, on_failure)
            # A worker that was killed can have written a letter twice.
            if not letter or (name := name_of(letter)) in seen or (names and name not in names):
                continue
            seen.add(name)
            try:
                sender.send(name, _original(letter, originals, settings), letter.partition)
            except InvalidInputError as error:
                fail(name, str(error))
        sender.flush()
        if group and reached:
            letters.commit({tp: OffsetAndMetadata(at, "", -1) for tp, at in reached.items()})
    for name in sorted(set(names) - seen):
        on_failure(name, "there is no such dead letter")
    return len(seen - failed)


def _parse(record: Record, on_failure: OnFailure) -> DeadLetter | None:
    try:
        return DeadLetter.model_validate_json(record.value or b"")
    except ValidationError:
        on_failure(f"{record.topic}:{record.partition}:{record.offset}", "is not a dead letter")
        return None


def _original(letter: DeadLetter, consumer: Any, settings: Settings) -> Message:
    if letter.topic != settings.input_topic:
        raise InvalidInputError(f"came from {letter.topic}; name that topic with --input-topic")
    # kafka-python cannot write a null header value.
    if not letter.truncated:
        headers = [(each.name, each.value.raw() if each.value else b"") for each in letter.headers]
        key = letter.key.raw() if letter.key else None
        return Message(letter.topic, key, letter.value.raw(), headers)
    partition = TopicPartition(letter.topic, letter.partition)
    consumer.assign([partition])
    consumer.seek(partition, letter.offset)
    try:
        record = next(until_present_end(consumer), None)
    except CorruptRecordError as error:
        raise InvalidInputError(
            "holds only a prefix, and the original cannot be decoded"
        ) from error
    if not record or hashlib.sha256(record.value or b"").hexdigest() != letter.sha256:
        raise InvalidInputError(
            f"holds only a prefix, and {letter.topic} no longer has the original"
        )
    headers = [(name, value or b"") for name, value in record.headers]
    return Message(letter.topic, record.key, record.value or b"", headers)
